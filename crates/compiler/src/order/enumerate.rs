//! Shows that lanes keep apart by working out each lane's indices, where those follow from constants alone.

use super::accesses::{Access, Accesses, Iterations};
use crate::ir::{Expr, ExprKind, Function, Memory, Statement, Storage, VariableId, for_each_statement};
use crate::ir::{evaluate_binary, evaluate_cast, evaluate_unary};
use crate::optimize::Scoping;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// The most operations that are evaluated for one memory in one lanes loop.
const MOST_STEPS: u32 = 400_000;

struct Evaluator<'a> {
    function: &'a Function,
    definitions: FxHashMap<VariableId, &'a Expr>,
    /// The values of the counters whose bounds are constants.
    ranges: FxHashMap<VariableId, Range<i128>>,
    values: FxHashMap<VariableId, i128>,
    steps: u32,
}

pub(super) fn are_apart(
    function: &Function,
    accesses: &Accesses,
    lanes: &Iterations,
    memory: Memory,
) -> bool {
    let (definitions, ranges, values) = Default::default();
    let mut evaluator = Evaluator { function, definitions, ranges, values, steps: MOST_STEPS };
    let scoping = Scoping::of(function);
    for_each_statement(&function.body, &mut |statement| match statement {
        Statement::Assign(variable, value) if scoping.is_temporary(*variable) => {
            evaluator.definitions.insert(*variable, value);
        }
        Statement::For { counter, start, end, .. } => {
            evaluator
                .ranges
                .extend(start.as_number().zip(end.as_number()).map(|(start, end)| (*counter, start..end)));
        }
        _ => {}
    });
    evaluator
        .ranges
        .extend(lanes.axes.iter().filter_map(|axis| Some((axis.counter, 0..axis.count.as_number()?))));
    evaluator.compare(&accesses.to(lanes, memory).collect::<Vec<_>>(), lanes).is_some()
}

impl Evaluator<'_> {
    /// `None` if two lanes meet, or may.
    fn compare(&mut self, accesses: &[&Access], lanes: &Iterations) -> Option<()> {
        let mut surveyed = Vec::new();
        for &access in accesses {
            (access.ty.bytes() == accesses[0].ty.bytes()).then_some(())?;
            let mut counters: BTreeSet<_> = lanes.axes.iter().map(|axis| axis.counter).collect();
            access.place.indices.iter().try_for_each(|index| self.find_counters(index, &mut counters))?;
            let mut branches = access.branches.clone();
            branches.retain(|(condition, _)| self.find_counters(condition, &mut counters).is_some());
            surveyed.push((access, counters, branches));
        }
        // The counters of the loops around the lanes have one value for all of them.
        let outer: BTreeSet<_> =
            surveyed.iter().flat_map(|(_, counters, _)| counters - &lanes.varying).collect();
        self.for_each_value(&Vec::from_iter(outer.iter().copied()), &mut |this| {
            let mut touched = FxHashMap::<Vec<u64>, Vec<(Vec<i128>, &Access)>>::default();
            surveyed.iter().try_for_each(|(access, counters, branches)| {
                this.for_each_value(&Vec::from_iter(counters - &outer), &mut |this| {
                    for (condition, value) in branches {
                        if this.evaluate(condition)? != u64::from(*value) {
                            return Some(());
                        }
                    }
                    let element = access.place.indices.iter().map(|index| this.evaluate(index));
                    let earlier = touched.entry(element.collect::<Option<_>>()?).or_default();
                    let lane: Vec<_> = lanes.axes.iter().map(|axis| this.values[&axis.counter]).collect();
                    if earlier.iter().any(|(other, made)| *other != lane && made.conflicts_with(access)) {
                        return None;
                    }
                    // Of two lanes, at least one is not the next to come.
                    let mut alike = earlier
                        .iter()
                        .filter(|(_, made)| (&made.effect, made.ty) == (&access.effect, access.ty));
                    if alike.next().is_none_or(|(other, _)| *other != lane) && alike.next().is_none() {
                        earlier.push((lane, access));
                    }
                    Some(())
                })
            })
        })
    }

    fn for_each_value(
        &mut self,
        counters: &[VariableId],
        visit: &mut dyn FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.steps = self.steps.checked_sub(1)?;
        let Some((counter, rest)) = counters.split_first() else { return visit(self) };
        self.ranges.get(counter)?.clone().try_for_each(|value| {
            self.values.insert(*counter, value);
            self.for_each_value(rest, visit)
        })
    }

    /// `None` if the value depends on anything but counters with constant bounds.
    fn find_counters(&mut self, expr: &Expr, counters: &mut BTreeSet<VariableId>) -> Option<()> {
        self.steps = self.steps.checked_sub(1)?;
        match &expr.kind {
            ExprKind::Variable(counter) if self.ranges.contains_key(counter) => _ = counters.insert(*counter),
            ExprKind::Variable(variable) => {
                return self.find_counters(self.definitions.get(variable)?, counters);
            }
            ExprKind::Load(place) => _ = self.table(place.memory)?,
            ExprKind::Constant(_)
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Select(_)
            | ExprKind::Cast(_) => {}
            _ => return None,
        }
        let mut found = Some(());
        expr.for_each_operand(|operand| found = found.and_then(|()| self.find_counters(operand, counters)));
        found
    }

    fn table(&self, memory: Memory) -> Option<(&[u32], &[u64])> {
        let Memory::Array(array) = memory else { return None };
        let Storage::Constant(table) = &self.function[array].storage else { return None };
        Some((&self.function[array].dimensions, table))
    }

    fn evaluate(&mut self, expr: &Expr) -> Option<u64> {
        self.steps = self.steps.checked_sub(1)?;
        match &expr.kind {
            ExprKind::Constant(bits) => Some(*bits),
            ExprKind::Variable(variable) => match self.definitions.get(variable) {
                Some(value) => self.evaluate(value),
                None => Some(expr.ty.wrap(*self.values.get(variable)?)),
            },
            ExprKind::Unary(op, operand) => Some(evaluate_unary(*op, operand.ty, self.evaluate(operand)?)),
            ExprKind::Binary(op, left, right) => {
                evaluate_binary(*op, left.ty, self.evaluate(left)?, self.evaluate(right)?)
            }
            ExprKind::Cast(operand) => Some(evaluate_cast(operand.ty, expr.ty, self.evaluate(operand)?)),
            ExprKind::Select(operands) => {
                let chosen = if self.evaluate(&operands[0])? != 0 { 1 } else { 2 };
                self.evaluate(&operands[chosen])
            }
            ExprKind::Load(place) => {
                let indices: Vec<_> =
                    place.indices.iter().map(|index| self.evaluate(index)).collect::<Option<_>>()?;
                let (lengths, table) = self.table(place.memory)?;
                let offset = indices.into_iter().zip(lengths).try_fold(0, |outer, (index, &length)| {
                    (index < length.into()).then(|| outer * u64::from(length) + index)
                })?;
                Some(table[offset as usize])
            }
            _ => None,
        }
    }
}
