//! Contractions whose results each iteration folds in order, as it does to find its nearest centre or to attend to earlier
//! tokens.
//!
//! A workgroup takes a band of iterations through one tile of columns after another. After each, the accumulators pass
//! through workgroup memory to the lane that owns their row, which runs the rest of those columns in turn.

use super::super::protocol::{BARRIER, divide_up, local_index, minimum};
use super::copies::{Copies, Instance, Point};
use super::grid::{Side, Tile};
use super::nest::{Fold, Nest};
use super::plus;
use super::stage::Stage;
use super::vector::{Elements, Moment};
use crate::ir::{BinaryOp, Block, Builder, Expr, ExprKind, ReduceOp, Statement, VariableId, any_statement};
use crate::optimize::accesses::Direction;
use crate::optimize::variables::{accessed, assigned, find_carried, read};
use crate::target::{ContractionShape, Staging, VectorShape};
use rustc_hash::FxHashSet;
use std::slice::from_ref;

/// The columns that an owner takes at once, so that their long operations overlap.
const RUNS: &[u32] = &[4, 1];

pub(super) struct Folding<'a> {
    nest: &'a Nest,
    fold: &'a Fold,
    shape: &'a ContractionShape,
    vector: Option<&'a VectorShape>,
    /// What follows the inner loops and needs nothing else, and what is left to the owners.
    free: Block,
    serial: Block,
    /// What the owners take from the other lanes.
    handed: Vec<VariableId>,
}

impl<'a> Folding<'a> {
    /// `None` unless the inner loops need nothing of an earlier column, and have no effects.
    pub fn of(
        nest: &'a Nest,
        fold: &'a Fold,
        (shape, vector): (&'a ContractionShape, Option<&'a VectorShape>),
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
        let handed = |serial: &[Statement], changed: &FxHashSet<VariableId>| {
            let mut handed = [read(serial), read(&fold.after), fold.vector.column_inputs().to_vec()].concat();
            handed.retain(|variable| changed.contains(variable));
            handed.sort_unstable();
            handed.dedup();
            handed
        };
        let [rows, columns] = shape.tile.size();
        let is_apart = taken.iter().all(|&variable| nest.accesses.get(variable).is_some());
        let fits = rows <= shape.tile.group_size() && 4 * rows * columns <= staging.bytes;
        let mut fewest = handed(&nest.last, &changed);
        (is_apart && fits && fewest.iter().all(|variable| set.contains(variable))).then_some(())?;
        // All lanes go on for as long as that leaves no more to hand over.
        let mut length = 0;
        for (at, statement) in nest.last.iter().enumerate() {
            let Statement::Assign(variable, value) = statement else { break };
            let is_known = |own: &VariableId| changed.contains(own) || nest.accesses.get(*own).is_some();
            if matches!(value.kind, ExprKind::Load(_)) || !read(from_ref(statement)).iter().all(is_known) {
                break;
            }
            changed.insert(*variable);
            let left = handed(&nest.last[at + 1..], &changed);
            if left.len() <= fewest.len() {
                (fewest, length) = (left, at + 1);
            }
        }
        let (free, serial) = nest.last.split_at(length);
        Some(Self { nest, fold, shape, vector, free: free.to_vec(), serial: serial.to_vec(), handed: fewest })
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
        let owned = Instance { point: tile.plane.with(Direction::Row, row), is_real };
        let is_owner = local_index().less(Expr::word(rows));
        let owner = &mut Copies::single(nest);
        let mut elements =
            self.vector.map(|shape| Elements::new(code, nest, (&self.fold.vector, shape), &tile, lane));
        let outside =
            |owner: &mut Copies<'_>, code: &mut Builder<'_>, elements: &mut Option<Elements<'_>>, moment| {
                let block =
                    if moment == Moment::BeforeColumns { &self.fold.before } else { &self.fold.after };
                owner.when(code, is_owner.clone(), |owner, code| owner.weave(code, block, from_ref(&owned)));
                if let Some(elements) = elements {
                    elements.outside_columns(code, moment, |code, input| owner.get(code, input, owned.point));
                }
            };

        outside(owner, code, &mut elements, Moment::BeforeColumns);
        let [start, end] = self.columns_of_band(owner, code, &is_owner, owned.point);
        let length = code.value("", end.clone().binary(BinaryOp::Max, start.clone()) - start.clone());
        code.count(Expr::word(0), divide_up(length, columns), |code, round| {
            let first = code.value("first", start + round * Expr::word(columns));
            let side = Side::between(first.clone(), end.clone());
            tile.sides[1] = side.clone();
            let copies = &mut Copies::new(nest);
            let instances = accumulate(copies, code, tile);
            copies.weave(code, &self.free, &instances);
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
            let part = elements.as_ref().map_or(columns, Elements::part);
            let parts = divide_up(minimum(end - first.clone(), Expr::word(columns)), part);
            code.count(Expr::word(0), parts, |code, number| {
                let start = code.value("", number * Expr::word(part));
                let own = |copies: &mut Copies<'_>, code: &mut Builder<'_>, row: &Instance| {
                    self.own_columns(copies, code, row.point, first.clone() + start.clone(), part)
                };
                let staging = elements.as_mut().map(|elements| elements.fetch(code, &side, &start));
                owner.when(code, is_owner.clone(), |owner, code| {
                    let [from, to] = own(owner, code, &owned);
                    let count = minimum(to - from.clone(), Expr::word(part));
                    owner.in_runs(code, [from, count], RUNS, |owner, code, place, count| {
                        let column = code.value("", start.clone() + place.clone());
                        let at = code.value("", local_index() * Expr::word(line) + column.clone());
                        let load = |code: &mut Builder<'_>, later| -> Vec<_> {
                            stages
                                .iter()
                                .map(|(_, stage)| code.value("", stage.load(plus(&at, later))))
                                .collect()
                        };
                        let values: Vec<_> = (0..count).map(|later| load(code, later)).collect();
                        let spots = side.spots(code, column, 1, count);
                        for ((later, values), (position, _)) in (0..).zip(values).zip(spots) {
                            let point = owned.point.with(Direction::Column, position);
                            for (&(variable, _), value) in stages.iter().zip(values) {
                                owner.set(code, variable, point, value);
                            }
                            owner.weave(code, &self.serial, &[Instance { point, ..owned.clone() }]);
                            if let Some(elements) = &elements {
                                elements.hand_over(code, plus(&place, later), |code, own| {
                                    owner.get(code, own, point)
                                });
                            }
                        }
                    });
                });
                if let Some((elements, staging)) = elements.as_mut().zip(staging) {
                    code.block.extend(staging.into_iter().chain([BARRIER]));
                    elements.update(code, &side, &start, own);
                    code.push(BARRIER);
                }
            });
        });
        outside(owner, code, &mut elements, Moment::AfterColumns);
    }

    /// The first column of any of the band's rows, and the end of the last.
    fn columns_of_band(
        &self,
        owner: &mut Copies<'_>,
        code: &mut Builder<'_>,
        is_owner: &Expr,
        owned: Point,
    ) -> [Expr; 2] {
        [(0, ReduceOp::Min), (1, ReduceOp::Max)].map(|(which, op)| {
            let bound = &self.fold.bounds[which];
            if self.nest.accesses.strides(bound).is_some_and(|strides| !strides.moves(Direction::Row)) {
                let value = owner.evaluate(code, bound, owned);
                return code.value("", value);
            }
            let own = code.variable("", Expr::word(0));
            owner.when(code, is_owner.clone(), |owner, code| {
                let value = owner.evaluate(code, bound, owned);
                code.assign(own, value);
            });
            Stage::fold_of_first(code, self.shape.tile.size()[0], op, code.function.read(own))
        })
    }

    /// Where a row's own columns start and end among the `count` from column `first` on.
    fn own_columns(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        row: Point,
        first: Expr,
        count: u32,
    ) -> [Expr; 2] {
        let [from, to] = self.fold.bounds.each_ref().map(|bound| {
            let bound = copies.evaluate(code, bound, row).binary(BinaryOp::Max, first.clone());
            code.value("", minimum(bound - first.clone(), Expr::word(count)))
        });
        [from.clone(), code.value("", to.binary(BinaryOp::Max, from))]
    }
}
