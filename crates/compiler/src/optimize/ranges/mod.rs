//! The least and greatest value of each integer in a flat loop body, as terms that the host can evaluate.
//!
//! Ranges come from types, loop bounds and branch conditions. They never come from checks, since a GPU goes on
//! for a few statements after a check has failed.

mod arithmetic;
mod assumptions;
mod conditions;

pub(crate) use assumptions::{Assumptions, Needs, TermId};

use super::jumps::diverges;
use super::scoping::Scoping;
use crate::ir::{Block, Expr, ParallelLoop, Statement, VariableId};
use rustc_hash::FxHashMap;

/// How deep one question may look, and at how many values.
const MOST_DEPTH: u32 = 24;
const MOST_STEPS: u32 = 160;

/// Where a value lies, provided that `needs` hold.
#[derive(Clone, Debug)]
pub(crate) struct Range {
    pub low: TermId,
    pub high: TermId,
    pub needs: Needs,
    /// Whether the operation that gave the value did not wrap.
    pub exact: bool,
}

impl Range {
    /// The value, if all iterations have the same one.
    pub fn point(&self) -> Option<TermId> {
        (self.low == self.high).then_some(self.low)
    }
}

/// What is known at one statement of a walk.
pub(crate) struct Ranges<'a> {
    pub terms: &'a mut Assumptions,
    definitions: FxHashMap<VariableId, Expr>,
    /// Ranges that hold in the enclosing blocks; later ones are tighter.
    facts: Vec<(VariableId, Range)>,
    /// The number of enclosing conditions that limit the counters in a way that no fact shows.
    obscured: u32,
    /// The values of the enclosing conditions, each with whether it is only a check's.
    conditions: Vec<(Expr, bool, bool)>,
    cache: FxHashMap<VariableId, Range>,
    depth: u32,
    steps: u32,
}

/// What to return to when a condition or loop ends.
struct Mark(usize, u32, usize);

impl<'a> Ranges<'a> {
    /// Calls `visit` on each statement before its blocks. It may replace the statement's own expressions by
    /// others of equal value.
    pub fn walk(
        body: &mut ParallelLoop,
        terms: &'a mut Assumptions,
        mut visit: impl FnMut(&mut Self, &mut Statement),
    ) {
        let (definitions, conditions, cache) = Default::default();
        let mut ranges = Self {
            terms,
            definitions,
            facts: Vec::new(),
            obscured: 0,
            conditions,
            cache,
            depth: 0,
            steps: 0,
        };
        for (variable, [low, high]) in ranges.terms.inputs.clone() {
            ranges.learn(variable, Range { low, high, needs: Needs::new(), exact: false });
        }
        for axis in &body.axes {
            ranges.count(axis.counter, &Expr::constant(axis.count.ty, 0), &axis.count);
        }
        let scoping = Scoping::of(&body.function);
        ranges.block(&mut body.function.body, &scoping, &mut visit);
    }

    /// The range of an integer or `bool` atom.
    pub fn range(&mut self, atom: &Expr) -> Range {
        if let Some(term) = self.terms.invariant(atom) {
            return Range { low: term, high: term, needs: Needs::new(), exact: true };
        }
        let Some(variable) = atom.as_variable() else { return self.whole(atom.ty) };
        if let Some(range) = self.cache.get(&variable) {
            return range.clone();
        }
        self.steps = if self.depth == 0 { 0 } else { self.steps + 1 };
        let fact =
            self.facts.iter().rev().find(|(about, _)| *about == variable).map(|(_, range)| range.clone());
        let range = match (fact, self.definition(atom)) {
            (Some(range), _) => range,
            (None, Some(operation)) if self.depth < MOST_DEPTH && self.steps < MOST_STEPS => {
                self.depth += 1;
                let range = self.operation(&operation);
                self.depth -= 1;
                range
            }
            _ => self.whole(atom.ty),
        };
        self.cache.insert(variable, range.clone());
        range
    }

    /// What it takes for an atom to lie in `limits`.
    pub fn lies_in(&mut self, atom: &Expr, limits: (i128, i128)) -> Option<Needs> {
        let range = self.range(atom);
        Some(self.confine(range, limits)?.needs)
    }

    /// The operation that gave an atom.
    pub fn definition(&self, atom: &Expr) -> Option<Expr> {
        self.definitions.get(&atom.as_variable()?).cloned()
    }

    fn block(
        &mut self,
        block: &mut Block,
        scoping: &Scoping,
        visit: &mut impl FnMut(&mut Self, &mut Statement),
    ) {
        let outer = self.mark();
        for statement in block {
            if let Statement::Assign(variable, operation) = statement
                && scoping.is_temporary(*variable)
                && operation.as_variable().is_none()
            {
                self.definitions.insert(*variable, operation.clone());
            }
            visit(self, statement);
            if let Statement::Check { condition, .. } = statement {
                self.conditions.push((condition.clone(), true, true));
            }
            let mark = self.mark();
            match statement {
                Statement::If { condition, then, otherwise } => {
                    for (side, value) in [(&mut *then, true), (&mut *otherwise, false)] {
                        if !side.is_empty() {
                            self.suppose(condition, value);
                            self.block(side, scoping, visit);
                            self.rewind(&mark);
                        }
                    }
                    if diverges(then) != diverges(otherwise) {
                        self.suppose(condition, diverges(otherwise));
                    }
                    continue;
                }
                Statement::For { counter, start, end, .. } => self.count(*counter, start, end),
                Statement::Parallel(lanes) => {
                    for axis in &lanes.axes {
                        self.count(axis.counter, &Expr::constant(axis.count.ty, 0), &axis.count);
                    }
                }
                _ => {}
            }
            statement.blocks_mut().for_each(|inner| self.block(inner, scoping, visit));
            self.rewind(&mark);
        }
        self.rewind(&outer);
    }

    fn count(&mut self, counter: VariableId, start: &Expr, end: &Expr) {
        let (start, end) = (self.range(start), self.range(end));
        let high = self.terms.offset(end.high, -1);
        self.learn(counter, Range { low: start.low, high, needs: &start.needs | &end.needs, exact: false });
    }

    fn learn(&mut self, variable: VariableId, range: Range) {
        self.facts.push((variable, range));
        self.cache.clear();
    }

    fn mark(&self) -> Mark {
        Mark(self.facts.len(), self.obscured, self.conditions.len())
    }

    fn rewind(&mut self, mark: &Mark) {
        if self.facts.len() > mark.0 {
            self.facts.truncate(mark.0);
            self.cache.clear();
        }
        self.obscured = mark.1;
        self.conditions.truncate(mark.2);
    }
}
