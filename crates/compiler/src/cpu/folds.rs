//! The part of a tiled loop in which each row takes its columns in order, as it does to find its nearest centre.

use super::blocks::{Span, array, element, origin};
use crate::gpu::staged::{Copies, Fold, Instance, Nest, Point, Position};
use crate::ir::{ArrayId, BinaryOp, Builder, Expr, Place, Statement, VariableId};
use crate::optimize::Assumptions;
use crate::optimize::accesses::Direction;
use crate::optimize::variables::{accessed, assigned, find_carried};
use crate::target::host::TILES;
use rustc_hash::FxHashSet;

/// The middle row owns about one column in so many, or more.
const MOST_WASTE: i128 = 3;

/// Whether a column's inner loop needs nothing of an earlier column or of the code around them, and has no effects.
pub(super) fn are_columns_apart(nest: &Nest, fold: &Fold) -> bool {
    let (inner, mut set, mut taken) = (&nest.loops[0], FxHashSet::default(), FxHashSet::default());
    find_carried(&inner.before, &mut set, &mut taken);
    find_carried(&inner.body, &mut set.clone(), &mut taken);
    let (mut later, mut after) = (FxHashSet::default(), FxHashSet::default());
    find_carried(&nest.last, &mut FxHashSet::default(), &mut later);
    find_carried(&fold.after, &mut FxHashSet::default(), &mut after);
    let changed = &assigned(&inner.before) | &assigned(&inner.body);
    taken.iter().all(|&variable| nest.accesses.get(variable).is_some())
        && later.intersection(&changed).all(|variable| set.contains(variable))
        && after.is_disjoint(&changed)
        && [&inner.before, &inner.body]
            .iter()
            .all(|block| accessed(block).is_disjoint(&nest.accesses.written))
}

/// Has the guard ensure that a band's rows share enough of their columns, since every row is given all of those.
pub(super) fn limit_waste(nest: &Nest, fold: &Fold, terms: &mut Assumptions) {
    let shift = |bound| Some(nest.accesses.strides(bound)?.along(Direction::Row)?.unsigned_abs());
    let all = match fold.bounds.each_ref().map(shift) {
        [Some(start), Some(end)] => terms.constant(i128::from(start.max(end)) * i128::from(TILES.block[0])),
        _ => fold.furthest,
    };
    let waste = terms.constant(MOST_WASTE);
    let most = terms.multiply(nest.extents[2].term, waste);
    terms.require(all, most);
}

pub(super) struct Folding<'a> {
    nest: &'a Nest,
    fold: &'a Fold,
    /// What a row keeps from one block of columns to the next, each with its array.
    state: Vec<(VariableId, ArrayId)>,
}

impl<'a> Folding<'a> {
    pub fn new(code: &mut Builder<'_>, nest: &'a Nest, fold: &'a Fold) -> Self {
        let mut taken = FxHashSet::default();
        [&nest.last, &fold.after]
            .iter()
            .for_each(|block| find_carried(block, &mut FxHashSet::default(), &mut taken));
        let mut state = Vec::from_iter(&taken & &(&assigned(&fold.before) | &assigned(&nest.last)));
        state.sort_unstable();
        let state = state.into_iter().map(|own| (own, array(code, own, [1, TILES.block[0]]))).collect();
        Self { nest, fold, state }
    }

    /// Calls `write` for each row, with its state at hand.
    fn each_row(
        &self,
        code: &mut Builder<'_>,
        plane: Point,
        rows: &Span,
        write: impl FnOnce(&mut Copies<'_>, &mut Builder<'_>, Point, Expr),
    ) {
        rows.each(code, |code, row, down| {
            let (copies, point) = (&mut Copies::single(self.nest), plane.with(Direction::Row, row));
            let place = |array| -> Place { element(array, &origin(), [Expr::word(0), down.clone()]) };
            for &(own, array) in &self.state {
                copies.set(code, own, point, Expr::load(code.function[own].ty, place(array)));
            }
            write(copies, code, point, down.clone());
            for &(own, array) in &self.state {
                let value = copies.get(code, own, point);
                code.push(Statement::Store(place(array), value));
            }
        });
    }

    /// Runs a band. `write` is given the columns that any of its rows has.
    pub fn band(
        &self,
        code: &mut Builder<'_>,
        plane: Point,
        rows: &Span,
        write: impl FnOnce(&mut Builder<'_>, Span),
    ) {
        let real = |point| [Instance { point, is_real: Expr::boolean(true) }];
        let ends = [u32::MAX, 0].map(|value| code.variable("", Expr::word(value)));
        self.each_row(code, plane, rows, |copies, code, point, _| {
            copies.weave(code, &self.fold.before, &real(point));
            for ((end, op), bound) in
                ends.into_iter().zip([BinaryOp::Min, BinaryOp::Max]).zip(&self.fold.bounds)
            {
                let bound = copies.evaluate(code, bound, point);
                code.assign(end, code.function.read(end).binary(op, bound));
            }
        });
        let [start, end] = ends.map(|own| code.function.read(own));
        let count = code.value("", end.binary(BinaryOp::Max, start.clone()) - start.clone());
        write(code, Span([start, count]));
        self.each_row(code, plane, rows, |copies, code, point, _| {
            copies.weave(code, &self.fold.after, &real(point))
        });
    }

    /// Has each row of a block go through its own columns. `column` writes the code for a point, given its place in the block.
    pub fn own_columns(
        &self,
        code: &mut Builder<'_>,
        plane: Point,
        [rows, Span([first, count])]: &[Span; 2],
        column: impl FnOnce(&mut Copies<'_>, &mut Builder<'_>, Point, [Expr; 2]),
    ) {
        self.each_row(code, plane, rows, |copies, code, point, down| {
            let ends = self.fold.bounds.each_ref().map(|bound| {
                let bound = copies.evaluate(code, bound, point).binary(BinaryOp::Max, first.clone());
                code.value("", (bound - first.clone()).binary(BinaryOp::Min, count.clone()))
            });
            copies.count(code, ends, |copies, code, across| {
                let position = Position::new(code, first.clone() + across.clone());
                column(copies, code, point.with(Direction::Column, position), [down, across])
            });
        });
    }
}
