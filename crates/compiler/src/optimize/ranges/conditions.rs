//! What a condition says of ranges, and what ranges say of a condition.

use super::{Needs, Range, Ranges, TermId};
use crate::ir::{BinaryOp, Expr, ExprKind, UnaryOp};

/// How many levels of `&&`, `||` and `!` are looked through.
const MOST_LEVELS: u32 = 8;

/// A condition with a known value, with negations pushed inwards.
enum Claim {
    Both([(Expr, bool); 2]),
    Either([(Expr, bool); 2]),
    /// `small + gap <= large`.
    Ordered {
        small: Expr,
        gap: i128,
        large: Expr,
    },
    Equal(Expr, Expr),
    Different(Expr, Expr),
}

impl Ranges<'_> {
    /// What it takes for `condition` to be true here.
    pub fn prove(&mut self, condition: &Expr) -> Option<Needs> {
        self.prove_value(condition, true, MOST_LEVELS).filter(|needs| needs.is_empty() || self.obscured == 0)
    }

    /// Learns that `condition` has this value.
    pub(super) fn suppose(&mut self, condition: &Expr, value: bool) {
        self.conditions.push((condition.clone(), value, false));
        self.suppose_value(condition, value, MOST_LEVELS);
    }

    /// What `ask` gives where `condition` has this value.
    pub fn supposing<T>(&mut self, condition: &Expr, value: bool, ask: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        self.suppose(condition, value);
        let answer = ask(self);
        self.rewind(&mark);
        answer
    }

    /// The values that the conditions of the enclosing branches have.
    pub fn branches(&self) -> Vec<(Expr, bool)> {
        let branches = self.conditions.iter().filter(|(.., is_check)| !is_check);
        branches.map(|(condition, value, _)| (condition.clone(), *value)).collect()
    }

    /// Each `small + gap <= large` that a branch or an earlier check ensures, in an iteration that has not failed.
    pub fn orders(&self) -> Vec<(Expr, i128, Expr)> {
        /// Older conditions are left out, which keeps a long body's analysis linear.
        const MOST_CONDITIONS: usize = 64;
        let recent = self.conditions.iter().rev().take(MOST_CONDITIONS);
        let mut open: Vec<_> =
            recent.map(|(condition, value, _)| (condition.clone(), *value, MOST_LEVELS)).collect();
        let mut orders = Vec::new();
        while let Some((condition, value, levels)) = open.pop() {
            match self.claim(&condition, value, levels) {
                Some(Claim::Both(parts)) => open.extend(parts.map(|(part, value)| (part, value, levels - 1))),
                Some(Claim::Ordered { small, gap, large }) => orders.push((small, gap, large)),
                _ => {}
            }
        }
        orders
    }

    fn claim(&self, condition: &Expr, value: bool, levels: u32) -> Option<Claim> {
        let (op, left, right) = match self.definition(condition).filter(|_| levels > 0)?.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => return self.claim(&operand, !value, levels - 1),
            ExprKind::Binary(op, left, right) => (op, *left, *right),
            _ => return None,
        };
        Some(match (op, value) {
            (BinaryOp::And, true) | (BinaryOp::Or, false) => Claim::Both([(left, value), (right, value)]),
            (BinaryOp::And, false) | (BinaryOp::Or, true) => Claim::Either([(left, value), (right, value)]),
            _ if !left.ty.is_integer() => return None,
            (BinaryOp::Less, true) => Claim::Ordered { small: left, gap: 1, large: right },
            (BinaryOp::Less, false) => Claim::Ordered { small: right, gap: 0, large: left },
            (BinaryOp::LessEqual, true) => Claim::Ordered { small: left, gap: 0, large: right },
            (BinaryOp::LessEqual, false) => Claim::Ordered { small: right, gap: 1, large: left },
            (BinaryOp::Equal, true) | (BinaryOp::NotEqual, false) => Claim::Equal(left, right),
            _ => Claim::Different(left, right),
        })
    }

    fn prove_value(&mut self, condition: &Expr, value: bool, levels: u32) -> Option<Needs> {
        match self.claim(condition, value, levels)? {
            Claim::Both(parts) => parts.iter().try_fold(Needs::new(), |needs, (part, value)| {
                Some(&needs | &self.prove_value(part, *value, levels - 1)?)
            }),
            Claim::Either(parts) => {
                let proofs =
                    parts.iter().filter_map(|(part, value)| self.prove_value(part, *value, levels - 1));
                proofs.min_by_key(Needs::len)
            }
            Claim::Ordered { small, gap, large } => self.prove_ordered(&small, gap, &large),
            Claim::Equal(..) => None,
            Claim::Different(left, right) => {
                let (a, b) = (self.range(&left), self.range(&right));
                if let (Some(first), Some(second)) = (a.point(), b.point()) {
                    let (one, apart) = (self.terms.constant(1), self.terms.distance(first, second));
                    return Some(&(&a.needs | &b.needs) | &self.terms.at_most(one, apart)?);
                }
                right.as_constant()?;
                self.prove_ordered(&right, 1, &left).or_else(|| self.prove_ordered(&left, 1, &right))
            }
        }
    }

    fn prove_ordered(&mut self, small: &Expr, gap: i128, large: &Expr) -> Option<Needs> {
        let (small, large) = (self.range(small), self.range(large));
        let top = self.terms.offset(small.high, gap);
        let needs = match large.point() {
            Some(bound) if self.terms.as_constant(top).is_none_or(|top| top > 1) => {
                self.terms.within(top, bound)?
            }
            _ => self.terms.at_most(top, large.low)?,
        };
        Some(&(&small.needs | &large.needs) | &needs)
    }

    fn suppose_value(&mut self, condition: &Expr, value: bool, levels: u32) {
        match self.claim(condition, value, levels) {
            None => {}
            Some(Claim::Both(parts)) => {
                parts.iter().for_each(|(part, value)| self.suppose_value(part, *value, levels - 1))
            }
            Some(Claim::Either(_)) => {}
            Some(Claim::Ordered { small, gap, large }) => self.suppose_ordered(&small, gap, &large),
            Some(Claim::Equal(left, right)) => {
                self.suppose_ordered(&left, 0, &right);
                self.suppose_ordered(&right, 0, &left);
            }
            Some(Claim::Different(left, right)) => {
                self.exclude(&left, &right);
                self.exclude(&right, &left);
            }
        }
    }

    fn suppose_ordered(&mut self, small: &Expr, gap: i128, large: &Expr) {
        let (below, above) = (self.range(small), self.range(large));
        let (high, low) = (self.terms.offset(above.high, -gap), self.terms.offset(below.low, gap));
        self.tighten(small, Range { low: below.low, high, needs: above.needs, exact: false });
        self.tighten(large, Range { low, high: above.high, needs: below.needs, exact: false });
    }

    /// Takes a fixed value off either end of an atom's range.
    fn exclude(&mut self, atom: &Expr, excluded: &Expr) {
        let (range, excluded) = (self.range(atom), self.range(excluded));
        let Some(point) = excluded.point() else { return };
        let one = self.terms.constant(1);
        let [at_low, at_high] = [range.low, range.high].map(|end| {
            let apart = self.terms.distance(end, point);
            let apart = self.terms.min(apart, one);
            self.terms.subtract(one, apart)
        });
        let (low, high) = (self.terms.add(range.low, at_low), self.terms.subtract(range.high, at_high));
        self.tighten(atom, Range { low, high, needs: excluded.needs, exact: false });
    }

    /// Learns that `atom` lies in `bounds`. Where it is another value plus a fixed one, as `col + 1` is, the fact
    /// is about that other value, so that all its uses gain.
    fn tighten(&mut self, atom: &Expr, mut bounds: Range) {
        let range = self.range(atom);
        let Some(variable) = atom.as_variable().filter(|_| range.point().is_none()) else { return };
        bounds.needs.extend(range.needs);
        let operation = self.definition(atom).map(|operation| operation.kind);
        if range.exact
            && let Some((inner, offset)) = operation.as_ref().and_then(|operation| self.peel(operation))
        {
            let (low, high) =
                (self.terms.subtract(bounds.low, offset), self.terms.subtract(bounds.high, offset));
            return self.tighten(&inner, Range { low, high, ..bounds });
        }
        use BinaryOp::{And, Divide, Remainder, ShiftRight};
        self.obscured +=
            u32::from(matches!(operation, Some(ExprKind::Binary(And | Divide | Remainder | ShiftRight, ..))));
        let (low, high) = (self.terms.max(bounds.low, range.low), self.terms.min(bounds.high, range.high));
        self.learn(variable, Range { low, high, needs: bounds.needs, exact: false });
    }

    /// An operation that does not wrap, as an atom plus a fixed offset.
    fn peel(&mut self, operation: &ExprKind) -> Option<(Expr, TermId)> {
        let zero = self.terms.constant(0);
        match operation {
            ExprKind::Cast(operand) if operand.ty.is_integer() => Some(((**operand).clone(), zero)),
            ExprKind::Binary(BinaryOp::Add, left, right) => match self.addend(right).point() {
                Some(offset) => Some(((**left).clone(), offset)),
                None => Some(((**right).clone(), self.range(left).point()?)),
            },
            ExprKind::Binary(BinaryOp::Subtract, left, right) => {
                let offset = self.range(right).point()?;
                Some(((**left).clone(), self.terms.subtract(zero, offset)))
            }
            _ => None,
        }
    }
}
