//! The kernels under an attribute, and their instances.

use super::attributes::{Options, kernel_arguments};
use super::diagnostics::Diagnostics;
use super::inference::Inference;
use super::items::{Environment, Resolved, ScopeId, Unit};
use super::syntax::{name_of, parameters_of, shared_item};
use super::tree::Instance;
use super::types::Type;
use super::{Compiled, lower, unmarked};
use proc_macro2::TokenStream;
use quote::ToTokens;

/// A function that can be launched.
pub struct Declared {
    /// Its visibility.
    pub visibility: syn::Visibility,
    /// Its signature, as rustc has it.
    pub signature: syn::Signature,
    /// The generic arguments of each instance. A function that is not generic has one, with none.
    pub instances: Vec<Vec<syn::GenericArgument>>,
    fast_math: bool,
}

/// The kernels of the function or module under `#[kernel(attribute)]`.
pub fn declared_kernels(attribute: TokenStream, item: &syn::Item) -> Vec<Declared> {
    find(attribute, item, &mut Diagnostics::default())
}

pub(super) fn find(attribute: TokenStream, item: &syn::Item, diagnostics: &mut Diagnostics) -> Vec<Declared> {
    let outer = Options::read(attribute.clone(), diagnostics);
    let (items, ident) = match item {
        syn::Item::Fn(function) => return vec![declare(function, outer, diagnostics)],
        syn::Item::Mod(syn::ItemMod { content: Some((_, items)), ident, .. }) => (items, ident),
        syn::Item::Mod(module) => {
            let problem = "the kernel compiler sees only the code under the attribute, not other files";
            diagnostics.refuse(module.ident.span(), problem, "write the module inline, as `mod name { .. }`");
            return Vec::new();
        }
        _ => {
            diagnostics.refuse_all(
                item,
                "`#[kernel]` does not apply to this item",
                "put it on a function or an inline module",
            );
            return Vec::new();
        }
    };
    if outer.instances.is_some() {
        diagnostics.refuse_all(
            attribute,
            format!("the module `{ident}` has no instances"),
            "list them on each generic kernel",
        );
    }
    let mut kernels = Vec::new();
    for item in items {
        match item {
            syn::Item::Fn(function) if let Some(attribute) = kernel_arguments(&function.attrs) => {
                let own = Options::read(attribute, diagnostics);
                kernels.push(declare(
                    function,
                    Options { fast_math: own.fast_math || outer.fast_math, ..own },
                    diagnostics,
                ));
            }
            syn::Item::Mod(nested) => refuse_nested(nested, diagnostics),
            _ => {}
        }
    }
    kernels
}

fn refuse_nested(module: &syn::ItemMod, diagnostics: &mut Diagnostics) {
    for item in module.content.iter().flat_map(|(_, items)| items) {
        match item {
            syn::Item::Fn(function) if kernel_arguments(&function.attrs).is_some() => diagnostics.refuse(
                function.sig.ident.span(),
                "a kernel must be directly in its `#[kernel] mod`",
                "move it there, or make this a `#[kernel] mod` beside that one",
            ),
            syn::Item::Mod(nested) => refuse_nested(nested, diagnostics),
            _ => {}
        }
    }
}

fn declare(function: &syn::ItemFn, options: Options, diagnostics: &mut Diagnostics) -> Declared {
    let (generics, count) = (&function.sig.generics, parameters_of(&function.sig.generics).count());
    let mut instances = options.instances.clone().unwrap_or(vec![Vec::new()]);
    if instances.is_empty() || instances.iter().any(|own| own.len() != count) {
        let fix = "list them: `#[kernel(instances(f32, f64))]`, or with several parameters `instances((f32, 4), (f64, 2))`";
        match options.instances {
            None => diagnostics.refuse_all(
                generics,
                "a generic kernel needs its instances, because device code is made when the crate is built",
                fix,
            ),
            Some(_) if count == 0 => diagnostics.refuse(
                function.sig.ident.span(),
                "this kernel is not generic",
                "remove `instances`",
            ),
            Some(_) => diagnostics.refuse_all(
                generics,
                "each instance needs one argument for each of these parameters",
                fix,
            ),
        }
        instances.clear();
    }
    let signature =
        syn::parse2(unmarked(function.sig.to_token_stream())).unwrap_or_else(|_| function.sig.clone());
    Declared { visibility: function.vis.clone(), signature, instances, fast_math: options.fast_math }
}

/// Whether other modules can import anything from this one but its kernels.
pub(super) fn shares_code(item: &syn::Item) -> bool {
    let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = item else { return false };
    items.iter().any(|item| match item {
        syn::Item::Fn(function) if kernel_arguments(&function.attrs).is_some() => false,
        syn::Item::Mod(_) => true,
        other => shared_item(other)
            .is_some_and(|(visibility, _)| !matches!(visibility, syn::Visibility::Inherited)),
    })
}

/// Each instance of a kernel. One with an error is left out.
pub(super) fn compile(unit: &mut Unit, scope: ScopeId, kernel: &Declared) -> Vec<Compiled> {
    let signature = &kernel.signature;
    let compile = |written: &Vec<syn::GenericArgument>| {
        let Resolved::Function(function) = unit.resolve(scope, &[name_of(&signature.ident)], true) else {
            return None;
        };
        let (environment, written): (_, Vec<_>) = (Environment::of(scope), written.iter().collect());
        let mut own = environment.clone();
        let arguments = unit.fill_arguments(
            &environment,
            &mut Inference::default(),
            &mut own,
            &signature.generics,
            &written,
            false,
        );
        // `axpy::<f32, 4>` is `axpy_f32_4`.
        let described: Vec<_> = arguments.iter().map(|ty| unit.describe(ty)).collect();
        let words = described
            .iter()
            .flat_map(|text| text.split(|own: char| !own.is_alphanumeric()))
            .filter(|word| !word.is_empty());
        let name = words.fold(name_of(&signature.ident), |name, word| format!("{name}_{word}"));
        if unit.functions[function].generic_count() > arguments.len() {
            let problem =
                "a kernel cannot take `impl Trait`, because device code is made when the crate is built";
            unit.diagnostics.refuse_all(
                &signature.inputs,
                problem,
                "name the type parameter, and list its instances",
            );
            return None;
        }
        let instance = Instance { function, arguments: [vec![Type::unit()], arguments].concat() };
        lower::kernel(unit, instance, name, kernel.fast_math)
            .map(|kernel| Compiled { kernel, unchecked: None })
    };
    let compiled: Vec<_> = kernel.instances.iter().filter_map(compile).collect();
    if compiled.len() < kernel.instances.len() {
        unit.diagnostics.ordinary(signature.ident.span(), "this kernel could not be compiled");
    }
    compiled
}
