//! One checked body for each function and set of generic arguments.

use crate::front::items::Unit;
use crate::front::limits;
use crate::front::tree::{Body, Instance};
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
