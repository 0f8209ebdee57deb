//! The front end: the tokens under `#[kernel]` to typed IR.
//!
//! `items` finds what names mean, `check` infers one function's types and gives its `tree`, and `lower` turns the
//! kernel's tree into IR, inlining each helper and each function of the `library` as it meets them.

mod attributes;
mod check;
mod confirm;
mod diagnostics;
mod inference;
mod interface;
mod items;
mod library;
mod limits;
mod lower;
mod nesting;
mod signature;
mod source_items;
mod stop_macros;
mod syntax;
mod tree;
mod types;

pub use diagnostics::error_tokens;
pub use limits::STACK_BYTES;
pub use nesting::check_nesting;
pub use signature::{Elements, Passing, RustParameter, Shape, Signature};
pub(crate) use source_items::Items;
pub use stop_macros::{ForSave, listed_names};

use crate::ir::{Kernel, MachineOp, PointerWidth};
use items::{Environment, Resolved, Unit};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syntax::name_of;
use tree::Known;
use types::Type;

/// One kernel.
#[derive(Clone)]
pub struct Compiled {
    /// Its code.
    pub kernel: Kernel,
    /// Its Rust signature.
    pub signature: Signature,
}

/// All that one `#[kernel]` attribute gives.
pub struct Output {
    /// Its kernels.
    pub kernels: Vec<Compiled>,
    /// An item to put beside them, with which rustc confirms that names from outside mean what they were taken to mean.
    pub confirmations: TokenStream,
}

/// As [`compile_item`], where no Rust is generated.
pub fn compile(attribute: TokenStream, item: &syn::Item, width: PointerWidth) -> syn::Result<Vec<Compiled>> {
    compile_item(attribute, item, width).map(|output| output.kernels)
}

/// Compiles the function, or each kernel of the module, under `#[kernel(attribute)]`.
///
/// The item must have passed [`check_nesting`], and the caller needs [`STACK_BYTES`] of stack.
pub fn compile_item(attribute: TokenStream, item: &syn::Item, width: PointerWidth) -> syn::Result<Output> {
    compile_in(Unit::new(width, evaluate), attribute, item)
}

/// The one kernel of a module of the compiler's own, where a call to a function in `operations` is that operation.
pub(crate) fn compile_with_operations(
    module: &syn::Item,
    operations: &'static [(&'static str, MachineOp)],
) -> syn::Result<Kernel> {
    let mut unit = Unit::new(PointerWidth::Bits64, evaluate);
    unit.operations = operations;
    Ok(compile_in(unit, TokenStream::new(), module)?.kernels.remove(0).kernel)
}

fn compile_in(mut unit: Unit, attribute: TokenStream, item: &syn::Item) -> syn::Result<Output> {
    let fast_math = attributes::fast_math(attribute, &mut unit.diagnostics);
    let (items, kernels) = find_kernels(item, &mut unit);
    // The item's own attributes are rustc's to evaluate.
    let inside = item.to_token_stream().into_iter().filter(|token| !matches!(token, TokenTree::Punct(_)));
    attributes::refuse_cfg(inside.collect(), &mut unit.diagnostics);
    let scope = unit.declare_source(&items, matches!(item, syn::Item::Fn(_)));

    let mut compiled = Vec::new();
    for (function, attribute) in kernels {
        let fast_math = attributes::fast_math(attribute, &mut unit.diagnostics) || fast_math;
        if let Resolved::Function(id) = unit.resolve(scope, &[name_of(&function.sig.ident)], true)
            && let Some((kernel, signature)) = lower::kernel(&mut unit, id, fast_math)
        {
            let signature = Signature { visibility: function.vis.clone(), ..signature };
            compiled.push(Compiled { kernel, signature });
        } else {
            unit.diagnostics.ordinary(function.sig.ident.span(), "this kernel could not be compiled");
        }
    }
    check::called_functions(&mut unit);
    let confirmations = unit.confirmations();
    unit.diagnostics.finish().map(|()| Output { kernels: compiled, confirmations })
}

fn evaluate(unit: &mut Unit, environment: Environment, expr: &syn::Expr, ty: Type) -> Option<Known> {
    let body = check::constant(unit, environment, expr, ty)?;
    lower::constant(unit, body.into())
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
        _ => unit.diagnostics.refuse_all(
            item,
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
