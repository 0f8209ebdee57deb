//! Contractions whose results each iteration folds in order, as it does to find its nearest centre.
//!
//! A workgroup takes a band of iterations through one tile of columns after another. After each, the accumulators pass
//! through workgroup memory to the lane that owns their row, which runs the rest of those columns in turn.

use super::super::protocol::{BARRIER, divide_up, local_index};
use super::copies::{Copies, Instance};
use super::grid::{Side, Tile};
use super::nest::{Fold, Nest};
use super::{Stage, plus};
use crate::ir::{Builder, Expr, Statement, VariableId, any_statement};
use crate::optimize::accesses::Direction;
use crate::optimize::variables::{accessed, assigned, find_carried, read};
use crate::target::{ContractionShape, Staging};
use rustc_hash::FxHashSet;

pub(super) struct Folding<'a> {
    nest: &'a Nest,
    fold: &'a Fold,
    shape: &'a ContractionShape,
    /// What the owners take from the inner loops.
    handed: Vec<VariableId>,
}

impl<'a> Folding<'a> {
    /// `None` unless the inner loops need nothing of an earlier column, and have no effects.
    pub fn of(
        nest: &'a Nest,
        fold: &'a Fold,
        shape: &'a ContractionShape,
        staging: &Staging,
    ) -> Option<Self> {
        let (mut set, mut taken, mut changed) =
            (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
        for inner in &nest.loops {
            find_carried(&inner.before, &mut set, &mut taken);
            find_carried(&inner.body, &mut set.clone(), &mut taken);
            for block in [&inner.before, &inner.body] {
                let reduces = any_statement(block, |statement| matches!(statement, Statement::Reduce(..)));
                (!reduces && accessed(block).is_disjoint(&nest.accesses.written)).then_some(())?;
                changed.extend(assigned(block));
            }
        }
        let mut handed = [read(&nest.last), read(&fold.after)].concat();
        handed.retain(|variable| changed.contains(variable));
        handed.sort_unstable();
        handed.dedup();
        let [rows, columns] = shape.tile.size();
        let is_apart = taken.iter().all(|&variable| nest.accesses.get(variable).is_some());
        let fits = rows <= shape.tile.group_size() && 4 * rows * columns <= staging.bytes;
        (is_apart && fits && handed.iter().all(|variable| set.contains(variable))).then_some(Self {
            nest,
            fold,
            shape,
            handed,
        })
    }

    /// `accumulate` writes the inner loops of one tile, and gives the iterations of the invocation at `lane`.
    pub fn write(
        &self,
        code: &mut Builder<'_>,
        mut tile: Tile,
        lane: &[Expr; 2],
        accumulate: impl FnOnce(&mut Copies<'_>, &mut Builder<'_>, Tile) -> Vec<Instance>,
    ) {
        let (nest, shape, [rows, columns]) = (self.nest, &self.shape.tile, self.shape.tile.size());
        // The padding puts the owners' lines in different banks.
        let line = columns + 1;
        let stage =
            |&variable: &VariableId| (variable, Stage::new(code, code.function[variable].ty, rows * line));
        let stages: Vec<_> = self.handed.iter().map(stage).collect();
        let (row, is_real) = tile.sides[0].spots(code, local_index(), 1, 1).remove(0);
        let owned = Instance { point: tile.plane.with(Direction::Row, row), is_real: Expr::boolean(true) };
        let is_owner = code.value("", local_index().less(Expr::word(rows)) & is_real);
        let owner = &mut Copies::single(nest);
        let own = |owner: &mut Copies<'_>, code: &mut Builder<'_>, block: &[Statement]| {
            owner.when(code, is_owner.clone(), |owner, code| {
                owner.weave(code, block, std::slice::from_ref(&owned))
            })
        };

        own(owner, code, &self.fold.before);
        code.count(Expr::word(0), divide_up(nest.extents[2].value.clone(), columns), |code, round| {
            let side = Side::new(code, nest, shape, self.shape.shortest_side, 1, round);
            tile.sides[1] = side.clone();
            let copies = &mut Copies::new(nest);
            let instances = accumulate(copies, code, tile);
            let start = code.value("", lane[0].clone() * Expr::word(line) + lane[1].clone());
            for &(variable, stage) in &stages {
                for (index, instance) in (0..).zip(&instances) {
                    let offset = index / shape.each[1] * shape.lanes[0] * line
                        + index % shape.each[1] * shape.lanes[1];
                    let value = copies.get(code, variable, instance.point);
                    code.push(stage.store(plus(&start, offset), value));
                }
            }
            code.push(BARRIER);
            owner.when(code, is_owner.clone(), |owner, code| {
                owner.count(code, side.own(columns), |owner, code, column| {
                    let (position, _) = side.spots(code, column.clone(), 1, 1).remove(0);
                    let point = owned.point.with(Direction::Column, position);
                    for &(variable, stage) in &stages {
                        owner.set(
                            code,
                            variable,
                            point,
                            stage.load(local_index() * Expr::word(line) + column.clone()),
                        );
                    }
                    owner.weave(code, &nest.last, &[Instance { point, ..owned.clone() }]);
                })
            });
        });
        own(owner, code, &self.fold.after);
    }
}
