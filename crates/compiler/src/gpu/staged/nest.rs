//! A loop's iteration in the shape that every staged form starts from: inner loops of one level whose
//! lengths follow from the iteration's place.

use super::super::protocol::WORD;
use super::axes::Layout;
use super::lengths::{Length, keep_all_pairs_in_bounds, keep_steps_apart, measure};
use super::settle::{Settled, has_check, has_plain_loops, is_loop, keep_within};
use super::vector::{Moment, Vector};
use super::{NO_CONTRACTION, Reason};
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Function, Memory, ParallelLoop, Statement, VariableId};
use crate::ir::{for_each_statement, for_each_statement_mut, written_memories};
use crate::optimize::accesses::{Accesses, Direction, Strides};
use crate::optimize::variables::{assigned, find_carried, only_place, read};
use crate::optimize::{Assumptions, Scoping, TermId, shared_areas};
use kernel_abi::gpu::MAX_ITERATIONS;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// What an operation counts as that takes a device many instructions.
const LONG_OPERATION: u32 = 8;
const UNEVEN: Reason = "the length of an inner loop does not follow from the iteration's place";
const NO_VECTOR: Reason = "its inner loops store to something other than one vector, element by element";

/// A count, for the device as a `u32` and for the host.
#[derive(Clone)]
pub(crate) struct Extent {
    pub value: Expr,
    pub term: TermId,
}

/// An inner loop, and what stands between it and the one before. Neither holds the assignments of derived values.
pub(crate) struct Inner {
    pub before: Block,
    pub body: Block,
    /// Its value may read derived ones. Its term is at least 1, and is the middle iteration's if they differ.
    pub steps: Extent,
    /// Whether iterations differ in it. Some may then have no step.
    pub is_ragged: bool,
    /// The operations of a step, apart from its indices and loads.
    pub operations: u32,
    /// Memories of which each step has an element to itself.
    pub apart: Vec<Memory>,
}

/// What an iteration does before and after the loop whose steps are its columns.
pub(crate) struct Fold {
    pub before: Block,
    pub after: Block,
    /// The start and end of that loop, as derived values. Every access is in bounds for any row's columns.
    pub bounds: [Expr; 2],
    /// The greatest end of any row.
    pub furthest: TermId,
    pub vector: Vector,
}

pub(crate) struct Nest {
    /// The loop with an empty body.
    pub declarations: ParallelLoop,
    pub accesses: Accesses,
    /// What every form's guard ensures.
    pub terms: Assumptions,
    /// The planes, rows and columns. A fold's columns are those of its middle row.
    pub extents: [Extent; 3],
    pub iterations: TermId,
    /// Which axis the rows are. A loop that is one row has none.
    pub row_axis: Option<u32>,
    pub layout: Layout,
    /// Whether each of the source's iterations is one column of one axis.
    pub is_plain: bool,
    /// Whether what follows the inner loops has a check.
    pub may_fault: bool,
    /// As in [`Settled`].
    pub is_split: bool,
    pub run: Option<TermId>,
    pub fold: Option<Fold>,
    pub loops: Vec<Inner>,
    /// What follows the last inner loop.
    pub last: Block,
    /// The variables that carry nothing from one step to the next or out of their loop.
    pub within_step: FxHashSet<VariableId>,
    /// The size of the iteration.
    pub statements: u32,
}

impl Nest {
    /// With the axes that a settled loop has, of which the last `merged` make its columns.
    pub fn plain(settled: &Settled, merged: usize) -> Result<Self, Reason> {
        has_plain_loops(&settled.body.function.body, 1).then_some(()).ok_or(NO_CONTRACTION)?;
        Self::new(settled.clone(), merged, None)
    }

    /// With the steps of its one outer loop as columns, which must be finished in order. `None` if it has no such loop.
    pub fn folded(settled: &Settled) -> Option<Result<Self, Reason>> {
        let block = &settled.body.function.body;
        has_plain_loops(block, 2).then_some(())?;
        let is_outer = |statement: &Statement| {
            is_loop(statement) && !has_plain_loops(std::slice::from_ref(statement), 1)
        };
        let at = block.iter().position(is_outer).filter(|&at| !block[at + 1..].iter().any(is_outer))?;
        Some(Self::new(settled.clone(), 0, Some(at)))
    }

    /// `fold` is the statement whose steps are the columns, if one is. Then no axes are `merged` into them.
    fn new(settled: Settled, merged: usize, fold: Option<usize>) -> Result<Self, Reason> {
        let Settled { mut body, mut terms, own_axes, is_split, run } = settled;
        shared_areas(&mut body, &mut terms)
            .is_empty()
            .then_some(())
            .ok_or("two iterations may update one element")?;
        let (mut statements, lengths) = (0, measure(&mut body, &mut terms));
        let apart = keep_steps_apart(&mut body, &mut terms, &lengths);
        for_each_statement(&body.function.body, &mut |_| statements += 1);
        let (mut outer, mut around, mut inside) = (None, None, 0..usize::MAX);
        if let Some(at) = fold
            && let Statement::For { counter, start, end, body: steps, .. } = body.function.body[at].clone()
        {
            let length = lengths[&counter];
            (start.ty == WORD).then_some(()).ok_or(UNEVEN)?;
            keep_within(&mut terms, length.furthest, 0, MAX_ITERATIONS);
            if length.is_ragged {
                keep_all_pairs_in_bounds(&mut body, &mut terms).ok_or(UNEVEN)?;
            }
            // The device takes the columns from the fold's bounds.
            outer = Some((counter, Extent { value: Expr::word(1), term: length.term }));
            let (before, after, vector) = Default::default();
            (around, inside) = (
                Some(Fold { before, after, bounds: [start, end], furthest: length.furthest, vector }),
                at..at + steps.len(),
            );
            body.function.body.splice(at..=at, steps);
        }
        let coordinates =
            ["plane", "row", "column", "step"].map(|name| body.function.add_variable(name, WORD));
        let accesses = Accesses::new(coordinates, written_memories(&body.function.body));
        let one = Extent { value: Expr::word(1), term: terms.constant(1) };
        let layout = Layout::of(&body.axes, [own_axes, merged], &mut terms);
        let mut nest = Self {
            declarations: body,
            accesses,
            terms,
            iterations: one.term,
            extents: [one.clone(), one.clone(), one],
            row_axis: None,
            layout,
            is_plain: own_axes == 0 && merged == 1,
            may_fault: false,
            is_split,
            run,
            fold: None,
            loops: Vec::new(),
            last: Block::new(),
            within_step: FxHashSet::default(),
            statements,
        };
        nest.place_axes(merged, outer);
        nest.cut((&lengths, &apart), around, inside)?;
        let is_local = |memory: Memory| matches!(memory, Memory::Array(_));
        let has_array = nest.blocks().any(|block| written_memories(block).into_iter().any(is_local));
        (!has_array).then_some(nest).ok_or("it has a local array")
    }

    /// Whether all iterations' inner loops have the same lengths.
    pub fn is_even(&self) -> bool {
        self.loops.iter().all(|inner| !inner.is_ragged)
    }

    pub fn function(&self) -> &Function {
        &self.declarations.function
    }

    pub fn coordinate(&self, direction: Direction) -> Expr {
        self.function().read(self.accesses.coordinates[direction as usize])
    }

    /// Takes the body apart at its inner loops. The statements `inside` are those of a `fold`'s column.
    fn cut(
        &mut self,
        (lengths, apart): (&FxHashMap<VariableId, Length>, &FxHashSet<(VariableId, Memory)>),
        mut fold: Option<Fold>,
        inside: Range<usize>,
    ) -> Result<(), Reason> {
        let scoping = Scoping::of(self.function());
        for (at, statement) in std::mem::take(&mut self.declarations.function.body).into_iter().enumerate() {
            let moment = match at {
                _ if at < inside.start => Moment::BeforeColumns,
                _ if at < inside.end => Moment::InEachColumn,
                _ => Moment::AfterColumns,
            };
            let rest = match (statement, fold.as_mut().map(|fold| &mut fold.vector)) {
                (statement @ Statement::For { counter, .. }, vector) => {
                    let mut inner = self.inner(statement, lengths, &scoping).ok_or(UNEVEN)?;
                    inner.apart.extend(apart.iter().filter(|own| own.0 == counter).map(|own| own.1));
                    let stores = !written_memories(&inner.body).is_empty();
                    match vector {
                        Some(vector) if stores => vector.add_loop(self, moment, inner).ok_or(NO_VECTOR)?,
                        Some(vector) if moment != Moment::InEachColumn || vector.is_updated() => {
                            return Err("it has other loops beside the nested ones");
                        }
                        _ => {
                            inner.before = std::mem::take(&mut self.last);
                            let after = self.keep_in_registers(&mut inner);
                            self.loops.push(inner);
                            after
                        }
                    }
                }
                (Statement::Fill(array, value), Some(vector)) if moment == Moment::BeforeColumns => {
                    vector.add_fill(self, array, value)
                }
                (statement, _) if has_check(std::slice::from_ref(&statement)) => {
                    self.may_fault = true;
                    vec![statement]
                }
                // What follows a check must stay behind it.
                (statement, _) if !self.may_fault && self.derive(&statement, &scoping) => continue,
                (statement, _) => vec![statement],
            };
            match (&mut fold, moment) {
                (Some(fold), Moment::BeforeColumns) => fold.before.extend(rest),
                (Some(fold), Moment::AfterColumns) => fold.after.extend(rest),
                _ => self.last.extend(rest),
            }
        }
        if let Some(mut fold) = fold {
            fold.bounds
                .iter()
                .all(|bound| self.accesses.strides(bound).is_some())
                .then_some(())
                .ok_or(UNEVEN)?;
            let other: Block = self.blocks().chain([&fold.before, &fold.after]).flatten().cloned().collect();
            fold.vector.keep_in_registers(self, &other).ok_or(NO_VECTOR)?;
            self.fold = Some(fold);
        }
        let mut carried = FxHashSet::default();
        self.blocks().for_each(|block| find_carried(block, &mut FxHashSet::default(), &mut carried));
        for inner in &self.loops {
            self.within_step.extend(assigned(&inner.body).difference(&carried));
        }
        Ok(())
    }

    /// A `For`, whose counter becomes a derived value.
    fn inner(
        &mut self,
        statement: Statement,
        lengths: &FxHashMap<VariableId, Length>,
        scoping: &Scoping,
    ) -> Option<Inner> {
        let Statement::For { counter, start, end, mut body, .. } = statement else { return None };
        let (ty, step, length) =
            (start.ty, self.coordinate(Direction::Step).cast(start.ty), lengths[&counter]);
        let (value, place) = match start.as_constant() {
            Some(0) if !ty.is_signed() => (end, step),
            _ => (end.binary(BinaryOp::Max, start.clone()) - start.clone(), start + step),
        };
        let is_ragged = self.accesses.strides(&value)? != Strides::FIXED || length.is_ragged;
        (ty.bits() >= WORD.bits() && self.accesses.define(counter, &place)).then_some(())?;
        let mut operations = 0;
        body.retain(|statement| {
            let is_derived = self.derive(statement, scoping);
            operations += self.operations(statement);
            !is_derived
        });
        keep_within(&mut self.terms, length.term, 1, MAX_ITERATIONS);
        let steps = Extent { value: value.cast(WORD), term: length.term };
        Some(Inner { before: Block::new(), body, steps, is_ragged, operations, apart: Vec::new() })
    }

    fn derive(&mut self, statement: &Statement, scoping: &Scoping) -> bool {
        matches!(statement, Statement::Assign(variable, value)
            if scoping.is_temporary(*variable) && self.accesses.define(*variable, value))
    }

    fn operations(&self, statement: &Statement) -> u32 {
        let mut operations = 0;
        for_each_statement(std::slice::from_ref(statement), &mut |statement| {
            if let Statement::Assign(variable, value) = statement
                && self.accesses.get(*variable).is_none_or(|derived| derived.loads)
            {
                operations += match value.kind {
                    ExprKind::Math(function, _) if !function.is_exact() => LONG_OPERATION,
                    _ if value.is_f32_quotient_or_root() => LONG_OPERATION,
                    ExprKind::Load(_) | ExprKind::Variable(_) => 0,
                    _ => 1,
                };
            }
        });
        operations
    }

    /// Gives a variable to each element that a loop accumulates into, as in `c[i] += ..`. Returns the stores that follow it.
    fn keep_in_registers(&mut self, inner: &mut Inner) -> Block {
        let stores = inner.body.iter().filter(|statement| matches!(statement, Statement::Store(..)));
        let places: Vec<_> =
            stores.filter_map(|store| store.access().map(|(place, ty)| (place.clone(), ty))).collect();
        let mut after = Block::new();
        for (place, ty) in places {
            let is_still =
                self.accesses.strides(&place.indices[0]).is_some_and(|index| !index.moves(Direction::Step));
            if !is_still || only_place(&inner.body, place.memory) != Some((&place, ty)) {
                continue;
            }
            let kept = self.declarations.function.add_variable("kept", ty);
            let value = self.function().read(kept);
            for_each_statement_mut(&mut inner.body, &mut |statement| match statement {
                Statement::Store(at, stored) if *at == place => {
                    *statement = Statement::Assign(kept, stored.take())
                }
                Statement::Assign(_, load) if matches!(&load.kind, ExprKind::Load(at) if *at == place) => {
                    *load = value.clone()
                }
                _ => {}
            });
            inner.before.push(Statement::Assign(kept, Expr::load(ty, place.clone())));
            after.push(Statement::Store(place, value));
        }
        after
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let around = self.fold.iter().flat_map(|fold| [&fold.before, &fold.after]);
        self.loops.iter().flat_map(|inner| [&inner.before, &inner.body]).chain([&self.last]).chain(around)
    }

    /// The derived loads that a block needs, as [`Accesses::loads`] gives them.
    pub fn loads(&self, block: &[Statement]) -> Vec<(VariableId, Strides)> {
        self.accesses.loads(read(block))
    }
}
