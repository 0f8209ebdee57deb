//! The range of an operation, from the ranges of its operands.

use super::{Needs, Range, Ranges, TermId};
use crate::ir::{BinaryOp, Expr, ExprKind, ScalarType, UnaryOp};

impl Ranges<'_> {
    /// Every value of a type.
    pub(super) fn whole(&mut self, ty: ScalarType) -> Range {
        self.between(ty.limits())
    }

    fn between(&mut self, (least, greatest): (i128, i128)) -> Range {
        Range {
            low: self.terms.constant(least),
            high: self.terms.constant(greatest),
            needs: Needs::new(),
            exact: false,
        }
    }

    /// `range`, with what it takes for it to lie in `limits`.
    pub fn confine(&mut self, mut range: Range, limits: (i128, i128)) -> Option<Range> {
        let limits = self.between(limits);
        range.needs.extend(self.terms.at_most(limits.low, range.low)?);
        range.needs.extend(self.terms.at_most(range.high, limits.high)?);
        Some(range)
    }

    /// The range of a flat operation.
    pub fn operation(&mut self, operation: &Expr) -> Range {
        let ty = operation.ty;
        let unwrapped = match &operation.kind {
            _ if !ty.is_integer() => None,
            _ if operation.is_atom() => return self.range(operation),
            ExprKind::Cast(operand) if let Some(one) = self.never_zero(operand) => Some(one),
            ExprKind::Cast(operand) if !operand.ty.is_float() => Some(self.range(operand)),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, operand) => {
                Some(self.between((0, operand.ty.bits().into())))
            }
            ExprKind::Unary(UnaryOp::Abs, operand) => {
                let (range, zero) = (self.range(operand), self.terms.constant(0));
                let mirrored = self.terms.subtract(zero, range.low);
                Some(Range { low: zero, high: self.terms.max(mirrored, range.high), ..range })
            }
            ExprKind::Select(operands) => {
                let [then, otherwise] = [true, false].map(|value| {
                    self.supposing(&operands[0], value, |this| {
                        this.range(&operands[if value { 1 } else { 2 }])
                    })
                });
                return self.union(&then, &otherwise);
            }
            _ => None,
        };
        let confine = |mut range: Range| {
            let (least, greatest) = ty.limits();
            // No size is meant to wrap, not even `w - 2 * r`.
            if least == 0
                && ty.is_pointer_sized()
                && range.point().is_some_and(|own| self.terms.as_constant(own).is_none())
            {
                let [least, greatest] = [least, greatest].map(|limit| self.terms.constant(limit));
                range.needs.extend(self.terms.surely_at_most(least, range.low)?);
                range.needs.extend(self.terms.at_most(range.high, greatest)?);
                return Some(range);
            }
            self.confine(range, (least, greatest))
        };
        let written = unwrapped.and_then(confine).map(|range| Range { exact: true, ..range });
        // The sum has the same value in any order, but may wrap in only one.
        if let ExprKind::Binary(BinaryOp::Add, left, right) = &operation.kind
            && let Some(parts) = self.regrouped(left, right).filter(|_| ty.is_integer())
        {
            let [rest, known] = parts.map(|part| self.range(&part));
            let sum = self.ring(BinaryOp::Add, &rest, &known);
            if let Some(mut sum) = self.confine(sum, ty.limits()) {
                sum.exact = written.is_some();
                sum.needs.extend(written.into_iter().flat_map(|written| written.needs));
                return sum;
            }
        }
        written.unwrap_or_else(|| self.whole(ty))
    }

    /// The range of `x != 0` where `x` is positive unless it has wrapped, as in the length of `0..=i`.
    fn never_zero(&mut self, condition: &Expr) -> Option<Range> {
        let ExprKind::Binary(BinaryOp::NotEqual, left, right) = self.definition(condition)?.kind else {
            return None;
        };
        (left.ty.is_integer() && right.as_constant() == Some(0)).then_some(())?;
        let (range, one) = (self.range(&left), self.terms.constant(1));
        self.terms.always_at_most(one, range.low).then_some(Range { low: one, high: one, ..range })
    }

    fn union(&mut self, a: &Range, b: &Range) -> Range {
        let (low, high) = (self.terms.min(a.low, b.low), self.terms.max(a.high, b.high));
        Range { low, high, needs: &a.needs | &b.needs, exact: false }
    }

    /// The range of the right operand of a sum, where an unsigned constant with its top bit set stands for a
    /// negative number. Either reading gives the same result after wrapping.
    pub fn addend(&mut self, atom: &Expr) -> Range {
        match atom.as_constant() {
            Some(bits) => self.range(&Expr::constant(ScalarType::integer(atom.ty.bits(), true), bits)),
            None => self.range(atom),
        }
    }

    /// The range of `a op b` over the integers, for a sum, difference or product.
    pub fn ring(&mut self, op: BinaryOp, a: &Range, b: &Range) -> Range {
        let terms = &mut *self.terms;
        let zero = terms.constant(0);
        let (low, high) = match op {
            BinaryOp::Add => (terms.add(a.low, b.low), terms.add(a.high, b.high)),
            BinaryOp::Subtract => (terms.subtract(a.low, b.high), terms.subtract(a.high, b.low)),
            _ if terms.always_at_most(zero, a.low) && terms.always_at_most(zero, b.low) => {
                (terms.multiply(a.low, b.low), terms.multiply(a.high, b.high))
            }
            _ => {
                let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
                let [first, others @ ..] = corners.map(|(a, b)| terms.multiply(a, b));
                others.into_iter().fold((first, first), |(low, high), corner| {
                    (terms.min(low, corner), terms.max(high, corner))
                })
            }
        };
        Range { low, high, needs: &a.needs | &b.needs, exact: false }
    }

    /// `(a + b) + c` as `a` and `b + c`, if a condition has said something of that sum.
    fn regrouped(&self, left: &Expr, right: &Expr) -> Option<[Expr; 2]> {
        let addends = |atom: &Expr| match &self.definitions.get(&atom.as_variable()?)?.kind {
            ExprKind::Binary(BinaryOp::Add, left, right) => Some([&**left, &**right]),
            _ => None,
        };
        self.facts.iter().rev().find_map(|&(variable, _)| {
            let known = Expr { ty: left.ty, kind: ExprKind::Variable(variable) };
            let parts = addends(&known)?;
            [[left, right], [right, left]].into_iter().find_map(|[sum, c]| {
                let [a, b] = addends(sum)?;
                let [rest, _] =
                    [[a, b], [b, a]].into_iter().find(|&[_, b]| parts == [b, c] || parts == [c, b])?;
                Some([rest.clone(), known.clone()])
            })
        })
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Range> {
        let power = |this: &mut Self| {
            let power = 1 << (right.as_constant()? % u64::from(left.ty.bits()));
            Some(this.between((power, power)))
        };
        let (op, b) = match op {
            BinaryOp::ShiftLeft => (BinaryOp::Multiply, power(self)?),
            BinaryOp::ShiftRight => (BinaryOp::Divide, power(self)?),
            BinaryOp::Add => (op, self.addend(right)),
            BinaryOp::RotateLeft => return None,
            _ => (op, self.range(right)),
        };
        // What is masked or reduced is often a long chain of hashing, and says little.
        let is_cut = op == BinaryOp::And || op == BinaryOp::Remainder && !left.ty.is_signed();
        let a = if is_cut { self.whole(left.ty) } else { self.range(left) };
        let zero = self.terms.constant(0);
        let mut needs = &a.needs | &b.needs;
        let mut not_negative =
            |this: &mut Self, low: TermId| this.terms.at_most(zero, low).map(|more| needs.extend(more));
        let (low, high) = match op {
            BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply => return Some(self.ring(op, &a, &b)),
            BinaryOp::Min => (self.terms.min(a.low, b.low), self.terms.min(a.high, b.high)),
            BinaryOp::Max => (self.terms.max(a.low, b.low), self.terms.max(a.high, b.high)),
            BinaryOp::And => {
                not_negative(self, b.low)?;
                (zero, b.high)
            }
            _ => {
                not_negative(self, a.low)?;
                not_negative(self, b.low)?;
                match op {
                    BinaryOp::Divide => (self.terms.divide(a.low, b.high), self.terms.divide(a.high, b.low)),
                    BinaryOp::Remainder => {
                        let below = self.terms.offset(b.high, -1);
                        let below = self.terms.max(below, zero);
                        (zero, self.terms.min(a.high, below))
                    }
                    _ => (zero, self.terms.add(a.high, b.high)),
                }
            }
        };
        Some(Range { low, high, needs, exact: false })
    }
}
