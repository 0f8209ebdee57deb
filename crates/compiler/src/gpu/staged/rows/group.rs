//! Which iterations and steps an invocation takes, and how values pass between owners and workers.

use super::super::super::protocol::{BARRIER, input, local_index, minimum};
use super::super::copies::{Copies, Instance, Point, Position};
use super::super::nest::Nest;
use super::super::plus;
use super::super::stage::{Pool, Stage};
use super::Walk;
use crate::ir::{BinaryOp, Builder, Expr, ReduceOp, Statement, VariableId};
use crate::optimize::accesses::Direction;
use crate::target::RowShape;
use kernel_abi::gpu::Input;

/// Keeps the owners' lines in different banks, and aligned for the widest load.
pub(super) const PADDING: u32 = 4;

/// One invocation's part in a claim.
pub(super) struct Group<'a> {
    pub nest: &'a Nest,
    pub shape: &'a RowShape,
    pub is_along_rows: bool,
    pub owners_apart: u32,
    /// Its row and column among the workers.
    pub lane: [Expr; 2],
    /// The iterations that it works on.
    pub rows: Vec<Instance>,
    pub is_owner: Expr,
    pub owned: Instance,
}

/// A total whose order does not matter, and a worker's share of it for each of its rows.
pub(super) struct Shares {
    pub total: VariableId,
    pub op: ReduceOp,
    pub own: Vec<VariableId>,
}

impl Shares {
    pub fn new(code: &mut Builder<'_>, (total, op): (VariableId, ReduceOp), rows: usize) -> Self {
        let ty = code.function[total].ty;
        let own = (0..rows).map(|_| code.variable("share", Expr::constant(ty, op.identity(ty)))).collect();
        Self { total, op, own }
    }

    pub fn add(&self, code: &mut Builder<'_>, row: usize, value: Expr) {
        code.assign(self.own[row], code.function.read(self.own[row]).binary(self.op.into(), value));
    }
}

impl<'a> Group<'a> {
    /// For the claim that starts with iteration `first`.
    pub fn new(code: &mut Builder<'_>, walk: &Walk<'a>, shape: &'a RowShape, first: Expr) -> Self {
        let (nest, tile, owners_apart) = (walk.nest, &shape.tile, walk.owners_apart(shape));
        let ([count, _], [down, across]) = (tile.size(), tile.lanes.map(Expr::word));
        let worker = match Expr::word(owners_apart) {
            _ if owners_apart == 0 => local_index(),
            apart => code.value("worker", local_index().binary(BinaryOp::Max, apart.clone()) - apart),
        };
        let lane = match walk.is_along_rows {
            true => [worker.clone() / across.clone(), worker % across],
            false => [worker.clone() % down.clone(), worker / down],
        };
        let (lane, first) = (lane.map(|place| code.value("lane", place)), code.value("first", first));
        let mut iteration = |row: Expr| {
            let number = code.value("", first.clone() + row);
            let mut rest = code.value("", minimum(number.clone(), input(Input::End) - Expr::word(1)));
            let mut point = Point::default();
            let inner = [Direction::Column, Direction::Row].into_iter();
            let mut outermost = Direction::Column;
            for (direction, next) in inner
                .zip([Direction::Row, Direction::Plane])
                .take(nest.row_axis.map_or(0, |axis| axis as usize + 1))
            {
                let count = nest.extents[direction as usize].value.clone();
                point = point.with(direction, Position::new(code, rest.clone() % count.clone()));
                (rest, outermost) = (code.value("", rest / count), next);
            }
            Instance {
                point: point.with(outermost, Position::new(code, rest)),
                is_real: number.less(input(Input::End)),
            }
        };
        let rows = (0..tile.each[0]).map(|row| iteration(plus(&lane[0], row * tile.lanes[0]))).collect();
        let (owned, is_owner) = (iteration(local_index()), local_index().less(Expr::word(count)));
        Self { nest, shape, is_along_rows: walk.is_along_rows, owners_apart, lane, rows, is_owner, owned }
    }

    /// The place among the claim's iterations of this invocation's `rows[index]`.
    pub fn row(&self, index: usize) -> Expr {
        plus(&self.lane[0], index as u32 * self.shape.tile.lanes[0])
    }

    pub fn as_owner(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, block: &[Statement]) {
        if !block.is_empty() {
            let owned = std::slice::from_ref(&self.owned);
            copies.when(code, self.is_owner.clone(), |copies, code| copies.weave(code, block, owned));
        }
    }

    pub fn is_worker(&self) -> Expr {
        match self.owners_apart {
            0 => Expr::boolean(true),
            apart => Expr::word(apart).at_most(local_index()),
        }
    }

    /// Gives every lane the owners' values of these variables.
    pub fn spread_inputs(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        inputs: &[VariableId],
        barrier: &Statement,
    ) {
        let stages: Vec<_> = inputs
            .iter()
            .map(|&input| (input, Stage::new(code, code.function[input].ty, self.shape.tile.size()[0])))
            .collect();
        for &(input, stage) in &stages {
            let store = stage.store(local_index(), copies.get(code, input, self.owned.point));
            code.push(Statement::when(self.is_owner.clone(), vec![store]));
        }
        code.push(barrier.clone());
        for (input, stage) in stages {
            for (index, row) in self.rows.iter().enumerate() {
                copies.set(code, input, row.point, stage.load(self.row(index)));
            }
        }
    }

    /// Folds the workers' shares of each total. Only the owners' results mean anything.
    pub fn gather(&self, code: &mut Builder<'_>, pool: &mut Pool, all: &[Shares]) -> Vec<Expr> {
        let (across, [rows, _]) = (self.shape.tile.lanes[1], self.shape.tile.size());
        let line = Expr::word(across + PADDING);
        let mut stages = Vec::new();
        for shares in all {
            let stage = pool.take(code, code.function[shares.total].ty, rows * (across + PADDING));
            let stores = shares.own.iter().enumerate().map(|(index, &share)| {
                stage.store(self.row(index) * line.clone() + self.lane[1].clone(), code.function.read(share))
            });
            code.push(Statement::when(self.is_worker(), stores.collect()));
            stages.push(stage);
        }
        code.block.extend(all.first().map(|_| BARRIER));
        let total = |(shares, stage): (&Shares, Stage)| {
            let fold =
                |code: &mut Builder<'_>| stage.fold(code, shares.op, local_index() * line.clone(), across);
            code.choose(self.is_owner.clone(), fold, Expr::constant(stage.ty, 0))
        };
        all.iter().zip(stages).map(total).collect()
    }

    /// Has each owner fold what it has gathered into its own variables.
    pub fn fold_in(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        all: &[Shares],
        totals: Vec<Expr>,
    ) {
        for (shares, total) in all.iter().zip(totals) {
            copies.when(code, self.is_owner.clone(), |copies, code| {
                let earlier = copies.get(code, shares.total, self.owned.point);
                copies.set(code, shares.total, self.owned.point, earlier.binary(shares.op.into(), total));
            });
        }
    }
}
