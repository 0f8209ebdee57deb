//! The front end: the tokens under `#[kernel]` to typed IR.
//!
//! `expand` applies `#[cfg]` and the user's macros, `items` finds what names mean, `check` infers one function's types and
//! gives its `tree`, and `lower` turns the kernel's tree into IR, inlining each helper and each function of the `library` as
//! it meets them. `sharing` finds what a module imports, and `items::confirm` has rustc check what was assumed of all else.

mod assertions;
mod attributes;
mod check;
mod diagnostics;
mod expand;
mod inference;
mod interface;
mod items;
mod kernels;
mod library;
mod limits;
mod lower;
mod module;
mod nesting;
mod sharing;
mod signature;
mod source_items;
mod stop_macros;
mod syntax;
mod tree;
mod types;

pub use diagnostics::error_tokens;
pub use expand::{expand, predicates, unmarked};
pub use kernels::{Declared, declared_kernels};
pub use limits::STACK_BYTES;
pub use module::{Link, Module, alias_of};
pub use nesting::check_nesting;
pub use sharing::{Namespace, Project, Reach, Route, macro_name, routes};
pub use signature::Passing;
pub(crate) use source_items::Items;
pub use stop_macros::{ForSave, listed_names};
pub use syntax::{name_of, parameter_ident, parameters_of, shared_item, stated_alignment};

use crate::ir::{Kernel, MachineOp, PointerWidth};
use items::{Assertions, Environment, Unit};
use proc_macro2::TokenStream;
use quote::ToTokens;
use tree::Known;
use types::Type;

/// One kernel, or one instance of a generic one.
#[derive(Clone)]
pub struct Compiled {
    /// Its code.
    pub kernel: Kernel,
    /// The same without its debug assertions, if those change its identity. Snapshots of that one restore with it.
    pub unchecked: Option<Kernel>,
}

/// All that one `#[kernel]` attribute gives.
pub struct Output {
    /// Each instance of each of its [`declared_kernels`], in order.
    pub kernels: Vec<Compiled>,
    /// An item to put beside them, with which rustc confirms that names from outside mean what they were taken to mean.
    pub confirmations: TokenStream,
    /// Why its debug assertions are left out, though they are on.
    pub unchecked: Option<syn::Error>,
}

/// Compiles the function, or each kernel of the module, under `#[kernel(attribute)]`, where that imports nothing.
pub fn compile(attribute: TokenStream, item: &syn::Item, width: PointerWidth) -> syn::Result<Vec<Compiled>> {
    let item = syn::parse2(expand(item.to_token_stream(), &mut |_| false))?;
    compile_modules(attribute, &[Module::alone(item)], width, false).map(|output| output.kernels)
}

/// Compiles the first of the modules, whose attribute is `#[kernel(attribute)]`. The others are those that it leads to.
/// The confirmations are wanted where Rust is generated.
///
/// Each must have passed [`check_nesting`], and the caller needs [`STACK_BYTES`] of stack.
pub fn compile_modules(
    attribute: TokenStream,
    modules: &[Module],
    width: PointerWidth,
    confirm: bool,
) -> syn::Result<Output> {
    let mut unit = Unit::new(width, evaluate);
    let plain = compile_in(&mut unit, attribute.clone(), modules, confirm)?;
    if unit.assertions != Assertions::Skipped || plain.kernels.is_empty() {
        return Ok(plain);
    }
    unit = Unit::new(width, evaluate);
    unit.assertions = Assertions::Checked;
    Ok(assertions::join(plain, compile_in(&mut unit, attribute, modules, confirm)))
}

/// The one kernel of a module of the compiler's own, where a call to a function in `operations` is that operation.
pub(crate) fn compile_with_operations(
    module: &syn::Item,
    operations: &'static [(&'static str, MachineOp)],
) -> syn::Result<Kernel> {
    let mut unit = Unit::new(PointerWidth::Bits64, evaluate);
    unit.operations = operations;
    Ok(compile_in(&mut unit, TokenStream::new(), &[Module::alone(module.clone())], false)?
        .kernels
        .remove(0)
        .kernel)
}

fn compile_in(
    unit: &mut Unit,
    attribute: TokenStream,
    modules: &[Module],
    confirm: bool,
) -> syn::Result<Output> {
    let item = &modules[0].item;
    let declared = kernels::find(attribute, item, &mut unit.diagnostics);
    expand::refuse_leftovers(item.to_token_stream(), &mut unit.diagnostics);
    let scope = unit.declare_sources(modules);
    let kernels: Vec<_> = declared.iter().flat_map(|kernel| kernels::compile(unit, scope, kernel)).collect();
    check::called_functions(unit);
    if confirm && unit.diagnostics.count() == 0 && kernels::shares_code(item) {
        check::shared_functions(unit);
        if declared.is_empty() {
            unit.confirm_definitions();
        }
    }
    let confirmations = if confirm { unmarked(unit.confirmations()) } else { TokenStream::new() };
    std::mem::take(&mut unit.diagnostics).finish().map(|()| Output {
        kernels,
        confirmations,
        unchecked: None,
    })
}

fn evaluate(unit: &mut Unit, environment: Environment, expr: &syn::Expr, ty: Type) -> Option<Known> {
    let body = check::constant(unit, environment, expr, ty)?;
    lower::constant(unit, body.into())
}

/// Compiles every `#[kernel]` item in a file's text, for a 64-bit host on which no `cfg` option is set.
pub fn compile_source(source: &str) -> syn::Result<Vec<Compiled>> {
    fn add(project: &mut Project, namespace: Namespace, items: &[syn::Item]) {
        for item in items {
            if let (false, syn::Item::Mod(syn::ItemMod { ident, content: Some((_, items)), .. })) =
                (project.add_item(namespace, item), item)
            {
                let module = project.add_module(namespace, ident);
                add(project, module, items);
            }
        }
    }
    let tokens: TokenStream = source.parse()?;
    check_nesting(tokens.clone())?;
    let mut project = Project::default();
    let root = project.add_crate();
    add(&mut project, root, &syn::parse2::<syn::File>(tokens)?.items);
    let results = (0..project.crates().count())
        .flat_map(|index| project.compile(index, PointerWidth::Bits64, &|_, _| Some(false)));
    Ok(results.collect::<syn::Result<Vec<_>>>()?.concat())
}
