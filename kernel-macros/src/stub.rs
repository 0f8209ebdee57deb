//! Launch functions for kernels that did not compile, so that their callers add no errors.

use crate::{arguments, launch};
use kernel_compiler::front::Declared;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};

pub(crate) fn launch_functions(kernels: &[Declared]) -> TokenStream {
    kernels.iter().map(launch_function).collect()
}

fn launch_function(Declared { visibility, signature, .. }: &Declared) -> TokenStream {
    let header = launch::header(visibility, &signature.ident);
    // A type is repeated only where it is sure to be valid here too.
    let is_generic = !signature.generics.params.is_empty();
    let as_written = |ty: TokenStream| (!is_generic && !borrows(ty.clone())).then_some(ty);
    let parameters = signature.inputs.iter().map(|input| match input {
        syn::FnArg::Typed(typed) => match &*typed.ty {
            syn::Type::Reference(syn::TypeReference { elem, mutability, .. }) => match &**elem {
                syn::Type::Slice(slice) if is_number(&slice.elem) => {
                    Some(arguments::any_buffer(&slice.elem, mutability.is_some()))
                }
                _ => None,
            },
            ty => is_number(ty).then(|| ty.to_token_stream()),
        },
        syn::FnArg::Receiver(_) => None,
    });
    let parameters = parameters.map(|ty| ty.unwrap_or_else(|| quote!(impl ::core::marker::Sized)));
    let output = as_written(launch::result_type(&signature.output)).unwrap_or_else(|| quote!(()));
    quote! {
        #header<'launch>(#(_: #parameters),*) -> ::kernel_runtime::Launch<'launch, #output> {
            ::core::unreachable!()
        }
    }
}

fn is_number(ty: &syn::Type) -> bool {
    const NUMBERS: [&str; 10] = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"];
    NUMBERS.contains(&ty.to_token_stream().to_string().as_str())
}

/// Whether a type has a reference, a lifetime or another part that depends on its own function.
fn borrows(ty: TokenStream) -> bool {
    ty.into_iter().any(|token| match token {
        TokenTree::Punct(punct) => matches!(punct.as_char(), '&' | '\'' | '!'),
        TokenTree::Ident(word) => word == "impl" || word == "Self",
        TokenTree::Group(group) => borrows(group.stream()),
        TokenTree::Literal(_) => false,
    })
}
