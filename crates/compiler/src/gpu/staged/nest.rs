//! A loop's iteration in the shape that every staged form starts from: no checks, and inner loops of one level whose
//! lengths all iterations share.

use super::super::protocol::WORD;
use super::Reason;
use super::axes::{as_term, from_inputs};
use super::settle::{Settled, has_plain_loops, is_loop, keep_within};
use super::widen::widen;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Function, ParallelLoop, Statement, VariableId};
use crate::ir::{for_each_statement, for_each_statement_mut, written_memories};
use crate::optimize::accesses::{Accesses, Direction, Strides};
use crate::optimize::variables::{assigned, find_carried, only_place, read};
use crate::optimize::{Assumptions, Ranges, Scoping, TermId, shared_areas};
use kernel_abi::gpu::{Columns, MAX_ITERATIONS};
use kernel_abi::guard::Term;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// What an operation counts as that takes a device many instructions.
const LONG_OPERATION: u32 = 8;

/// A count, for the device as a `u32` and for the host.
#[derive(Clone)]
pub(super) struct Extent {
    pub value: Expr,
    pub term: TermId,
}

/// An inner loop, and what stands between it and the one before. Neither holds the assignments of derived values.
pub(super) struct Inner {
    pub before: Block,
    pub body: Block,
    /// At least 1. Its value may read derived ones.
    pub steps: Extent,
    /// The operations of a step, apart from its indices and loads.
    pub operations: u32,
}

/// What an iteration does before and after the loop whose steps are its columns.
#[derive(Default)]
pub(super) struct Fold {
    pub before: Block,
    pub after: Block,
}

pub(super) struct Nest {
    /// The loop with an empty body.
    pub declarations: ParallelLoop,
    pub accesses: Accesses,
    /// What every form's guard ensures.
    pub terms: Assumptions,
    /// The planes, rows and columns.
    pub extents: [Extent; 3],
    pub iterations: TermId,
    /// As in [`kernel_abi::gpu::Tiling::Tiles`]. A loop that is one row has no row axis.
    pub row_axis: Option<u32>,
    pub columns: Columns,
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
    /// With the axes that a settled loop has.
    pub fn plain(Settled { body, terms, columns }: Settled) -> Result<Self, Reason> {
        has_plain_loops(&body.function.body, 1).then_some(()).ok_or("its nested loops are no contraction")?;
        Self::new(body, terms, columns, None)
    }

    /// With the steps of its loops over stored elements as columns.
    pub fn widened(Settled { body, terms, columns }: &Settled) -> Option<Self> {
        (*columns == Columns::Axis).then_some(())?;
        let body = widen(body).filter(|body| has_plain_loops(&body.function.body, 1))?;
        let columns = Columns::Inner(as_term(&body.axes.last()?.count)?);
        Self::new(body, terms.clone(), columns, None).ok()
    }

    /// With the steps of its one outer loop as columns, which must be finished in order.
    pub fn folded(Settled { body, terms, columns }: &Settled) -> Option<Self> {
        let block = &body.function.body;
        let at = block.iter().position(is_loop).filter(|&at| !block[at + 1..].iter().any(is_loop))?;
        (*columns == Columns::Axis && !has_plain_loops(block, 1)).then_some(())?;
        // A claim is a band of whole rows.
        Self::new(body.clone(), terms.clone(), Columns::Inner(Term::Constant(1)), Some(at)).ok()
    }

    /// `fold` is the statement whose steps are the columns, if one is.
    fn new(
        mut body: ParallelLoop,
        mut terms: Assumptions,
        columns: Columns,
        fold: Option<usize>,
    ) -> Result<Self, Reason> {
        const UNEVEN: Reason = "its arguments do not give the length of an inner loop";
        shared_areas(&mut body, &mut terms)
            .is_empty()
            .then_some(())
            .ok_or("two iterations may update one element")?;
        let (mut statements, mut lengths) = (0, Vec::new());
        Ranges::walk(&mut body, &mut terms, |ranges, statement| {
            statements += 1;
            if let Statement::For { start, end, .. } = statement {
                let (start, end) = (ranges.range(start), ranges.range(end));
                let length = ranges.ring(BinaryOp::Subtract, &end, &start);
                lengths.push(length.point());
                ranges.terms.adopt(length.needs);
            }
        });
        let mut lengths: Vec<_> = lengths.into_iter().collect::<Option<_>>().ok_or(UNEVEN)?;
        let (mut outer, mut inside) = (None, None);
        if let Some(at) = fold
            && let Statement::For { counter, start, end, body: steps, .. } = body.function.body.remove(at)
        {
            let value =
                from_inputs(&body.function.body, &end).filter(|_| start == Expr::word(0)).ok_or(UNEVEN)?;
            (outer, inside) =
                (Some((counter, Extent { value, term: lengths.remove(0) })), Some(at..at + steps.len()));
            body.function.body.splice(at..at, steps);
        }
        let coordinates =
            ["plane", "row", "column", "step"].map(|name| body.function.add_variable(name, WORD));
        let accesses = Accesses::new(coordinates, written_memories(&body.function.body));
        let one = Extent { value: Expr::word(1), term: terms.constant(1) };
        let mut nest = Self {
            declarations: body,
            accesses,
            terms,
            iterations: one.term,
            extents: [one.clone(), one.clone(), one],
            row_axis: None,
            columns,
            fold: inside.is_some().then(Fold::default),
            loops: Vec::new(),
            last: Block::new(),
            within_step: FxHashSet::default(),
            statements,
        };
        nest.place_axes(outer);
        nest.cut(lengths, inside).ok_or(UNEVEN)?;
        Ok(nest)
    }

    pub fn function(&self) -> &Function {
        &self.declarations.function
    }

    pub fn coordinate(&self, direction: Direction) -> Expr {
        self.function().read(self.accesses.coordinates[direction as usize])
    }

    /// Takes the body apart at its inner loops, which have these lengths.
    fn cut(&mut self, lengths: Vec<TermId>, inside: Option<Range<usize>>) -> Option<()> {
        let scoping = Scoping::of(self.function());
        let mut lengths = lengths.into_iter();
        for (at, statement) in std::mem::take(&mut self.declarations.function.body).into_iter().enumerate() {
            let Statement::For { counter, start, end, mut body, .. } = statement else {
                if !self.derive(&statement, &scoping) {
                    match self.fold.as_mut().zip(inside.as_ref()) {
                        Some((fold, inside)) if at < inside.start => fold.before.push(statement),
                        Some((fold, inside)) if at >= inside.end => fold.after.push(statement),
                        _ => self.last.push(statement),
                    }
                }
                continue;
            };
            let (ty, step) = (start.ty, self.coordinate(Direction::Step).cast(start.ty));
            let (value, place) = match start.as_constant() {
                Some(0) => (end, step),
                _ => (end - start.clone(), start + step),
            };
            let is_fixed = self.accesses.strides(&value) == Some(Strides::FIXED);
            (is_fixed && ty.bits() >= WORD.bits() && self.accesses.define(counter, &place)).then_some(())?;
            let mut operations = 0;
            body.retain(|statement| {
                let is_derived = self.derive(statement, &scoping);
                operations += self.operations(statement);
                !is_derived
            });
            let steps = Extent { value: value.cast(WORD), term: lengths.next()? };
            keep_within(&mut self.terms, steps.term, 1, MAX_ITERATIONS);
            let mut inner = Inner { before: std::mem::take(&mut self.last), body, steps, operations };
            self.last = self.keep_in_registers(&mut inner);
            self.loops.push(inner);
        }
        let mut carried = FxHashSet::default();
        self.blocks().for_each(|block| find_carried(block, &mut FxHashSet::default(), &mut carried));
        for inner in &self.loops {
            self.within_step.extend(assigned(&inner.body).difference(&carried));
        }
        Some(())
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
