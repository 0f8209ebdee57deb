//! An integer as a sum of bounded unknowns, each times a stride that the host can work out.
//!
//! A form and its value agree modulo the width of the value's type, so sums and products may wrap.

use crate::ir::{BinaryOp, Expr, ExprKind, ScalarType, VariableId};
use crate::optimize::{Assumptions, Needs, Range, Ranges, TermId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// How many operations one question may look through.
const MOST_STEPS: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unknown {
    /// For the counter of a loop whose start varies, its distance from that start.
    Variable(VariableId),
    /// Of a parallel loop's counter by a fixed divisor.
    Quotient(VariableId, TermId),
    Remainder(VariableId, TermId),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Part {
    pub stride: TermId,
    pub low: TermId,
    pub high: TermId,
    /// What the bounds rest on.
    pub needs: Needs,
    /// Whether the unknown takes every value between them.
    pub is_exact: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Linear {
    pub parts: BTreeMap<Unknown, Part>,
    pub base: TermId,
    /// Apart from the base, so that equal bases cancel.
    pub constant: i64,
    pub needs: Needs,
}

impl Unknown {
    pub fn variable(self) -> VariableId {
        let (Self::Variable(variable) | Self::Quotient(variable, _) | Self::Remainder(variable, _)) = self;
        variable
    }
}

impl Linear {
    pub fn constant(terms: &mut Assumptions, constant: i64) -> Self {
        Self { parts: BTreeMap::new(), base: terms.constant(0), constant, needs: Needs::new() }
    }

    fn unknown(terms: &mut Assumptions, unknown: Unknown, range: Range, is_exact: bool) -> Self {
        let Range { low, high, needs, .. } = range;
        let part =
            Part { stride: terms.constant(1), low, high, is_exact: is_exact && needs.is_empty(), needs };
        Self { parts: [(unknown, part)].into(), ..Self::constant(terms, 0) }
    }

    /// The sum or, if `op` is `Subtract`, the difference.
    pub fn combine(mut self, terms: &mut Assumptions, op: BinaryOp, other: Self) -> Self {
        let subtracts = op == BinaryOp::Subtract;
        let combine = if subtracts { Assumptions::subtract } else { Assumptions::add };
        let zero = terms.constant(0);
        for (unknown, part) in other.parts {
            let stride = part.stride;
            let own = self.parts.entry(unknown).or_insert(Part { stride: zero, ..part });
            own.stride = combine(terms, own.stride, stride);
        }
        self.parts.retain(|_, part| part.stride != zero);
        self.base = combine(terms, self.base, other.base);
        self.constant =
            self.constant.wrapping_add(other.constant.wrapping_mul(if subtracts { -1 } else { 1 }));
        self.needs.extend(other.needs);
        self
    }

    pub fn scale(mut self, terms: &mut Assumptions, factor: TermId) -> Self {
        self.parts.values_mut().for_each(|part| part.stride = terms.multiply(part.stride, factor));
        if let Some(number) = terms.as_constant(factor) {
            (self.base, self.constant) =
                (terms.multiply(self.base, factor), self.constant.wrapping_mul(number as i64));
        } else {
            let fixed = self.fixed(terms);
            (self.base, self.constant) = (terms.multiply(fixed, factor), 0);
        }
        self
    }

    /// All but the parts.
    fn fixed(&self, terms: &mut Assumptions) -> TermId {
        terms.offset(self.base, self.constant.into())
    }
}

/// What is known of the loops around a statement.
#[derive(Default)]
pub(super) struct Forms {
    /// The counters of parallel loops.
    pub axes: Vec<VariableId>,
    /// The counters of plain loops, with whether their bounds are fixed and known, and their forms if their starts vary.
    counters: FxHashMap<VariableId, (bool, Option<Linear>)>,
    steps: u32,
}

impl Forms {
    pub fn of(&mut self, ranges: &mut Ranges<'_>, atom: &Expr) -> Linear {
        self.steps = MOST_STEPS;
        self.atom(ranges, atom)
    }

    /// Learns of a `For` loop.
    pub fn count(&mut self, ranges: &mut Ranges<'_>, counter: VariableId, start: &Expr, end: &Expr) {
        let first = self.of(ranges, start);
        let is_fixed = first.parts.is_empty() && self.of(ranges, end).parts.is_empty();
        let mut needs = Needs::new();
        self.steps = MOST_STEPS;
        let trips = if is_fixed { None } else { self.distance(ranges, start, end, &mut needs) };
        let form = trips.map(|trips| {
            let (low, high) = (ranges.terms.constant(0), ranges.terms.offset(trips, -1));
            let range = Range { low, high, needs, exact: false };
            Linear::unknown(ranges.terms, Unknown::Variable(counter), range, false).combine(
                ranges.terms,
                BinaryOp::Add,
                first,
            )
        });
        let is_exact = is_fixed && [start, end].iter().all(|bound| ranges.range(bound).point().is_some());
        self.counters.insert(counter, (is_exact, form));
    }

    fn definition(&mut self, ranges: &Ranges<'_>, atom: &Expr) -> Option<ExprKind> {
        self.steps = self.steps.checked_sub(1)?;
        Some(ranges.definition(atom)?.kind)
    }

    fn atom(&mut self, ranges: &mut Ranges<'_>, atom: &Expr) -> Linear {
        if let Some(bits) = atom.as_constant() {
            return Linear::constant(
                ranges.terms,
                ScalarType::integer(atom.ty.bits(), true).number(bits) as i64,
            );
        }
        if let Some(form) = self.operation(ranges, atom) {
            return form;
        }
        let mut range = ranges.range(atom);
        let variable = atom.as_variable();
        let is_axis = variable.is_some_and(|variable| self.axes.contains(&variable));
        if let Some(base) = range.point().filter(|_| !is_axis) {
            return Linear { base, needs: range.needs, ..Linear::constant(ranges.terms, 0) };
        }
        let variable = variable.expect("any other atom is fixed");
        let is_exact = match self.counters.get(&variable) {
            Some((_, Some(form))) => return form.clone(),
            Some((is_exact, None)) => *is_exact,
            None => is_axis,
        };
        for (small, gap, large) in ranges.orders().into_iter().filter(|_| !is_exact) {
            if let Some(bound) = ranges.terms.invariant(&large).filter(|_| small == *atom) {
                let high = ranges.terms.offset(bound, -gap);
                range.high = ranges.terms.min(range.high, high);
            }
        }
        Linear::unknown(ranges.terms, Unknown::Variable(variable), range, is_exact)
    }

    fn operation(&mut self, ranges: &mut Ranges<'_>, atom: &Expr) -> Option<Linear> {
        let (op, left, right) = match self.definition(ranges, atom)? {
            ExprKind::Cast(operand) if operand.ty.is_integer() && operand.ty.bits() >= atom.ty.bits() => {
                return Some(self.atom(ranges, &operand));
            }
            // Checks bound the wide value.
            ExprKind::Cast(operand)
                if matches!(self.definition(ranges, &operand), Some(ExprKind::Load(_))) =>
            {
                return None;
            }
            ExprKind::Cast(operand) if operand.ty.is_integer() => return self.unwrapped(ranges, &operand),
            ExprKind::Binary(op, left, right) => (op, left, right),
            _ => return None,
        };
        let power = |terms: &mut Assumptions| {
            Some(terms.constant(1 << (right.as_constant()? % u64::from(left.ty.bits()))))
        };
        match op {
            BinaryOp::Add | BinaryOp::Subtract => {
                let (left, right) = (self.atom(ranges, &left), self.atom(ranges, &right));
                Some(left.combine(ranges.terms, op, right))
            }
            BinaryOp::Multiply => {
                let (left, right) = (self.atom(ranges, &left), self.atom(ranges, &right));
                let (mut scaled, factor) = if right.parts.is_empty() { (left, right) } else { (right, left) };
                let fixed = factor.parts.is_empty().then(|| factor.fixed(ranges.terms))?;
                scaled.needs.extend(factor.needs);
                Some(scaled.scale(ranges.terms, fixed))
            }
            BinaryOp::ShiftLeft => {
                let factor = power(ranges.terms)?;
                Some(self.atom(ranges, &left).scale(ranges.terms, factor))
            }
            BinaryOp::Divide | BinaryOp::Remainder => {
                let divisor = ranges.range(&right);
                let divisor = ranges.confine(divisor, (1, right.ty.limits().1))?;
                let mut form = self.divided(ranges, &left, divisor.point()?, op == BinaryOp::Divide)?;
                form.needs.extend(divisor.needs);
                Some(form)
            }
            BinaryOp::ShiftRight => {
                let divisor = power(ranges.terms)?;
                self.divided(ranges, &left, divisor, true)
            }
            BinaryOp::And => {
                let divisor =
                    right.as_constant()?.checked_add(1).filter(|divisor| divisor.is_power_of_two())?;
                let divisor = ranges.terms.constant(divisor.into());
                self.divided(ranges, &left, divisor, false)
            }
            _ => None,
        }
    }

    /// A form that equals the atom exactly.
    fn unwrapped(&mut self, ranges: &mut Ranges<'_>, atom: &Expr) -> Option<Linear> {
        let mut form = self.atom(ranges, atom);
        let point = |term| Range { low: term, high: term, needs: Needs::new(), exact: true };
        let mut sum = point(form.fixed(ranges.terms));
        for part in form.parts.values() {
            let unknown = Range { low: part.low, high: part.high, needs: part.needs.clone(), exact: false };
            let product = ranges.ring(BinaryOp::Multiply, &unknown, &point(part.stride));
            sum = ranges.ring(BinaryOp::Add, &sum, &product);
        }
        form.needs.extend(ranges.confine(sum, atom.ty.limits())?.needs);
        Some(form)
    }

    /// The quotient or remainder of a parallel loop's counter.
    fn divided(
        &mut self,
        ranges: &mut Ranges<'_>,
        atom: &Expr,
        divisor: TermId,
        is_quotient: bool,
    ) -> Option<Linear> {
        let form = self.unwrapped(ranges, atom)?;
        let (&Unknown::Variable(counter), part) = form.parts.first_key_value()? else { return None };
        let terms = &mut *ranges.terms;
        let is_counter =
            self.axes.contains(&counter) && form.parts.len() == 1 && part.stride == terms.constant(1);
        (is_counter && form.fixed(terms) == terms.constant(0)).then_some(())?;
        let (unknown, part) =
            split(terms, counter, part, divisor).into_iter().nth(usize::from(!is_quotient))?;
        Some(Linear { parts: [(unknown, Part { stride: terms.constant(1), ..part })].into(), ..form })
    }

    /// A fixed bound on `end - start`, for where that is not negative.
    fn distance(
        &mut self,
        ranges: &mut Ranges<'_>,
        start: &Expr,
        end: &Expr,
        needs: &mut Needs,
    ) -> Option<TermId> {
        if start == end {
            return Some(ranges.terms.constant(0));
        }
        match self.definition(ranges, end) {
            Some(ExprKind::Binary(BinaryOp::Min, left, right)) => {
                let bounds = [left, right].map(|end| self.distance(ranges, start, &end, needs));
                return bounds.into_iter().flatten().reduce(|left, right| ranges.terms.min(left, right));
            }
            Some(ExprKind::Binary(BinaryOp::Max, left, right)) => {
                let [left, right] = [left, right].map(|end| self.distance(ranges, start, &end, needs));
                return Some(ranges.terms.max(left?, right?));
            }
            Some(ExprKind::Select(operands)) => {
                let [condition, then, otherwise] = *operands;
                let [then, otherwise] = [(then, true), (otherwise, false)].map(|(end, value)| {
                    ranges.supposing(&condition, value, |ranges| self.distance(ranges, start, &end, needs))
                });
                return Some(ranges.terms.max(then?, otherwise?));
            }
            Some(ExprKind::Binary(BinaryOp::Subtract, high, low)) if start.as_constant() == Some(0) => {
                let is_clamped = matches!(
                    self.definition(ranges, &high),
                    Some(ExprKind::Binary(BinaryOp::Max, left, right)) if left == low || right == low
                );
                if is_clamped
                    || ranges.orders().iter().any(|(small, _, large)| *small == *low && *large == *high)
                {
                    return self.distance(ranges, &low, &high, needs);
                }
            }
            _ => {}
        }
        let (start, end) = (self.atom(ranges, start), self.atom(ranges, end));
        let difference = end.combine(ranges.terms, BinaryOp::Subtract, start);
        let distance = difference.parts.is_empty().then(|| difference.fixed(ranges.terms))?;
        let zero = ranges.terms.constant(0);
        needs.extend(ranges.terms.at_most(zero, distance)?.into_iter().chain(difference.needs));
        Some(distance)
    }
}

/// A counter's part as those of its quotient and its remainder.
pub(super) fn split(
    terms: &mut Assumptions,
    counter: VariableId,
    part: &Part,
    divisor: TermId,
) -> [(Unknown, Part); 2] {
    let whole = Part { low: terms.constant(0), is_exact: false, ..part.clone() };
    let (stride, high) = (terms.multiply(part.stride, divisor), terms.divide(part.high, divisor));
    [
        (Unknown::Quotient(counter, divisor), Part { stride, high, ..whole.clone() }),
        (Unknown::Remainder(counter, divisor), Part { high: terms.offset(divisor, -1), ..whole }),
    ]
}
