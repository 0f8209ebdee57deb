//! The second stage: runs the compiler, and gives a launch function for each kernel.

use crate::code::Embedded;
use crate::sharing::{self, Loaded};
use crate::{launch, stub};
use kernel_compiler::front::{self, Declared, Module, Output, Reach, Route};
use kernel_compiler::ir::PointerWidth;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// `input` is the item's key, the attribute's arguments in parentheses, and the item. Or it is the arguments and then the
/// modules that are loaded so far.
pub(crate) fn expand(input: TokenStream, width: PointerWidth) -> TokenStream {
    let mut tokens = input.clone().into_iter();
    let expanded = catch_unwind(AssertUnwindSafe(|| match (tokens.next(), tokens.next()) {
        (Some(TokenTree::Ident(key)), Some(TokenTree::Group(attribute))) => {
            alone(&key, attribute.stream(), tokens.collect(), width)
        }
        (Some(TokenTree::Group(attribute)), first) => {
            let loaded: Vec<_> = first.into_iter().chain(tokens).filter_map(Loaded::of).collect();
            match Loaded::missing(&loaded) {
                Some((home, key)) => Ok(sharing::load(home, key, loaded.len(), input)),
                None => with_imports(attribute.stream(), &Loaded::modules(&loaded)?, width),
            }
        }
        _ => Ok(TokenStream::new()),
    }));
    expanded
        .unwrap_or_else(|panic| Err(internal_error(&*panic)))
        .unwrap_or_else(|error| front::error_tokens(&error))
}

/// Compiles an item by itself. If that fails and it has routes to other modules, it is compiled again with those.
fn alone(
    key: &Ident,
    attribute: TokenStream,
    tokens: TokenStream,
    width: PointerWidth,
) -> syn::Result<TokenStream> {
    let modules = [Module::alone(syn::parse2(tokens.clone())?)];
    let item = &modules[0].item;
    let (kernels, is_module) =
        (front::declared_kernels(attribute.clone(), item), matches!(item, syn::Item::Mod(_)));
    let mut routes = if kernels.is_empty() { front::routes(item, Reach::All) } else { Vec::new() };
    let compiled =
        routes.is_empty().then(|| front::compile_modules(attribute.clone(), &modules, width, true));
    // Its debug assertions may be all that needs another module.
    let compiled = compiled.map(|result| match result {
        Ok(Output { unchecked: Some(error), .. }) if !front::routes(item, Reach::All).is_empty() => {
            Err(error)
        }
        other => other,
    });
    let (generated, imports): (TokenStream, _) = match compiled {
        Some(Ok(output)) => {
            routes =
                if is_module && !kernels.is_empty() { front::routes(item, Reach::Certain) } else { routes };
            let mut code = code_of(&output, item);
            let functions = kernels.iter().map(|kernel| {
                launch::with_code(kernel, code.by_ref().take(kernel.instances.len()).collect())
            });
            (functions.chain([beside(&output)]).collect(), false)
        }
        failed => {
            routes = if failed.is_some() { front::routes(item, Reach::All) } else { routes };
            match failed.and_then(Result::err).filter(|_| routes.is_empty()) {
                Some(error) => (
                    [front::error_tokens(&error), stub::launch_functions(&kernels)].into_iter().collect(),
                    false,
                ),
                None => (kernels.iter().map(launch::awaiting_code).collect(), true),
            }
        }
    };
    let link = (is_module || imports).then(|| sharing::link(key, tokens, &routes));
    let load = imports.then(|| sharing::load_all(key, attribute));
    let aliases = routes.iter().filter(|_| imports && is_module).filter_map(|Route { path, tokens }| {
        front::alias_of(path).map(|alias| quote!(#[allow(unused_imports, deprecated)] use #tokens as #alias;))
    });
    let register = kernels.is_empty().then(|| {
        quote!(
            const _: () = {
                ::kernel_runtime::__private::register_artefacts!(::core::option_env!(
                    "KERNEL_BUILD_ARTEFACTS"
                ));
            };
        )
    });
    Ok(quote!(#generated #(#aliases)* #link #load #register))
}

/// Compiles the first of the modules, whose launch functions await their code.
fn with_imports(attribute: TokenStream, modules: &[Module], width: PointerWidth) -> syn::Result<TokenStream> {
    let item = &modules[0].item;
    let kernels = front::declared_kernels(attribute.clone(), item);
    let generated = match front::compile_modules(attribute, modules, width, true) {
        Ok(output) => {
            let mut code = code_of(&output, item);
            let provide = |kernel: &Declared| launch::provide(kernel, &mut code);
            kernels.iter().map(provide).chain([beside(&output)]).collect()
        }
        Err(error) => {
            let stubs = kernels.iter().map(|kernel| launch::provide(kernel, &mut std::iter::empty()));
            stubs.chain([front::error_tokens(&error)]).collect()
        }
    };
    Ok(generated)
}

/// For each kernel, the items of a module with its `static`.
fn code_of(output: &Output, item: &syn::Item) -> impl Iterator<Item = TokenStream> {
    // The span of a keyword, as `macro_rules!` may have been given the name from another file.
    let file = match item {
        syn::Item::Fn(function) => function.sig.fn_token.span.file(),
        syn::Item::Mod(module) => module.mod_token.span.file(),
        _ => Span::call_site().file(),
    };
    output.kernels.iter().map(move |compiled| {
        let unchecked = compiled.unchecked.as_ref().map(|kernel| Embedded::new(kernel).items(&file, None));
        Embedded::new(&compiled.kernel).items(&file, unchecked)
    })
}

/// The confirmations, and any warning. A macro can warn only through something deprecated.
fn beside(Output { confirmations, unchecked, .. }: &Output) -> TokenStream {
    let warning = unchecked.as_ref().map(|error| {
        let note = format!("devices skip the debug assertions of this `#[kernel]` item, because {error}");
        quote_spanned!(error.span()=> const _: () = { #[deprecated(note = #note)] struct DebugAssertions; let _ = DebugAssertions; };)
    });
    quote!(#confirmations #warning)
}

fn internal_error(panic: &(dyn Any + Send)) -> syn::Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let reason = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let message =
        format!("the kernel compiler failed on this kernel, which is a bug in the compiler: {reason}");
    syn::Error::new(Span::call_site(), message)
}
