//! `mem::swap` of two slice variables, which may lead to different buffers.
//!
//! Such a swap only flips a flag. Code that uses either variable and holds no swap is marked, so that it can be
//! lowered once for each value of the flag.

use super::Checker;
use crate::front::tree::{Instance, Kind, Node};
use crate::front::types::{Head, Type};

impl Checker<'_> {
    /// Whether a variable of this type says where a run of elements lies.
    fn is_pointer(&self, ty: &Type) -> bool {
        let target = self.inference.peeled(ty).head;
        matches!(target, Head::View { .. })
            || (self.inference.shallow(ty).is_reference() && matches!(target, Head::Slice | Head::Array))
    }

    pub(super) fn note_use(&mut self, local: usize) {
        if self.locals[local].mutable && self.is_pointer(&self.locals[local].ty) {
            self.exchanges.used.push(local);
        }
    }

    /// Checks a statement or a value, and marks it if it uses variables that might be exchanged elsewhere.
    pub(super) fn between_exchanges(&mut self, check: impl FnOnce(&mut Self) -> Node) -> Node {
        let (uses, swaps) = (self.exchanges.used.len(), self.exchanges.swaps);
        let node = check(self);
        let mut used = self.exchanges.used.split_off(uses);
        used.sort_unstable();
        used.dedup();
        self.exchanges.used.extend(&used);
        if used.is_empty() || self.exchanges.swaps != swaps {
            return node;
        }
        let ty = node.ty.clone();
        node.wrap(ty, |node| Kind::Using(used, node))
    }

    /// The call as an exchange, if it is a `mem::swap` of two such variables.
    pub(super) fn as_exchange(&mut self, instance: &Instance, arguments: &[Node]) -> Option<Kind> {
        let function = &self.unit.functions[instance.function];
        let local = |argument: &Node| match &argument.kind {
            Kind::Borrow { place, .. } => {
                if let Kind::Local(local) = place.kind {
                    Some(local)
                } else {
                    None
                }
            }
            _ => None,
        };
        let [first, second] = arguments else { return None };
        let (first, second) = (local(first)?, local(second)?);
        let pair = [first.min(second), first.max(second)];
        let in_closure = self.exits.iter().skip(1).any(|exit| exit.kind == super::ExitKind::Function);
        let suitable = function.library
            && function.signature.ident == "mem_swap"
            && !in_closure
            && self.is_pointer(&self.locals[first].ty)
            && self.locals[first].block == self.locals[second].block
            && self
                .exchanges
                .pairs
                .iter()
                .all(|other| *other == pair || !other.iter().any(|own| pair.contains(own)));
        if !suitable {
            return None;
        }
        self.exchanges.swaps += 1;
        if !self.exchanges.pairs.contains(&pair) {
            self.exchanges.pairs.push(pair);
        }
        self.exchanges.pairs.iter().position(|own| *own == pair).map(Kind::Exchange)
    }
}

/// What is known of one function's exchanges.
#[derive(Default)]
pub(super) struct Exchanges {
    /// No local is in two of them.
    pub pairs: Vec<[usize; 2]>,
    swaps: u32,
    /// The locals used so far that could be in a pair.
    used: Vec<usize>,
}
