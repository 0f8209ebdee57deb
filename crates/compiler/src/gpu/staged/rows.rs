//! Loops in which each iteration walks its own row or column, as in a row's sum or a softmax.
//!
//! A workgroup takes a few iterations. One lane *owns* each, and runs all that lies outside the inner loops. Inside them
//! all lanes do the free part of many steps, with neighbours at neighbouring addresses. The owners then take the serial
//! part of those steps in order.

use super::super::protocol::{BARRIER, divide_up, input, local_index, minimum};
use super::copies::{Copies, Instance, Point, Position};
use super::nest::{Inner, Nest};
use super::serial::Split;
use super::settle::keep_within;
use super::{Outline, Stage, StagedForm, plus};
use crate::ir::{Builder, Expr, Memory, Statement, VariableId, for_each_statement};
use crate::optimize::accesses::{Direction, Strides};
use crate::optimize::variables::accessed;
use crate::target::{Costs, RowShape, TileShape};
use kernel_abi::gpu::{Input, MAX_ITERATIONS, Tiling};

/// An owner takes so many steps at a time, so that it waits for workgroup memory only once for them all.
const STEPS_AT_ONCE: u32 = 16;
/// Keeps the owners' lines in different banks, and aligned for the widest load.
const PADDING: u32 = 4;

/// How a loop's iterations walk through memory.
pub(super) struct Walk<'a> {
    nest: &'a Nest,
    splits: Vec<Split>,
    /// Whether an iteration's steps lie side by side, or else the iterations do.
    pub is_along_rows: bool,
    serial_operations: u32,
}

impl<'a> Walk<'a> {
    /// `None` unless steps have places of their own, and all of those can be reached in the free parts.
    pub fn of(nest: &'a Nest, costs: &Costs) -> Option<Self> {
        let splits: Vec<_> = nest.loops.iter().map(|inner| Split::of(nest, &inner.body)).collect();
        let (mut indices, mut serial_operations) = (Vec::new(), 0);
        for (inner, split) in nest.loops.iter().zip(&splits) {
            indices.extend(nest.loads(&inner.body).into_iter().map(|(_, index)| index));
            for_each_statement(&split.free, &mut |statement| {
                let place = statement.access().filter(|(place, _)| matches!(place.memory, Memory::Area(_)));
                indices.extend(place.and_then(|(place, _)| nest.accesses.strides(&place.indices[0])))
            });
            accessed(&split.serial).iter().all(|memory| matches!(memory, Memory::Array(_))).then_some(())?;
            let mut operations = 0;
            for_each_statement(&split.serial, &mut |statement| {
                operations += costs.own(statement).min(STEPS_AT_ONCE)
            });
            serial_operations = serial_operations.max(operations);
        }
        let lies = |dense, sparse| {
            indices.iter().any(|index: &Strides| index.is_dense(dense) && index.is_sparse(sparse))
        };
        let is_along_rows = lies(Direction::Step, Direction::Column);
        (is_along_rows || lies(Direction::Column, Direction::Step)).then_some(())?;
        Some(Self { nest, splits, is_along_rows, serial_operations })
    }

    pub fn form(&self, shape: &RowShape) -> Option<StagedForm> {
        let (nest, [rows, _]) = (self.nest, shape.tile.size());
        (self.serial_operations <= shape.serial_operations).then_some(())?;
        let mut terms = nest.terms.clone();
        keep_within(&mut terms, nest.iterations, 0, shape.most_iterations);
        let longest = nest.loops.iter().map(|inner| inner.steps.term).reduce(|a, b| terms.max(a, b))?;
        terms.as_constant(longest).is_none_or(|steps| steps >= shape.fewest_steps.into()).then_some(())?;
        keep_within(&mut terms, longest, shape.fewest_steps, MAX_ITERATIONS);
        let kind = if self.is_along_rows { "rows" } else { "columns" };
        let outline =
            Outline { kind, shape: &shape.tile, terms, tiling: Tiling::Linear(rows), band: Expr::word(1) };
        Some(outline.finish(nest, |code, claim| {
            let (group, copies) = (Group::new(code, self, &shape.tile, claim), &mut Copies::new(nest));
            // A lane may read what another has stored in an earlier part.
            let parts = |memory| nest.blocks().filter(|block| accessed(block).contains(memory)).count();
            let barrier =
                Statement::Barrier { buffers: nest.accesses.written.iter().any(|memory| parts(memory) > 1) };
            let mut stages = Vec::new();
            for (inner, split) in nest.loops.iter().zip(&self.splits) {
                group.as_owner(copies, code, &inner.before);
                group.spread_inputs(copies, code, &split.inputs, &barrier);
                group.inner_loop(copies, code, inner, split, &mut stages);
                code.push(barrier.clone());
            }
            group.as_owner(copies, code, &nest.last);
        }))
    }
}

/// One invocation's part in a claim.
struct Group<'a> {
    nest: &'a Nest,
    shape: &'a TileShape,
    /// Its first row and its first step among those of a round.
    lane: [Expr; 2],
    /// How far apart its steps are.
    apart: u32,
    rows: Vec<Instance>,
    is_owner: Expr,
    owned: Instance,
}

impl<'a> Group<'a> {
    fn new(code: &mut Builder<'_>, walk: &Walk<'a>, shape: &'a TileShape, claim: Expr) -> Self {
        let (nest, [count, _], [down, across]) = (walk.nest, shape.size(), shape.lanes.map(Expr::word));
        let (lane, apart) = match walk.is_along_rows {
            true => ([local_index() / across.clone(), local_index() % across], shape.lanes[1]),
            false => ([local_index() % down.clone(), local_index() / down * Expr::word(shape.each[1])], 1),
        };
        let lane = lane.map(|place| code.value("lane", place));
        let first = code.value("first", input(Input::Origin) + claim * Expr::word(count));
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
        let rows = (0..shape.each[0]).map(|row| iteration(plus(&lane[0], row * shape.lanes[0]))).collect();
        let owned = iteration(local_index());
        Self { nest, shape, lane, apart, rows, is_owner: local_index().less(Expr::word(count)), owned }
    }

    fn as_owner(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, block: &[Statement]) {
        if !block.is_empty() {
            let owned = std::slice::from_ref(&self.owned);
            copies.when(code, self.is_owner.clone(), |copies, code| copies.weave(code, block, owned));
        }
    }

    /// Gives every lane the owners' values of these variables.
    fn spread_inputs(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        inputs: &[VariableId],
        barrier: &Statement,
    ) {
        let stages: Vec<_> = inputs
            .iter()
            .map(|&input| (input, Stage::new(code, code.function[input].ty, self.shape.size()[0])))
            .collect();
        for &(input, stage) in &stages {
            let store = stage.store(local_index(), copies.get(code, input, self.owned.point));
            code.push(Statement::when(self.is_owner.clone(), vec![store]));
        }
        code.push(barrier.clone());
        for (input, stage) in stages {
            for (index, row) in (0..).zip(&self.rows) {
                copies.set(
                    code,
                    input,
                    row.point,
                    stage.load(plus(&self.lane[0], index * self.shape.lanes[0])),
                );
            }
        }
    }

    /// `stages` is the workgroup memory of earlier loops, which this one uses again.
    fn inner_loop(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        inner: &Inner,
        split: &Split,
        stages: &mut Vec<(Stage, u32)>,
    ) {
        let [rows, width] = self.shape.size();
        let mut spare = stages.clone();
        let mut hand = |&variable: &VariableId| {
            let is_common =
                self.nest.accesses.get(variable).is_some_and(|derived| !derived.strides.is_private());
            let (ty, lines) = (code.function[variable].ty, if is_common { 1 } else { rows });
            let stage = match spare.iter().position(|&(stage, length)| (stage.ty, length) == (ty, lines)) {
                Some(index) => spare.remove(index).0,
                None => {
                    stages.push((Stage::new(code, ty, lines * (width + PADDING)), lines));
                    stages[stages.len() - 1].0
                }
            };
            Handed { variable, stage, line: if is_common { 0 } else { width + PADDING } }
        };
        let handed: Vec<_> = split.handed.iter().map(&mut hand).collect();
        let steps = copies.evaluate(code, &inner.steps.value, Point::default());
        let steps = code.value("steps", steps);
        // Where owners have work, the next round's loads are under way meanwhile.
        let mut ahead = self.nest.loads(&inner.body);
        ahead.retain(|(_, index)| index.moves(Direction::Step) && !handed.is_empty());
        let mut held = Vec::new();
        let mut fetch = |copies: &mut Copies<'_>, code: &mut Builder<'_>, first: &Expr| {
            let instances = self.instances(code, first, &steps);
            let pairs =
                ahead.iter().flat_map(|&(load, _)| (0..instances.len()).map(move |index| (load, index)));
            for (number, (load, index)) in pairs.enumerate() {
                if number == held.len() {
                    held.push((load, index, code.function.add_variable("fetched", code.function[load].ty)));
                }
                let value = copies.get(code, load, instances[index].point);
                code.assign(held[number].2, value);
            }
            held.clone()
        };
        let fetched = fetch(copies, code, &Expr::word(0));
        copies.count(code, [Expr::word(0), divide_up(steps.clone(), width)], |copies, code, round| {
            let first = code.value("", round * Expr::word(width));
            let instances = self.instances(code, &first, &steps);
            for &(load, index, value) in &fetched {
                copies.set(code, load, instances[index].point, code.function.read(value));
            }
            self.free_part(copies, code, &split.free, &handed, &instances);
            let next = plus(&first, width);
            if !fetched.is_empty() {
                copies.when(code, next.clone().less(steps.clone()), |copies, code| {
                    _ = fetch(copies, code, &next)
                });
            }
            if !split.serial.is_empty() {
                let count = minimum(steps.clone() - first.clone(), Expr::word(width));
                copies.when(code, self.is_owner.clone(), |copies, code| {
                    self.serial_part(copies, code, &split.serial, &handed, [first, count])
                });
            }
        });
    }

    /// This invocation's share of the round that starts at step `first`, step by step.
    fn instances(&self, code: &mut Builder<'_>, first: &Expr, steps: &Expr) -> Vec<Instance> {
        let mut instances = Vec::new();
        for column in 0..self.shape.each[1] {
            let step = code.value("", plus(&(first.clone() + self.lane[1].clone()), column * self.apart));
            let position = Position::new(code, minimum(step.clone(), steps.clone() - Expr::word(1)));
            instances.extend(self.rows.iter().map(|row| Instance {
                point: row.point.with(Direction::Step, position),
                is_real: row.is_real.clone() & step.clone().less(steps.clone()),
            }));
        }
        instances
    }

    fn free_part(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        free: &[Statement],
        handed: &[Handed],
        instances: &[Instance],
    ) {
        let variables: Vec<_> = handed.iter().map(|handed| handed.variable).collect();
        copies.prepare(code, variables, instances);
        copies.weave(code, free, instances);
        if handed.is_empty() {
            return;
        }
        code.push(BARRIER);
        for &Handed { variable, stage, line } in handed {
            let start = code.value("", self.lane[0].clone() * Expr::word(line) + self.lane[1].clone());
            let [rows, columns] = self.shape.each;
            let places = (0..rows * columns)
                .map(|index| (index % rows * self.shape.lanes[0], index / rows * self.apart));
            let own = instances.iter().zip(places).filter(|(_, (row, _))| line > 0 || *row == 0);
            let stores = own.map(|(instance, (row, column))| {
                stage.store(plus(&start, row * line + column), copies.get(code, variable, instance.point))
            });
            match stores.collect() {
                stores if line == 0 => {
                    code.push(Statement::when(self.lane[0].clone().equals(Expr::word(0)), stores))
                }
                stores => code.block.extend(stores),
            }
        }
        code.push(BARRIER);
    }

    fn serial_part(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        serial: &[Statement],
        handed: &[Handed],
        [first, count]: [Expr; 2],
    ) {
        let (count, many) = (code.value("", count), Expr::word(STEPS_AT_ONCE));
        let take = |copies: &mut Copies<'_>, code: &mut Builder<'_>, start: Expr, steps: u32| {
            let position = Position::new(code, first.clone() + start.clone());
            let point = |step| self.owned.point.with(Direction::Step, position.plus(step));
            for &Handed { variable, stage, line } in handed {
                let start = code.value("", local_index() * Expr::word(line) + start.clone());
                (0..steps).for_each(|step| {
                    _ = copies.set(code, variable, point(step), stage.load(plus(&start, step)))
                });
            }
            for step in 0..steps {
                copies.weave(code, serial, &[Instance { point: point(step), ..self.owned.clone() }]);
            }
        };
        let runs = code.value("", count.clone() / many.clone());
        copies.count(code, [Expr::word(0), runs.clone()], |copies, code, run| {
            take(copies, code, run * many.clone(), STEPS_AT_ONCE)
        });
        copies.count(code, [runs * many, count], |copies, code, step| take(copies, code, step, 1));
    }
}

/// The workgroup memory through which one variable passes from the free part to the serial one.
struct Handed {
    variable: VariableId,
    stage: Stage,
    /// The distance between two iterations' values; zero where all have the same.
    line: u32,
}
