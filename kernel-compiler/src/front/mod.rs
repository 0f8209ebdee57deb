//! The front end: the tokens under `#[kernel]` to typed IR.
//!
//! `items` finds what names mean, `check` infers one function's types and gives its `tree`, and `lower` turns the
//! kernel's tree into IR, inlining each helper and each function of the `library` as it meets them.

mod attributes;
mod check;
mod diagnostics;
mod interface;
mod items;
mod library;
mod limits;
mod lower;
mod nesting;
mod signature;
mod tree;
mod types;

pub use diagnostics::error_tokens;
pub use nesting::check_nesting;
pub use signature::{Elements, Passing, RustParameter, Shape, Signature};

use crate::ir::{Kernel, PointerWidth};
use items::{Environment, Resolved, Unit, name_of};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;

/// One kernel.
#[derive(Clone)]
pub struct Compiled {
    /// Its code.
    pub kernel: Kernel,
    /// Its Rust signature.
    pub signature: Signature,
}

/// Compiles the function, or each kernel of the module, under `#[kernel(attribute)]`.
pub fn compile(attribute: TokenStream, item: &syn::Item, width: PointerWidth) -> syn::Result<Vec<Compiled>> {
    let mut unit = Unit::new(width);
    let fast_math = attributes::fast_math(attribute, &mut unit.diagnostics);
    let (items, kernels) = find_kernels(item, &mut unit);
    // The item's own attributes are rustc's to evaluate.
    let inside = item.to_token_stream().into_iter().filter(|token| !matches!(token, TokenTree::Punct(_)));
    attributes::refuse_cfg(inside.collect(), &mut unit.diagnostics);
    let environment = Environment::of(unit.declare(None, &items));

    let mut compiled = Vec::new();
    for (function, attribute) in kernels {
        let fast_math = attributes::fast_math(attribute, &mut unit.diagnostics) || fast_math;
        if let Resolved::Function(id) = unit.resolve(&environment, &[name_of(&function.sig.ident)], true)
            && let Some(mut kernel) = lower::kernel(&mut unit, id, fast_math)
        {
            kernel.signature.visibility = function.vis.clone();
            compiled.push(kernel);
        } else {
            unit.diagnostics.ordinary(function.sig.ident.span(), "this kernel could not be compiled");
        }
    }
    unit.check_called_functions();
    unit.diagnostics.finish().map(|()| compiled)
}

/// The items that kernels can see, and each kernel with the arguments of its own attribute.
fn find_kernels<'a>(
    item: &'a syn::Item,
    unit: &mut Unit,
) -> (Vec<&'a syn::Item>, Vec<(&'a syn::ItemFn, TokenStream)>) {
    match item {
        syn::Item::Fn(function) => return (vec![item], vec![(function, TokenStream::new())]),
        syn::Item::Mod(syn::ItemMod { content: Some((_, items)), ident, .. }) => {
            let kernels = items.iter().filter_map(|item| match item {
                syn::Item::Fn(function) => Some((function, attributes::kernel_arguments(&function.attrs)?)),
                _ => None,
            });
            let kernels: Vec<_> = kernels.collect();
            if kernels.is_empty() {
                unit.diagnostics.refuse(
                    ident.span(),
                    "this module has no kernel",
                    "put `#[kernel]` on each function that is to be launched",
                );
            }
            return (items.iter().collect(), kernels);
        }
        syn::Item::Mod(module) => {
            let problem = "the kernel compiler sees only the code under the attribute, not other files";
            unit.diagnostics.refuse(
                module.ident.span(),
                problem,
                "write the module inline, as `mod name { .. }`",
            );
        }
        _ => unit.diagnostics.refuse(
            Span::call_site(),
            "`#[kernel]` does not apply to this item",
            "put it on a function or an inline module",
        ),
    }
    Default::default()
}

/// Compiles every `#[kernel]` item in a file's text, for a 64-bit host.
pub fn compile_source(source: &str) -> syn::Result<Vec<Compiled>> {
    let tokens: TokenStream = source.parse()?;
    check_nesting(tokens.clone())?;
    let file: syn::File = syn::parse2(tokens)?;
    let (mut items, mut compiled): (Vec<_>, _) = (file.items.iter().rev().collect(), Vec::new());
    while let Some(item) = items.pop() {
        let (marks, inner) = match item {
            syn::Item::Fn(function) => (&function.attrs, None),
            syn::Item::Mod(module) => (&module.attrs, module.content.as_ref()),
            _ => continue,
        };
        match attributes::kernel_arguments(marks) {
            Some(attribute) => compiled.extend(compile(attribute, item, PointerWidth::Bits64)?),
            None => items.extend(inner.into_iter().flat_map(|(_, items)| items.iter().rev())),
        }
    }
    Ok(compiled)
}
