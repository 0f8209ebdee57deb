//! One checked body for each function and set of generic arguments.

use crate::front::items::Unit;
use crate::front::limits;
use crate::front::tree::{Body, Instance};
use std::rc::Rc;

/// The instance's checked body, unless it has an ordinary type error.
pub(in crate::front) fn body(unit: &mut Unit, instance: &Instance) -> Option<Rc<Body>> {
    if let Some(body) = unit.bodies.get(instance) {
        return body.clone();
    }
    if unit.bodies.len() >= limits::INSTANCES {
        let problem = format!("the kernel uses more than {} functions", limits::INSTANCES);
        let span = unit.functions[0].signature.ident.span();
        unit.diagnostics.refuse(span, problem, "use generic helpers with fewer different arguments");
        return None;
    }
    unit.bodies.insert(instance.clone(), None);
    let body = super::function(unit, instance).map(Rc::new);
    unit.bodies.insert(instance.clone(), body.clone());
    body
}

/// Checks the functions that an error kept from being inlined, so that all errors come at once.
pub(in crate::front) fn called_functions(unit: &mut Unit) {
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(instance) = unit.called.pop() {
        if !unit.functions[instance.function].is_library() && seen.insert(instance.function) {
            body(unit, &instance);
        }
    }
}
