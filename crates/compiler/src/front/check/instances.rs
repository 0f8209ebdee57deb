//! One checked body for each function and set of generic arguments.

use crate::front::items::{Owner, Unit};
use crate::front::limits;
use crate::front::tree::{Body, Instance};
use crate::front::types::Type;
use proc_macro2::Span;
use std::rc::Rc;

/// The instance's checked body, unless it has an ordinary type error. `call` is the user's code that needs it.
pub(in crate::front) fn body(unit: &mut Unit, instance: &Instance, call: Span) -> Option<Rc<Body>> {
    if let Some(body) = unit.bodies.get(instance) {
        return body.clone();
    }
    if unit.bodies.len() >= limits::INSTANCES {
        let problem = format!("the kernel uses more than {} functions", limits::INSTANCES);
        unit.diagnostics.refuse(call, problem, "use generic helpers with fewer different arguments");
        return None;
    }
    unit.bodies.insert(instance.clone(), None);
    // The library's own tokens have no place in the user's files.
    let outer = unit.diagnostics.show_at(unit.functions[instance.function].library.then_some(call));
    let body = super::function(unit, instance).map(Rc::new);
    unit.diagnostics.show_at(outer);
    unit.bodies.insert(instance.clone(), body.clone());
    body
}

/// Checks the functions that an error kept from being inlined, so that all errors come at once.
pub(in crate::front) fn called_functions(unit: &mut Unit) {
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(instance) = unit.called.pop() {
        if !unit.functions[instance.function].library && seen.insert(instance.function) {
            body(unit, &instance, unit.functions[instance.function].signature.ident.span());
        }
    }
}

/// Checks each function of the module for its probes alone. Those must stand where the function does, so its own module
/// makes them for any that imports it. A function with an error is left for whoever uses it.
pub(in crate::front) fn shared_functions(unit: &mut Unit) {
    for (id, function) in unit.functions.clone().into_iter().enumerate() {
        // The error type agrees with every other, so it can stand for any generic argument.
        let owner = if matches!(function.owner, Owner::Trait(_)) { Type::error() } else { Type::unit() };
        let instance = Instance {
            function: id,
            arguments: [vec![owner], vec![Type::error(); function.generic_count()]].concat(),
        };
        if unit.is_own_module(function.scope) {
            unit.quietly(|unit| body(unit, &instance, function.signature.ident.span()));
        }
    }
}
