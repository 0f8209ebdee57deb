//! Finds the areas in which two iterations of a loop may touch one place.
//!
//! An area is private if every access to it is at `sum(counter * stride) + rest` with the same strides, and each
//! stride is larger than all that the smaller strides and the rest can add. Where an iteration walks down a column, the
//! rest is taken apart in the same way.

use super::ranges::{Needs, Range, TermId};
use super::{Assumptions, Ranges};
use crate::ir::{
    Area, AtomicOp, BinaryOp, Expr, ExprKind, Function, Memory, ParallelLoop, Place, ScalarType,
};
use crate::ir::{ReduceOp, Statement, VariableId, for_each_statement, for_each_statement_mut};
use std::collections::{BTreeMap, BTreeSet};

const MOST_DEPTH: u32 = 10;

/// A value as a stride for each counter, and the range of what is left.
struct Linear {
    strides: Vec<TermId>,
    rest: Range,
    /// What is left, as a sum of ranges each times its key.
    parts: BTreeMap<TermId, Range>,
}

impl Linear {
    fn new(ranges: &mut Ranges<'_>, strides: Vec<TermId>, rest: Range) -> Self {
        Self { strides, parts: [(ranges.terms.constant(1), rest.clone())].into(), rest }
    }
}

/// The written areas that are not shown to be private. The guard ensures that the others are.
pub(crate) fn shared_areas(body: &mut ParallelLoop, assumptions: &mut Assumptions) -> BTreeSet<Area> {
    areas_that_meet(body, assumptions, |_| true)
}

/// Those of them in which two iterations may both change one place, so that an update must be atomic. Whether another
/// iteration loads the place matters only to [`crate::order`].
pub(crate) fn contended_areas(body: &mut ParallelLoop, assumptions: &mut Assumptions) -> BTreeSet<Area> {
    let mut updated = BTreeSet::new();
    for_each_statement(&body.function.body, &mut |statement| {
        if let Statement::Update(place, ..) = statement {
            updated.insert(place.memory);
        }
    });
    areas_that_meet(body, assumptions, |statement| {
        !matches!(statement, Statement::Assign(..))
            && statement.access().is_some_and(|(place, _)| updated.contains(&place.memory))
    })
}

/// Only the statements that count are compared.
fn areas_that_meet(
    body: &mut ParallelLoop,
    assumptions: &mut Assumptions,
    counts: impl Fn(&Statement) -> bool,
) -> BTreeSet<Area> {
    let mut accesses = BTreeMap::<Area, Vec<Linear>>::new();
    for_each_statement(&body.function.body, &mut |statement| {
        if let Some(Memory::Area(area)) = statement.written_memory().filter(|_| counts(statement)) {
            accesses.entry(area).or_default();
        }
    });
    let counters: Vec<VariableId> = body.axes.iter().map(|axis| axis.counter).collect();
    Ranges::walk(body, assumptions, |ranges, statement| {
        if let Some((Place { memory: Memory::Area(area), indices }, ty)) =
            statement.access().filter(|_| counts(statement))
            && let Some(accesses) = accesses.get_mut(area)
        {
            let index = linear(ranges, &counters, &indices[0], MOST_DEPTH);
            let size = ranges.range(&Expr::word(ty.bytes()));
            let mut bytes = scale(ranges, &index, &size);
            let (zero, one) = (ranges.range(&Expr::word(0)), ranges.terms.constant(1));
            for within in [&mut bytes.rest, bytes.parts.entry(one).or_insert(zero)] {
                within.high = ranges.terms.offset(within.high, i128::from(ty.bytes()) - 1);
            }
            accesses.push(bytes);
        }
    });
    let counts: Option<Vec<TermId>> =
        body.axes.iter().map(|axis| assumptions.invariant(&axis.count)).collect();
    let is_shared = |(area, accesses): (Area, Vec<Linear>)| match counts.as_ref().and_then(|counts| {
        [false, true].into_iter().find_map(|in_parts| separate(assumptions, counts, &accesses, in_parts))
    }) {
        Some(needs) => {
            assumptions.adopt(needs);
            None
        }
        None => Some(area),
    };
    accesses.into_iter().filter_map(is_shared).collect()
}

/// What it takes for different iterations' accesses never to meet. If the rest is taken `in_parts`, each of those whose
/// stride is no constant counts as one more axis.
fn separate(
    terms: &mut Assumptions,
    counts: &[TermId],
    accesses: &[Linear],
    in_parts: bool,
) -> Option<Needs> {
    let (first, [zero, one]) = (accesses.first()?, [0, 1].map(|number| terms.constant(number)));
    accesses.iter().all(|access| access.strides == first.strides).then_some(())?;
    let mut needs: Needs = accesses.iter().flat_map(|access| &access.rest.needs).copied().collect();
    let mut spread = |terms: &mut Assumptions, ranges: Vec<Option<&Range>>| {
        needs.extend(ranges.iter().flatten().flat_map(|range| &range.needs));
        let ends =
            ranges.into_iter().map(|range| range.map_or((zero, zero), |range| (range.low, range.high)));
        let (low, high) = ends.reduce(|all, own| (terms.min(all.0, own.0), terms.max(all.1, own.1)))?;
        Some(terms.subtract(high, low))
    };
    let steps = counts.iter().map(|&count| terms.offset(count, -1));
    let mut axes: Vec<_> = first.strides.iter().copied().zip(steps).rev().collect();
    let mut reach = zero;
    if in_parts {
        for key in accesses.iter().flat_map(|access| access.parts.keys().copied()).collect::<BTreeSet<_>>() {
            let steps = spread(terms, accesses.iter().map(|access| access.parts.get(&key)).collect())?;
            match terms.as_constant(key) {
                _ if steps == zero => {}
                Some(_) => {
                    let stride = terms.distance(key, zero);
                    let added = terms.multiply(stride, steps);
                    reach = terms.add(reach, added);
                }
                None => axes.push((key, steps)),
            }
        }
    } else {
        reach = spread(terms, accesses.iter().map(|access| Some(&access.rest)).collect())?;
    }
    axes.iter_mut().for_each(|(stride, _)| *stride = terms.distance(*stride, zero));
    axes.sort_by(|a, b| terms.compare(a.0, b.0));
    for (stride, steps) in axes {
        let beyond = terms.add(reach, one);
        needs.extend(terms.within(beyond, stride)?);
        let added = terms.multiply(stride, steps);
        reach = terms.add(reach, added);
    }
    Some(needs)
}

fn linear(ranges: &mut Ranges<'_>, counters: &[VariableId], atom: &Expr, depth: u32) -> Linear {
    let unit = |counter: &VariableId| atom.as_variable() == Some(*counter);
    let strides = counters.iter().map(|counter| ranges.terms.constant(unit(counter).into())).collect();
    if counters.iter().any(unit) {
        let zero = ranges.range(&Expr::word(0));
        return Linear::new(ranges, strides, zero);
    }
    let operation = ranges.definition(atom).filter(|_| depth > 0);
    let parts = operation.and_then(|operation| {
        let range =
            Some(ranges.operation(&operation)).filter(|range| range.exact && range.point().is_none())?;
        let mut parts = linear_operation(ranges, counters, &operation, depth - 1)?;
        parts.rest.needs.extend(range.needs);
        // The value's own range may be tighter, through a branch's condition.
        if parts.strides == strides {
            let own = ranges.range(atom);
            (parts.parts.keys().any(|&key| ranges.terms.as_constant(key) != Some(1))).then_some(())?;
            parts.rest = Range { needs: &own.needs | &parts.rest.needs, ..own };
        }
        Some(parts)
    });
    parts.unwrap_or_else(|| {
        let rest = ranges.range(atom);
        Linear::new(ranges, strides, rest)
    })
}

fn linear_operation(
    ranges: &mut Ranges<'_>,
    counters: &[VariableId],
    operation: &Expr,
    depth: u32,
) -> Option<Linear> {
    let part = |ranges: &mut Ranges<'_>, atom: &Expr| linear(ranges, counters, atom, depth);
    let (scaled, factor) = match &operation.kind {
        ExprKind::Cast(operand) => return Some(part(ranges, operand)),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) => {
            let (a, mut b) = (part(ranges, left), part(ranges, right));
            if *op == BinaryOp::Add && right.as_constant().is_some() {
                let rest = ranges.addend(right);
                b = Linear::new(ranges, b.strides, rest);
            }
            let combine = if *op == BinaryOp::Add { Assumptions::add } else { Assumptions::subtract };
            let strides =
                a.strides.iter().zip(&b.strides).map(|(&a, &b)| combine(ranges.terms, a, b)).collect();
            let (mut parts, zero) = (a.parts, ranges.range(&Expr::word(0)));
            for (key, more) in b.parts {
                // A whole row up or down is a step like the others.
                let is_step =
                    |&own: &TermId| more.point() == Some(own) && ranges.terms.as_constant(key) == Some(1);
                let (key, more) = match parts.keys().copied().find(is_step) {
                    Some(own) => (own, Range { needs: more.needs, ..ranges.range(&Expr::word(1)) }),
                    None => (key, more),
                };
                parts.insert(key, ranges.ring(*op, parts.get(&key).unwrap_or(&zero), &more));
            }
            return Some(Linear { strides, rest: ranges.ring(*op, &a.rest, &b.rest), parts });
        }
        ExprKind::Binary(BinaryOp::Multiply, left, right) if ranges.range(right).point().is_some() => {
            (left, ranges.range(right))
        }
        ExprKind::Binary(BinaryOp::Multiply, left, right) => (right, ranges.range(left)),
        ExprKind::Binary(BinaryOp::ShiftLeft, left, right) => {
            let power = 1 << (right.as_constant()? % u64::from(left.ty.bits()));
            (left, ranges.range(&Expr::constant(ScalarType::U64, power)))
        }
        _ => return None,
    };
    factor.point()?;
    let scaled = part(ranges, scaled);
    Some(scale(ranges, &scaled, &factor))
}

/// `value` times a factor whose range is one point.
fn scale(ranges: &mut Ranges<'_>, value: &Linear, factor: &Range) -> Linear {
    let strides = value.strides.iter().map(|&stride| ranges.terms.multiply(stride, factor.low)).collect();
    let parts = value.parts.iter().map(|(&key, part)| (ranges.terms.multiply(key, factor.low), part.clone()));
    let parts: BTreeMap<_, _> = parts.collect();
    let rest = ranges.ring(BinaryOp::Multiply, &value.rest, factor);
    if parts.len() == value.parts.len() {
        Linear { strides, rest, parts }
    } else {
        Linear::new(ranges, strides, rest)
    }
}

/// The areas in which one iteration may round twice into one element. Were its terms gathered apart and added at the
/// end, that element would have other bits even where no two iterations meet.
pub(crate) fn ordered_areas(iteration: &Function) -> BTreeSet<Area> {
    fn count(block: &[Statement], times: u32, counts: &mut BTreeMap<Area, u32>) {
        for statement in block {
            if let Statement::Update(place, op, value)
            | Statement::Atomic { place, op: AtomicOp::Update(op, value), .. } = statement
                && let (Memory::Area(area), ReduceOp::Add | ReduceOp::Mul) = (place.memory, op)
                && value.ty.is_float()
            {
                *counts.entry(area).or_default() += times;
            }
            let repeats =
                matches!(statement, Statement::For { .. } | Statement::Loop { .. } | Statement::Parallel(_));
            statement.blocks().for_each(|inner| count(inner, if repeats { 2 } else { times }, counts));
        }
    }
    let mut counts = BTreeMap::new();
    count(&iteration.body, 1, &mut counts);
    counts.into_iter().filter(|&(_, count)| count > 1).map(|(area, _)| area).collect()
}

/// Turns an `Update` into an atomic one, or into a load and a store.
pub(crate) fn expand_update(statement: &mut Statement, atomic: bool) {
    if let Statement::Update(place, op, value) = statement {
        *statement = if atomic {
            Statement::Atomic { place: place.clone(), op: AtomicOp::Update(*op, value.clone()), result: None }
        } else {
            statement.clone().into_plain()
        };
    }
}

/// Makes every access to a shared area atomic, and every other `Update` plain.
pub(crate) fn make_accesses_atomic(function: &mut Function, shared: &BTreeSet<Area>) {
    let is_shared = |place: &Place| matches!(place.memory, Memory::Area(area) if shared.contains(&area));
    for_each_statement_mut(&mut function.body, &mut |statement| match statement {
        Statement::Update(place, ..) => {
            let atomic = is_shared(place);
            expand_update(statement, atomic);
        }
        Statement::Store(place, value) if is_shared(place) => {
            *statement =
                Statement::Atomic { place: place.clone(), op: AtomicOp::Store(value.clone()), result: None };
        }
        Statement::Assign(variable, Expr { kind: ExprKind::Load(place), .. }) if is_shared(place) => {
            *statement =
                Statement::Atomic { place: place.clone(), op: AtomicOp::Load, result: Some(*variable) };
        }
        _ => {}
    });
}
