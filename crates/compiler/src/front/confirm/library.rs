//! The probes of code that other modules may import. They must stand where that code does, so its own module makes them,
//! whether or not its kernels use it.

use crate::front::check;
use crate::front::items::{Owner, Unit};
use crate::front::tree::Instance;
use crate::front::types::Type;

impl Unit {
    /// Checks each function of the module for its probes alone. One with an error is left for whoever uses it.
    pub fn confirm_functions(&mut self) {
        let unchecked = |unit: &Self, id: &usize| {
            let function = &unit.functions[*id];
            let plain = function.generic_count() == 0 && !matches!(function.owner, Owner::Trait(_));
            unit.is_own_module(function.scope) && !(plain && unit.bodies.contains_key(&Instance::plain(*id)))
        };
        for id in (0..self.functions.len()).filter(|id| unchecked(self, id)).collect::<Vec<_>>() {
            // The error type agrees with every other, so it can stand for any generic argument.
            let function = self.functions[id].clone();
            let owner = if matches!(function.owner, Owner::Trait(_)) { Type::error() } else { Type::unit() };
            let arguments = [vec![owner], vec![Type::error(); function.generic_count()]].concat();
            self.quietly(|unit| {
                check::body(unit, &Instance { function: id, arguments }, function.signature.ident.span())
            });
        }
    }

    /// Confirms what other modules will assume of this one's types, which they may not be able to name.
    pub fn confirm_definitions(&mut self) {
        for (scope, ty, ident, members) in self.shared_definitions() {
            self.confirm_no_destructor(scope, &ty, ident.span());
            members.iter().for_each(|member| self.confirm_not_inherent(scope, &ty, member, None));
        }
    }
}
