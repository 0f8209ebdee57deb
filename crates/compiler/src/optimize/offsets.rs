//! What the sums and products behind an index say of its place among its neighbours.

use super::scoping::Scoping;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Statement, VariableId, for_each_statement};
use rustc_hash::FxHashMap;

/// Facts about a flat body's integer temporaries. They hold in wrapping arithmetic.
#[derive(Default)]
pub(crate) struct Offsets {
    sums: FxHashMap<VariableId, (Expr, u64)>,
    low_zeros: FxHashMap<VariableId, u32>,
}

impl Offsets {
    pub fn of(function: &Function) -> Self {
        let (scoping, mut offsets) = (Scoping::of(function), Self::default());
        for_each_statement(&function.body, &mut |statement| {
            if let Statement::Assign(variable, value) = statement
                && value.ty.is_integer()
                && scoping.is_temporary(*variable)
            {
                offsets.note(*variable, value);
            }
        });
        offsets
    }

    fn note(&mut self, variable: VariableId, value: &Expr) {
        let zeros = match &value.kind {
            ExprKind::Binary(BinaryOp::Add, left, right) => {
                if let Some(term) = right.as_constant() {
                    let (base, offset) = self.split(left);
                    self.sums.insert(variable, (base, offset.wrapping_add(term) & value.ty.mask()));
                }
                self.low_zeros(left).min(self.low_zeros(right))
            }
            ExprKind::Binary(BinaryOp::Multiply, left, right) => self.low_zeros(left) + self.low_zeros(right),
            _ => return,
        };
        self.low_zeros.insert(variable, zeros.min(value.ty.bits()));
    }

    /// An atom as another and a constant to add to it.
    pub fn split(&self, atom: &Expr) -> (Expr, u64) {
        atom.as_variable().and_then(|variable| self.sums.get(&variable)).cloned().unwrap_or((atom.clone(), 0))
    }

    /// How many of an atom's low bits are known to be zero.
    pub fn low_zeros(&self, atom: &Expr) -> u32 {
        let known = atom.as_variable().and_then(|variable| self.low_zeros.get(&variable).copied());
        known.or(atom.as_constant().map(u64::trailing_zeros)).unwrap_or(0)
    }
}
