//! What stays the same through the steps of a flat loop, and how its indices move from one step to the next.

use super::Scoping;
use super::simplify::polynomial::Polynomial;
use crate::ir::{BinaryOp, Expr, ExprKind, ScalarType, Statement, VariableId, for_each_statement};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many operations deep a value is followed.
const MOST_DEPTH: u32 = 9;
const MASK: u64 = u32::MAX as u64;
/// The atom of a polynomial that stands for the counter.
const COUNTER: u32 = u32::MAX;

pub(crate) struct Steps {
    counter: Option<VariableId>,
    /// Of the temporaries inside the loop.
    definitions: FxHashMap<VariableId, Expr>,
    changed: FxHashSet<VariableId>,
    /// What the other atoms of a polynomial stand for.
    atoms: Vec<Expr>,
}

/// A sum of products of atoms, each with a factor. It is right modulo 2<sup>32</sup>.
pub(crate) type Products = Vec<(Vec<Expr>, i32)>;

impl Steps {
    pub fn of(counter: Option<VariableId>, body: &[Statement], scoping: &Scoping) -> Self {
        let (mut definitions, mut changed) = (FxHashMap::default(), FxHashSet::from_iter(counter));
        for_each_statement(body, &mut |statement| {
            statement.for_each_assigned(|variable| _ = changed.insert(variable));
            if let Statement::Assign(variable, value) = statement
                && scoping.is_temporary(*variable)
            {
                definitions.insert(*variable, value.clone());
            }
        });
        Self { counter, definitions, changed, atoms: Vec::new() }
    }

    /// The operation that gave an atom inside the loop.
    pub fn definition(&self, atom: &Expr) -> Option<&Expr> {
        self.definitions.get(&atom.as_variable()?)
    }

    /// A value that no step changes, as an expression that is safe to evaluate before the loop.
    pub fn fixed(&self, value: &Expr) -> Option<Expr> {
        self.expand(value, MOST_DEPTH)
    }

    fn expand(&self, value: &Expr, depth: u32) -> Option<Expr> {
        match &value.kind {
            ExprKind::Variable(variable) if self.changed.contains(variable) => {
                self.expand(self.definition(value)?, depth.checked_sub(1)?)
            }
            _ if matches!(value.kind, ExprKind::Load(_)) || value.may_divide_by_zero() => None,
            _ => {
                let mut operands = Vec::new();
                value.for_each_operand(|operand| operands.push(operand));
                let expanded: Option<Vec<_>> =
                    operands.into_iter().map(|own| self.expand(own, depth)).collect();
                let mut expanded = expanded?.into_iter();
                Some(value.map_operands(|_| expanded.next().expect("each has been expanded")))
            }
        }
    }

    /// What a 32-bit index gains in each step, if that is always the same.
    pub fn stride(&mut self, index: &Expr) -> Option<Products> {
        let [own, next] = [0, 1].map(|later| self.polynomial(index, later, MOST_DEPTH));
        let stride = next?.add_scaled(&own?, MASK, MASK)?;
        let product = |(atoms, factor): &(Vec<u32>, u64)| {
            let atoms: Option<_> = atoms.iter().map(|&atom| self.atoms.get(atom as usize).cloned()).collect();
            Some((atoms?, *factor as i32))
        };
        stride.terms.iter().map(product).collect()
    }

    /// Whether a 32-bit index is what another was in the step before.
    pub fn follows(&mut self, index: &Expr, other: &Expr) -> bool {
        let next = self.polynomial(index, 1, MOST_DEPTH);
        next.is_some() && next == self.polynomial(other, 0, MOST_DEPTH)
    }

    /// A 32-bit index in the step with this counter, as an expression to evaluate before the loop.
    pub fn at(&mut self, index: &Expr, counter: &Expr) -> Option<Expr> {
        let mut sum = Expr::word(0);
        for (atoms, factor) in self.polynomial(index, 0, MOST_DEPTH)?.terms {
            let mut product = Expr::word(factor as u32);
            for atom in atoms {
                let value =
                    self.atoms.get(atom as usize).map_or(Some(counter.clone()), |own| self.fixed(own))?;
                product = value.cast(ScalarType::U32) * product;
            }
            sum = product + sum;
        }
        Some(sum.cast(index.ty))
    }

    /// An atom's value so many steps `later`.
    fn polynomial(&mut self, atom: &Expr, later: u64, depth: u32) -> Option<Polynomial> {
        (atom.ty.is_integer() && atom.ty.bits() == 32).then_some(())?;
        if let Some(bits) = atom.as_constant() {
            return Some(Polynomial::constant(bits));
        }
        if self.counter.is_some() && atom.as_variable() == self.counter {
            return Polynomial::atom(COUNTER).add_scaled(&Polynomial::constant(later), 1, MASK);
        }
        match self.definition(atom).filter(|_| depth > 0).map(|operation| operation.kind.clone()) {
            Some(ExprKind::Cast(operand)) if operand.ty.is_integer() && operand.ty.bits() == 32 => {
                self.polynomial(&operand, later, depth - 1)
            }
            Some(ExprKind::Binary(
                op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply),
                left,
                right,
            )) => {
                let [left, right] = [left, right].map(|operand| self.polynomial(&operand, later, depth - 1));
                match op {
                    BinaryOp::Multiply => left?.multiply(&right?, MASK),
                    _ => left?.add_scaled(&right?, if op == BinaryOp::Add { 1 } else { MASK }, MASK),
                }
            }
            _ => {
                self.fixed(atom)?;
                let known = self.atoms.iter().position(|known| known == atom).unwrap_or_else(|| {
                    self.atoms.push(atom.clone());
                    self.atoms.len() - 1
                });
                Some(Polynomial::atom(known as u32))
            }
        }
    }
}
