//! One inner loop of a claim's iterations, in rounds of as many steps as the tile is wide.

use super::super::super::protocol::{BARRIER, divide_up, local_index, minimum};
use super::super::copies::{Copies, Instance, Position};
use super::super::nest::Inner;
use super::super::plus;
use super::super::stage::{Pool, Stage};
use super::group::{Group, PADDING, Shares};
use super::serial::Split;
use crate::ir::{BinaryOp, Builder, Expr, Place, ReduceOp, Statement, VariableId};
use crate::optimize::accesses::Direction;

/// The most workgroup memory that is doubled, so that workers fill one half while owners read the other.
const MOST_DOUBLED_BYTES: u32 = 12 << 10;

/// Which rounds a claim takes. Only the first suits a loop with a serial part.
pub(super) enum Order {
    Forwards,
    Backwards,
    /// So many, from the round with this number on, as far as the loop goes.
    Some(u32, Expr),
}

pub(super) struct Pass<'a> {
    pub group: &'a Group<'a>,
    pub inner: &'a Inner,
    pub split: &'a Split,
}

/// The workgroup memory through which one variable passes from the free part to the serial one.
struct Handed {
    variable: VariableId,
    stage: Stage,
    /// The distance between two iterations' values; zero where all have the same.
    line: u32,
    /// The distance between its halves.
    half: u32,
}

/// A step of one of a worker's rows.
struct Step {
    instance: Instance,
    /// Whether the row has this step.
    is_within: Expr,
    row: usize,
    /// How far it lies from the worker's first step of the round.
    later: u32,
    /// Its place among the worker's.
    number: usize,
}

/// What all of a loop's rounds share.
struct Rounds<'a> {
    pass: &'a Pass<'a>,
    /// The steps of each of the worker's rows.
    lengths: Vec<Expr>,
    /// The worker's first step among those of a round, and how far apart its steps are.
    start: Expr,
    apart: u32,
    /// The loads that are made ahead of their use, and their variables for each of a worker's steps.
    ahead: Vec<VariableId>,
    held: Vec<Vec<VariableId>>,
    handed: Vec<Handed>,
    /// For each late store, where the owners leave its values.
    late: Vec<Stage>,
    shares: Vec<Shares>,
}

impl Pass<'_> {
    /// Gives the workers' shares of the loop's totals. Its workgroup memory is in use until the next barrier.
    pub fn write(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        pool: &mut Pool,
        order: Order,
    ) -> Vec<Shares> {
        let (group, [rows, width]) = (self.group, self.group.shape.tile.size());
        let mut length = |row: &Instance| {
            let steps = copies.evaluate(code, &self.inner.steps.value, row.point);
            code.value("steps", steps)
        };
        let (owned, lengths) = (length(&group.owned), group.rows.iter().map(&mut length).collect());
        let longest = match self.inner.is_ragged {
            true => Stage::fold_of_first(code, rows, ReduceOp::Max, owned.clone()),
            false => owned.clone(),
        };
        let (rounds, is_serial) = (Rounds::new(self, code, pool, lengths), !self.split.serial.is_empty());
        let is_doubled = rounds.handed.iter().all(|handed| handed.half > 0);
        let totals: Vec<_> = self.split.totals.iter().map(|&(total, _)| total).collect();
        copies.within_step.extend(&totals);
        let all = if group.shape.is_one_round {
            Expr::word(1)
        } else {
            code.value("rounds", divide_up(longest, width))
        };
        let count = match &order {
            Order::Some(count, first) => {
                minimum(all.clone().binary(BinaryOp::Max, first.clone()) - first.clone(), Expr::word(*count))
            }
            _ => all.clone(),
        };
        let count = code.value("", count);
        let first_step = |code: &mut Builder<'_>, number: Expr| {
            let round = match &order {
                Order::Forwards => number,
                Order::Backwards => all.clone() - Expr::word(1) - number,
                Order::Some(_, first) => first.clone() + number,
            };
            code.value("first", round * Expr::word(width))
        };
        // A round's loads are under way during the one before.
        let fetch = |copies: &mut Copies<'_>, code: &mut Builder<'_>, number: Expr| {
            copies.when(code, number.clone().less(count.clone()), |copies, code| {
                let first = first_step(code, number);
                rounds.fetch(copies, code, &first)
            })
        };
        let is_alone = group.shape.is_one_round;
        copies.when(code, group.is_worker(), |copies, code| match is_alone {
            true => rounds.fetch(copies, code, &Expr::word(0)),
            false => fetch(copies, code, Expr::word(0)),
        });
        let round = |copies: &mut Copies<'_>, code: &mut Builder<'_>, number: Expr| {
            let (first, half) =
                (first_step(code, number.clone()), code.value("half", number.clone() & Expr::word(1)));
            code.block.extend((!is_doubled).then_some(BARRIER));
            copies.when(code, group.is_worker(), |copies, code| {
                let arrived = |held: &Vec<VariableId>| {
                    held.iter().map(|&own| code.variable("", code.function.read(own))).collect()
                };
                let arrived: Vec<Vec<_>> = rounds.held.iter().map(arrived).collect();
                if !is_alone {
                    fetch(copies, code, plus(&number, 1));
                }
                rounds.free_part(copies, code, [&first, &half], &arrived);
            });
            if is_serial {
                code.push(BARRIER);
                let left = owned.binary(BinaryOp::Max, first.clone()) - first.clone();
                copies.when(code, group.is_owner.clone(), |copies, code| {
                    rounds.serial_part(copies, code, [first.clone(), minimum(left, Expr::word(width))], &half)
                });
                if !rounds.late.is_empty() {
                    code.push(BARRIER);
                    copies
                        .when(code, group.is_worker(), |copies, code| rounds.late_part(copies, code, &first));
                }
            }
        };
        match is_alone {
            true => copies.scoped(|copies| round(copies, code, Expr::word(0))),
            false => copies.count(code, [Expr::word(0), count.clone()], round),
        }
        totals.iter().for_each(|total| _ = copies.within_step.remove(total));
        rounds.shares
    }
}

impl<'a> Rounds<'a> {
    fn new(pass: &'a Pass<'a>, code: &mut Builder<'_>, pool: &mut Pool, lengths: Vec<Expr>) -> Self {
        let Pass { group, inner, split } = *pass;
        let (nest, tile, [rows, width]) = (group.nest, &group.shape.tile, group.shape.tile.size());
        // Down a column, a worker's steps follow each other, so that it hands them over at once.
        let (start, apart) = match group.is_along_rows || split.handed.is_empty() {
            true => (group.lane[1].clone(), tile.lanes[1]),
            false => (code.value("", group.lane[1].clone() * Expr::word(tile.each[1])), 1),
        };
        let lines = |variable| {
            let is_common = nest.accesses.get(variable).is_some_and(|derived| !derived.strides.is_private());
            if is_common && !inner.is_ragged { 1 } else { rows }
        };
        let bytes = |&variable: &VariableId| {
            lines(variable) * (width + PADDING) * Stage::element(code.function[variable].ty).bytes()
        };
        let is_doubled =
            group.owners_apart > 0 && split.handed.iter().map(bytes).sum::<u32>() <= MOST_DOUBLED_BYTES;
        let hand = |&variable: &VariableId| {
            let length = lines(variable) * (width + PADDING);
            let half = if is_doubled { length } else { 0 };
            let stage = pool.take(code, code.function[variable].ty, length + half);
            Handed { variable, stage, line: if lines(variable) < rows { 0 } else { width + PADDING }, half }
        };
        let handed = split.handed.iter().map(hand).collect();
        let late = split
            .late
            .iter()
            .map(|&(_, value)| pool.take(code, code.function[value].ty, rows * (width + PADDING)))
            .collect();
        let mut ahead = nest.loads(&inner.body);
        ahead.retain(|(_, index)| index.moves(Direction::Step));
        let ahead: Vec<_> = ahead.into_iter().map(|(load, _)| load).collect();
        // Were they set only under conditions, they would keep their registers through all other loops.
        let mut hold =
            |&load: &VariableId| code.variable("fetched", Expr::constant(code.function[load].ty, 0));
        let held = (0..tile.each[0] * tile.each[1]).map(|_| ahead.iter().map(&mut hold).collect()).collect();
        let shares = split.totals.iter().map(|&total| Shares::new(code, total, group.rows.len())).collect();
        Self { pass, lengths, start, apart, ahead, held, handed, late, shares }
    }

    /// Whether the last round is moved back to end with the loop, so that no index needs a clamp.
    fn is_moved(&self) -> bool {
        let Pass { group, inner, split } = *self.pass;
        // Steps that are handed over at once must stay aligned.
        group.shape.has_whole_round() && !inner.is_ragged && (group.is_along_rows || split.handed.is_empty())
    }

    /// The worker's first step of the round that starts at step `first`.
    fn first_step(&self, code: &mut Builder<'_>, first: &Expr) -> Expr {
        let last = self.lengths[0].clone() - Expr::word(self.pass.group.shape.tile.size()[1]);
        code.value(
            "",
            if self.is_moved() { minimum(first.clone(), last) } else { first.clone() } + self.start.clone(),
        )
    }

    /// Has `write` make the code for the worker's steps of the round that starts at step `first`. Beyond the end of a loop
    /// that all rows share, they repeat others. Beyond a row's own end there may be none, so they are left out.
    fn for_steps(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        first: &Expr,
        mut write: impl FnMut(&mut Copies<'_>, &mut Builder<'_>, &[Step]),
    ) {
        let (group, is_ragged, mut steps) = (self.pass.group, self.pass.inner.is_ragged, Vec::new());
        let (own, is_moved) = (self.first_step(code, first), self.is_moved());
        let unclamped = Position::new(code, own.clone());
        for later in (0..group.shape.tile.each[1]).map(|column| column * self.apart) {
            let step = code.value("", plus(&own, later));
            let position = match is_ragged || is_moved {
                true => unclamped.plus(later),
                false => Position::new(code, minimum(step.clone(), self.lengths[0].clone() - Expr::word(1))),
            };
            for (row, Instance { point, is_real }) in group.rows.iter().enumerate() {
                let is_within = match is_moved {
                    true => first.clone().at_most(step.clone()),
                    false => step.clone().less(self.lengths[row].clone()),
                };
                let is_real = if is_ragged { is_real.clone() } else { is_real.clone() & is_within.clone() };
                let instance = Instance { point: point.with(Direction::Step, position), is_real };
                steps.push(Step { instance, is_within, row, later, number: steps.len() });
            }
        }
        if !is_ragged {
            return write(copies, code, &steps);
        }
        for step in steps.chunks(1) {
            copies.when(code, step[0].is_within.clone(), |copies, code| write(copies, code, step));
        }
    }

    fn fetch(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, first: &Expr) {
        self.for_steps(copies, code, first, |copies, code, steps| {
            for (index, &load) in self.ahead.iter().enumerate() {
                for step in steps {
                    let value = copies.get(code, load, step.instance.point);
                    code.assign(self.held[step.number][index], value);
                }
            }
        });
    }

    fn free_part(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        [first, half]: [&Expr; 2],
        arrived: &[Vec<VariableId>],
    ) {
        let Pass { group, split, .. } = *self.pass;
        let (start, is_moved) = (self.first_step(code, first) - first.clone(), self.is_moved());
        let place = |handed: &Handed| {
            let line = group.lane[0].clone() * Expr::word(handed.line);
            code.value("", half.clone() * Expr::word(handed.half) + line + start.clone())
        };
        let places: Vec<_> = self.handed.iter().map(place).collect();
        let identity = |code: &Builder<'_>, shares: &Shares| {
            let ty = code.function[shares.total].ty;
            Expr::constant(ty, shares.op.identity(ty))
        };
        self.for_steps(copies, code, first, |copies, code, steps| {
            for Step { instance, number, .. } in steps {
                for (&load, &held) in self.ahead.iter().zip(&arrived[*number]) {
                    copies.set(code, load, instance.point, code.function.read(held));
                }
                for shares in &self.shares {
                    copies.set(code, shares.total, instance.point, identity(code, shares));
                }
            }
            let instances: Vec<_> = steps.iter().map(|step| step.instance.clone()).collect();
            copies.prepare(code, split.handed.clone(), &instances);
            copies.weave(code, &split.free, &instances);
            for shares in &self.shares {
                for step in steps {
                    let value = copies.get(code, shares.total, step.instance.point);
                    shares.add(code, step.row, step.is_within.clone().select(value, identity(code, shares)));
                }
            }
            for (&Handed { variable, stage, line, .. }, place) in self.handed.iter().zip(&places) {
                let stores = steps.iter().filter(|step| line > 0 || step.row == 0).map(|step| {
                    let offset = step.row as u32 * group.shape.tile.lanes[0] * line + step.later;
                    let store =
                        stage.store(plus(place, offset), copies.get(code, variable, step.instance.point));
                    if is_moved { Statement::when(step.is_within.clone(), vec![store]) } else { store }
                });
                match stores.collect() {
                    stores if line == 0 => {
                        code.push(Statement::when(group.lane[0].clone().equals(Expr::word(0)), stores))
                    }
                    stores => code.block.extend(stores),
                }
            }
        });
    }

    fn serial_part(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        [first, count]: [Expr; 2],
        half: &Expr,
    ) {
        let Pass { group, split, .. } = *self.pass;
        copies.in_runs(code, [Expr::word(0), count], group.shape.runs, |copies, code, start, steps| {
            let position = Position::new(code, first.clone() + start.clone());
            let point = |step| group.owned.point.with(Direction::Step, position.plus(step));
            for handed in &self.handed {
                let line = half.clone() * Expr::word(handed.half) + local_index() * Expr::word(handed.line);
                let start = code.value("", line + start.clone());
                for step in 0..steps {
                    copies.set(code, handed.variable, point(step), handed.stage.load(plus(&start, step)));
                }
            }
            let line =
                code.value("", local_index() * Expr::word(group.shape.tile.size()[1] + PADDING) + start);
            for step in 0..steps {
                copies.weave(code, &split.serial, &[Instance { point: point(step), ..group.owned.clone() }]);
                for (&(_, value), stage) in split.late.iter().zip(&self.late) {
                    let store = stage.store(plus(&line, step), copies.get(code, value, point(step)));
                    code.push(store);
                }
            }
        });
    }

    fn late_part(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, first: &Expr) {
        let Pass { group, split, .. } = *self.pass;
        let (tile, start) = (&group.shape.tile, self.first_step(code, first) - first.clone());
        let line = tile.size()[1] + PADDING;
        let start = code.value("", group.lane[0].clone() * Expr::word(line) + start);
        self.for_steps(copies, code, first, |copies, code, steps| {
            for ((place, _), stage) in split.late.iter().zip(&self.late) {
                for Step { instance, row, later, .. } in steps {
                    let index = copies.evaluate(code, &place.indices[0], instance.point);
                    let value = stage.load(plus(&start, *row as u32 * tile.lanes[0] * line + later));
                    let store = Statement::Store(Place { memory: place.memory, indices: vec![index] }, value);
                    code.push(Statement::when(instance.is_real.clone(), vec![store]));
                }
            }
        });
    }
}
