//! Under `fast_math`, loops whose steps depend on each other only through totals, as in a matrix times a vector.
//!
//! A *team* of lanes shares out the steps of a few iterations. Each lane keeps totals of its own, which the team folds
//! after the loop. No step waits for another, so a few thousand iterations are enough to fill the memory bus.
//!
//! All of a team's lanes run what stands before a loop, and its first lane runs what follows the last.

use super::super::super::protocol::{BARRIER, divide_up, input, local_index, minimum};
use super::super::super::reductions::fold;
use super::super::copies::{Copies, Instance, Point, Position};
use super::super::nest::{Inner, Nest};
use super::super::settle::keep_within;
use super::super::{Claims, Outline, Stage, StagedForm, plus};
use super::Walk;
use super::serial::Split;
use crate::ir::{Builder, Expr, ReduceOp, Statement, VariableId, any_statement, coordinates};
use crate::optimize::accesses::Direction;
use crate::optimize::variables::{accessed, read};
use crate::target::{TeamShape, TeamWork, TileShape};
use kernel_abi::gpu::{Input, MAX_ITERATIONS};

/// Many short iterations fill the device by themselves, and would leave most of a team idle.
const MOST_ITERATIONS_PER_STEP: i128 = 1 << 12;

impl Walk<'_> {
    /// `None` unless the steps may run in any order, and what stands before a loop may run many times.
    fn work_for_teams(&self) -> Option<TeamWork> {
        let nest = self.nest;
        let has_effect =
            |statement: &Statement| matches!(statement, Statement::Store(..) | Statement::Reduce(..));
        let repeats = nest.loops.iter().all(|inner| !any_statement(&inner.before, has_effect));
        let are_free = self.splits.iter().all(|split| split.serial.is_empty() && split.late.is_empty());
        let shares_vector = |inner: &Inner| {
            let mut indices = nest.loads(&inner.body).into_iter().map(|(_, index)| index);
            indices.any(|index| index.moves(Direction::Step) && !index.moves(Direction::Column))
        };
        (repeats && are_free && nest.is_even()).then(|| match self.is_along_rows {
            true if nest.loops.iter().all(shares_vector) => TeamWork::RowsAndVector,
            true => TeamWork::Rows,
            false => TeamWork::Columns,
        })
    }

    /// A form with teams. If it `is_last`, no other form with workers stands behind it to take longer loops.
    pub fn in_teams(&self, shape: &TeamShape, is_last: bool) -> Option<StagedForm> {
        let work = self.work_for_teams().filter(|work| shape.works.contains(work))?;
        form(self.nest, &self.splits, work, shape, if is_last { MAX_ITERATIONS } else { shape.most_steps })
    }
}

fn form(
    nest: &Nest,
    splits: &[Split],
    work: TeamWork,
    shape: &TeamShape,
    most_steps: u32,
) -> Option<StagedForm> {
    let (mut terms, [iterations, _]) = (nest.terms.clone(), shape.tile.size());
    keep_within(&mut terms, nest.iterations, 0, shape.most_iterations);
    let longest = nest.loops.iter().map(|inner| inner.steps.term).reduce(|a, b| terms.max(a, b))?;
    let fits = |steps| (shape.fewest_steps.into()..=most_steps.into()).contains(&steps);
    terms.as_constant(longest).is_none_or(fits).then_some(())?;
    keep_within(&mut terms, longest, shape.fewest_steps, most_steps);
    let each = terms.constant(MOST_ITERATIONS_PER_STEP);
    let most = terms.multiply(longest, each);
    terms.require(nest.iterations, most);
    let (claims, band) = (Claims::Linear(iterations), Expr::word(1));
    Some(Outline { kind: "teams", shape: &shape.tile, terms, claims, band }.finish(nest, |code, claim| {
        let [teams, lanes] = shape.tile.lanes.map(Expr::word);
        let place = match work {
            TeamWork::Columns => [local_index() % teams.clone(), local_index() / teams],
            _ => [local_index() / lanes.clone(), local_index() % lanes],
        };
        let [number, lane] = place.map(|place| code.value("lane", place));
        let team = Team { nest, splits, shape: &shape.tile, number, lane };
        let first = code.value("first", input(Input::Origin) + claim * Expr::word(iterations));
        let end = code.value("end", minimum(plus(&first, iterations), input(Input::End)));
        match shape.tile.each[0] {
            1 => team.take_one(code, first, end),
            _ => team.take_neighbours(code, first, end),
        }
    }))
}

/// One invocation's place.
struct Team<'a> {
    nest: &'a Nest,
    splits: &'a [Split],
    shape: &'a TileShape,
    number: Expr,
    lane: Expr,
}

impl Team<'_> {
    /// The point and the column of the iteration with this number.
    fn locate(&self, code: &mut Builder<'_>, iteration: Expr) -> (Point, Expr) {
        let outer = self.nest.row_axis.map_or(2, |axis| usize::from(axis == 0));
        let counts: Vec<_> = self.nest.extents[outer..].iter().map(|extent| extent.value.clone()).collect();
        let places = coordinates(code.value("", iteration), &counts).into_iter();
        let places: Vec<_> = places.map(|place| code.value("", place)).collect();
        let mut point = Point::default();
        for (&direction, place) in Direction::ALL[outer..].iter().zip(&places) {
            point = point.with(direction, Position::new(code, place.clone()));
        }
        (point, places[places.len() - 1].clone())
    }

    /// Runs the iterations `first..end`, one to a team.
    fn take_one(&self, code: &mut Builder<'_>, first: Expr, end: Expr) {
        let own = code.value("", first + self.number.clone());
        let (point, _) = self.locate(code, minimum(own.clone(), end.clone() - Expr::word(1)));
        self.run(code, &[Instance { point, is_real: own.less(end) }]);
    }

    /// Runs them a row at a time, so that a team's iterations share what does not depend on the column.
    fn take_neighbours(&self, code: &mut Builder<'_>, first: Expr, end: Expr) {
        let (next, label, each) =
            (code.variable("next", first), code.function.add_label(), self.shape.each[0]);
        let body = Builder::block(code.function, |code| {
            let first = code.value("", code.function.read(next));
            let (row, start) = self.locate(code, first.clone());
            let in_row = self.nest.extents[2].value.clone() - start.clone();
            let count = code.value("count", minimum(end.clone() - first.clone(), in_row));
            let instance = |index| {
                let own = code.value("", plus(&(self.number.clone() * Expr::word(each)), index));
                let column = start.clone() + minimum(own.clone(), count.clone() - Expr::word(1));
                let point = row.with(Direction::Column, Position::new(code, column));
                Instance { point, is_real: own.less(count.clone()) }
            };
            let instances: Vec<_> = (0..each).map(instance).collect();
            self.run(code, &instances);
            code.assign(next, first + count);
            code.push(Statement::when(end.at_most(code.function.read(next)), vec![Statement::Break(label)]));
        });
        code.push(Statement::Loop { label, body });
    }

    fn run(&self, code: &mut Builder<'_>, instances: &[Instance]) {
        let (nest, copies) = (self.nest, &mut Copies::new(self.nest));
        // A lane may access what another has in an earlier part.
        let parts = |memory| nest.blocks().filter(|block| accessed(block).contains(memory)).count();
        let barrier = nest.accesses.written.iter().any(|memory| parts(memory) > 1);
        let barrier = barrier.then_some(Statement::Barrier { buffers: true });
        // What the end needs is loaded meanwhile.
        copies.prepare(code, read(&nest.last), instances);
        for (inner, Split { totals, .. }) in nest.loops.iter().zip(self.splits) {
            copies.weave(code, &inner.before, instances);
            code.block.extend(barrier.clone());
            let starts: Vec<Vec<_>> =
                totals.iter().map(|&total| start(copies, code, total, instances)).collect();
            self.inner_loop(copies, code, inner, totals, instances);
            code.block.extend(barrier.clone());
            for (&total, starts) in totals.iter().zip(starts) {
                self.gather(copies, code, total, instances, starts);
            }
        }
        if !nest.last.is_empty() {
            let is_first = self.lane.clone().equals(Expr::word(0));
            copies.when(code, is_first, |copies, code| copies.weave(code, &nest.last, instances));
        }
    }

    fn inner_loop(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        inner: &Inner,
        totals: &[(VariableId, ReduceOp)],
        instances: &[Instance],
    ) {
        let ([_, lanes], [_, width]) = (self.shape.lanes, self.shape.size());
        let steps = copies.evaluate(code, &inner.steps.value, Point::default());
        let steps = code.value("steps", steps);
        copies.count(code, [Expr::word(0), divide_up(steps.clone(), width)], |copies, code, round| {
            let first = code.value("", round * Expr::word(width) + self.lane.clone());
            let turn = |index| {
                let step = code.value("", plus(&first, index * lanes));
                let position = Position::new(code, minimum(step.clone(), steps.clone() - Expr::word(1)));
                let is_step = code.value("", step.less(steps.clone()));
                let at_step = |Instance { point, is_real }: &Instance| Instance {
                    point: point.with(Direction::Step, position),
                    is_real: is_real.clone() & is_step.clone(),
                };
                (instances.iter().map(at_step).collect::<Vec<_>>(), is_step)
            };
            let turns: Vec<_> = (0..self.shape.each[1]).map(turn).collect();
            let all: Vec<_> = turns.iter().flat_map(|(instances, _)| instances.clone()).collect();
            let loads = self.nest.loads(&inner.body).into_iter().map(|(load, _)| load).collect();
            copies.prepare(code, loads, &all);
            for (instances, is_step) in turns {
                let mut earlier = Vec::new();
                for (&(total, _), own) in
                    totals.iter().flat_map(|total| instances.iter().map(move |own| (total, own)))
                {
                    let value = copies.get(code, total, own.point);
                    earlier.push((total, own.point, code.value("", value)));
                }
                copies.weave(code, &inner.body, &instances);
                for (total, point, earlier) in earlier {
                    let later = copies.get(code, total, point);
                    copies.set(code, total, point, is_step.clone().select(later, earlier));
                }
            }
        });
    }

    /// Gives each lane the whole of a total. Some lanes each fold a share of the parts, and all fold the shares.
    fn gather(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        (total, op): (VariableId, ReduceOp),
        instances: &[Instance],
        starts: Vec<Expr>,
    ) {
        let ([teams, lanes], each, ty) = (self.shape.lanes, self.shape.each[0], code.function[total].ty);
        let count = 1 << lanes.ilog2().div_ceil(2);
        assert!(lanes.is_power_of_two() && each * count <= lanes, "a team has a lane for each share");
        // The padding puts the iterations' lines in different banks.
        let line = lanes + count;
        let [parts, shares] = [line, count].map(|length| Stage::new(code, ty, teams * each * length));
        let [own_parts, own_shares] =
            [line, count].map(|length| code.value("", self.number.clone() * Expr::word(each * length)));
        for (index, instance) in (0..).zip(instances) {
            let part = copies.get(code, total, instance.point);
            code.push(parts.store(plus(&(own_parts.clone() + self.lane.clone()), index * line), part));
        }
        code.push(BARRIER);
        code.when(self.lane.clone().less(Expr::word(each * count)), |code| {
            let (lane, shares_each) = (self.lane.clone(), Expr::word(count));
            let within = lane.clone() / shares_each.clone() * Expr::word(line) + lane.clone() % shares_each;
            let first = code.value("", own_parts + within);
            let share = fold(op, (0..lanes / count).map(|part| parts.load(plus(&first, part * count))));
            code.push(shares.store(own_shares.clone() + lane, share));
        });
        code.push(BARRIER);
        for ((index, instance), start) in (0..).zip(instances).zip(starts) {
            let all = fold(op, (0..count).map(|share| shares.load(plus(&own_shares, index * count + share))));
            copies.set(code, total, instance.point, start.binary(op.into(), all));
        }
    }
}

/// Sets a total to its identity, and gives what it was.
fn start(
    copies: &mut Copies<'_>,
    code: &mut Builder<'_>,
    (total, op): (VariableId, ReduceOp),
    instances: &[Instance],
) -> Vec<Expr> {
    let ty = code.function[total].ty;
    let start = |instance: &Instance| {
        let value = copies.get(code, total, instance.point);
        let start = code.value("start", value);
        copies.set(code, total, instance.point, Expr::constant(ty, op.identity(ty)));
        start
    };
    instances.iter().map(start).collect()
}
