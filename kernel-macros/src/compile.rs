//! The second stage: runs the compiler, and gives a launch function for each kernel.

use crate::code::Embedded;
use crate::{launch, stub};
use kernel_compiler::front;
use kernel_compiler::ir::PointerWidth;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// `input` is the attribute's arguments in parentheses, and then the item.
pub(crate) fn expand(input: TokenStream, width: PointerWidth) -> TokenStream {
    let mut input = input.into_iter();
    let Some(TokenTree::Group(attribute)) = input.next() else { return TokenStream::new() };
    let item = match syn::parse2::<syn::Item>(input.collect()) {
        Ok(item) => item,
        Err(error) => return front::error_tokens(&error),
    };
    let compiled = catch_unwind(AssertUnwindSafe(|| launch_functions(attribute.stream(), &item, width)));
    compiled.unwrap_or_else(|panic| Err(internal_error(&*panic))).unwrap_or_else(|error| {
        let (errors, stubs) = (front::error_tokens(&error), stub::launch_functions(&item));
        quote!(#errors #stubs)
    })
}

fn launch_functions(
    attribute: TokenStream,
    item: &syn::Item,
    width: PointerWidth,
) -> syn::Result<TokenStream> {
    let front::Output { kernels, confirmations } = front::compile_item(attribute, item, width)?;
    // The span of a keyword, as `macro_rules!` may have been given the name from another file.
    let file = match item {
        syn::Item::Fn(function) => function.sig.fn_token.span.file(),
        syn::Item::Mod(module) => module.mod_token.span.file(),
        _ => Span::call_site().file(),
    };
    let function = |compiled: &front::Compiled| {
        launch::function(&compiled.signature, Embedded::new(&compiled.kernel).items(&file))
    };
    Ok(kernels.iter().map(function).chain([confirmations]).collect())
}

fn internal_error(panic: &(dyn Any + Send)) -> syn::Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let reason = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let message =
        format!("the kernel compiler failed on this kernel, which is a bug in the compiler: {reason}");
    syn::Error::new(Span::call_site(), message)
}
