//! Runs a loop with scans in one pass, where a workgroup that has started is sure to go on.
//!
//! A workgroup draws its block from a counter, so all earlier blocks are under way. It publishes what its block adds, and
//! then waits to hear the same of the blocks before it in its band, and of the bands before that. Neither of those sums
//! waits for any later one. They are folded in order and a stop finishes a band, so a float's bits depend on no timing.

use super::faults::Faults;
use super::protocol::{BARRIER, WORD, atomic, expand_fills, input, local_index, minimum, workgroup_array};
use super::scans::{LANES, Levels, SIDE, identity};
use super::{claims, counts, parallel_loop, pauses, prefetch, reductions};
use crate::ir::{
    Area, ArrayId, AtomicOp, Axis, Block, Builder, Expr, Function, Memory, ParallelLoop, Place, Program,
    ScalarType, Statement, VariableId, any_statement, coordinates, import, replace_statements,
};
use crate::optimize::{Assumptions, Woven, jam, narrow, remove_settled_checks, shared_areas, simplify};
use crate::order::{Dependences, Scan};
use crate::target::Workgroups;
use kernel_abi::Guard;
use kernel_abi::gpu::{Input, MAX_ITERATIONS, OnePass};

const BAND: u32 = OnePass::BAND;
/// The most iterations of an invocation in each form, the fastest first. Workgroup memory has a word for each, so the first takes
/// more than the 32 KiB that some devices have.
pub(super) const STEPS: [u32; 2] = [32, 16];
/// The iterations that an invocation runs together. Their loads mostly come from the cache, unlike those of the sums.
const WOVEN: u32 = 8;
/// An iteration of at most so many operations is held to so many registers, since workgroups spend most of their time
/// waiting, and only many of them keep the memory busy.
const LIGHT: (u64, u32) = (24, 48);
/// The bits of a sum in one word of `Area::Marks`. The top bit says that the word has been written.
const PAYLOAD: u32 = 31;

pub(super) struct Form {
    pub guard: Guard,
    pub function: Function,
    /// The iterations of a block.
    pub size: u32,
    /// As in [`OnePass`].
    pub words: u32,
    pub registers: Option<u32>,
}

/// One scan, whose sums within a block and a band are of its levels' type.
struct Sum<'a> {
    scan: &'a Scan,
    levels: Levels,
    /// What lies before each lane's run within the block.
    starts: ArrayId,
    /// What an iteration adds.
    added: VariableId,
    /// The loop's reduction.
    total: VariableId,
    /// What each lane has heard, and then the fold of each half of that.
    heard: ArrayId,
    /// Its first word among those of a block, and how many it has.
    word: u32,
    words: u32,
}

fn has_check(body: &ParallelLoop) -> bool {
    any_statement(&body.function.body, |own| matches!(own, Statement::Check { .. }))
}

fn has_loop(block: &[Statement]) -> bool {
    any_statement(block, |own| {
        matches!(own, Statement::For { .. } | Statement::Loop { .. } | Statement::Parallel(_))
    })
}

/// There is none if an iteration loops, since others would wait for it, or if what it adds rests on a check. If it `bounds_counts`,
/// there is one only if that settles all its checks.
pub(super) fn lower(
    program: &Program,
    index: usize,
    target: &Workgroups,
    most_steps: u32,
    bounds_counts: bool,
) -> Option<Form> {
    let found: &Dependences = &program.dependences[index];
    let (mut body, mut sums) = (found.open(&program.loops[index]), found.checked_sums.clone()?);
    let terms = &mut Assumptions::guarded(&program.info.parameters, &body);
    let mut give = |scan: &Scan| {
        let given = body.function.add_variable("given", scan.start.ty);
        body.function.body.insert(0, Statement::Assign(scan.running, body.function.read(given)));
        Scan { running: given, ..scan.clone() }
    };
    let scans: Vec<_> = found.scans.iter().map(&mut give).collect();
    for own in [&mut sums, &mut body] {
        simplify(&mut own.function);
        let has_arrays =
            any_statement(&own.function.body, |own| matches!(own.written_memory(), Some(Memory::Array(_))));
        (!has_arrays && !has_loop(&own.function.body)).then_some(())?;
        remove_settled_checks(own, terms);
    }
    (!has_check(&sums) && (!bounds_counts || has_check(&body))).then_some(())?;
    let shared = shared_areas(&mut body, terms);
    let most_added: Vec<_> =
        sums.reductions[1..].iter().map(|&own| counts::most_added(&sums.function.body, own)).collect();
    if bounds_counts {
        for (scan, most) in scans.iter().zip(&most_added) {
            most.and_then(|most| counts::bound(&body, &program.info.context.loops[index], scan, most, terms));
        }
        remove_settled_checks(&mut body, terms);
        (!has_check(&body)).then_some(())?;
    }
    for own in [&mut body, &mut sums] {
        narrow(own, terms);
        // They are the body's variables.
        terms.inputs.clear();
        simplify(&mut own.function);
    }
    let total = body.axes.iter().try_fold(terms.constant(1), |total, axis| {
        let count = terms.invariant(&axis.count)?;
        Some(terms.multiply(total, count))
    })?;
    let most = terms.constant(MAX_ITERATIONS.into());
    terms.require(total, most);
    parallel_loop::expand_updates(&mut body.function, &shared);

    let kinds: Vec<_> = sums.reductions[1..]
        .iter()
        .zip(most_added)
        .map(|(&(own, op), most)| {
            // One payload holds what all of a dispatch adds to a count.
            let is_count = most.is_some_and(|most| most < (1 << PAYLOAD) / (BAND * BAND * LANES * STEPS[0]));
            let ty = sums.function[own].ty;
            if is_count { (own, op, WORD, 1) } else { (own, op, ty, (8 * ty.bytes()).div_ceil(PAYLOAD)) }
        })
        .collect();
    let bytes: u32 = kinds.iter().map(|(_, _, ty, _)| ty.bytes().max(4)).sum();
    let steps = 1 << (4 * most_steps / bytes).max(1).ilog2();
    let operations = [&body, &sums].map(|own| target.costs.time(&own.function, &own.function.body));
    let operations = operations[0]? + operations[1]?;
    // With its loads in the cache, and nothing to check, a small block is the faster one and needs fewer registers.
    let is_lean = target.prefetched > 0 && operations <= LIGHT.0 && bytes == 4 && !has_check(&body);
    (!is_lean || most_steps < STEPS[0]).then_some(())?;
    let registers =
        (operations <= LIGHT.0).then(|| LIGHT.1 + 8 * u32::from(has_check(&body)) - 8 * u32::from(is_lean));
    let weaves = operations * u64::from(steps) <= target.woven_operations.into();
    replace_statements(&mut sums.function, |code, statement| match statement {
        Statement::Reduce(..) => code.push(statement.into_plain()),
        other => code.push(other),
    });
    let first = body.function.variables.len() as u32;
    let adding = import(&mut body, ParallelLoop { reductions: Vec::new(), ..sums });
    let totals: Vec<_> = found.scans.iter().map(|scan| body.reductions[scan.index].0).collect();
    replace_statements(&mut body.function, |code, statement| match statement {
        Statement::Reduce(own, ..) if totals.contains(&own) => {}
        other => code.push(other),
    });

    let claim = body.function.add_variable("claim", WORD);
    let (running, mut words) = (std::mem::take(&mut body.function.body), 0);
    let axes = body.axes.clone();
    body.function.body = Builder::block(&mut body.function, |code| {
        let mut sums = Vec::new();
        for ((scan, &(own, op, ty, own_words)), &total) in scans.iter().zip(&kinds).zip(&totals) {
            let levels = Levels::new(code, ty, op, LANES * steps);
            let heard = workgroup_array(code.function, "heard", super::scans::stored(ty), LANES + 2);
            let starts = workgroup_array(code.function, "starts", super::scans::stored(ty), LANES);
            let added = VariableId(first + own.0);
            sums.push(Sum { scan, levels, starts, added, total, heard, word: words, words: own_words });
            words += own_words;
        }
        let block = OneBlock::new(code, claim, axes, steps, weaves);
        if target.prefetched > 0 {
            let unknown: Vec<_> = scans.iter().map(|scan| scan.running).collect();
            block.prefetch(code, &running, &unknown, target.prefetched);
        }
        block.add_up(code, &sums, adding);
        let carries =
            Exchange { sums: &sums, words, number: code.function.read(claim), nap: target.nap }.run(code);
        block.run(code, &sums, &carries, running, (program, target));
    });
    expand_fills(&mut body.function);
    let counter = [0, BAND / 2].map(|word| Place::area(Area::Marks, Expr::word(word)));
    claims::wrap_with(
        &mut body,
        LANES,
        Expr::word(BAND),
        claim,
        &[],
        Some(claims::InOrder { words: counter, led: &totals }),
    );
    // Others may be waiting for a block.
    pauses::forgo(&mut body.function);
    Some(Form { guard: terms.guard(), function: body.function, size: LANES * steps, words, registers })
}

struct OneBlock {
    axes: Vec<Axis>,
    steps: u32,
    weaves: bool,
    first: Expr,
    length: Expr,
}

impl OneBlock {
    /// Asks for the loads of the block that lies `distance` iterations ahead, so that memory stays busy while this one waits.
    fn prefetch(
        &self,
        code: &mut Builder<'_>,
        iteration: &[Statement],
        unknown: &[VariableId],
        distance: u32,
    ) {
        let offset = code.value("", Expr::word(distance) + local_index() * Expr::word(self.steps));
        code.when(offset.clone().less(input(Input::End) - self.first.clone()), |code| {
            let counts: Vec<_> = self.axes.iter().map(|axis| axis.count.clone()).collect();
            let places = coordinates(code.value("", self.first.clone() + offset), &counts);
            let given =
                self.axes.iter().zip(places).map(|(axis, place)| (axis.counter, place.cast(axis.count.ty)));
            prefetch::write(code, iteration, given, unknown);
        });
    }

    fn new(code: &mut Builder<'_>, claim: VariableId, axes: Vec<Axis>, steps: u32, weaves: bool) -> Self {
        let size = Expr::word(LANES * steps);
        let first = code.value("first", input(Input::Origin) + code.function.read(claim) * size.clone());
        let length = code.value("length", minimum(input(Input::End) - first.clone(), size));
        Self { axes, steps, weaves, first, length }
    }

    /// Has each invocation run `iteration` at each of its steps, which `step` holds, and `beyond` past the loop's end. Up
    /// to `most` steps are woven.
    fn cover(&self, function: &mut Function, step: VariableId, most: u32, iteration: Block, beyond: Block) {
        let offset = function.read(step) * Expr::word(LANES) + local_index();
        let counts: Vec<_> = self.axes.iter().map(|axis| axis.count.clone()).collect();
        let places = self.axes.iter().zip(coordinates(self.first.clone() + offset.clone(), &counts));
        function.body =
            places.map(|(axis, place)| Statement::Assign(axis.counter, place.cast(axis.count.ty))).collect();
        function.body.extend(iteration);
        simplify(function);
        let (round, together) = (function.add_variable("round", WORD), most.min(self.steps));
        let first = function.read(round) * Expr::word(together);
        let copies: Vec<_> = (0..together).map(|own| vec![(step, first.clone() + Expr::word(own))]).collect();
        let woven = self.weaves.then(|| jam(function, &copies)).filter(|woven| woven.head.is_empty());
        let then = std::mem::take(&mut function.body);
        let body =
            vec![Statement::If { condition: offset.less(self.length.clone()), then, otherwise: beyond }];
        let (label, start, end) = (function.add_label(), Expr::word(0), Expr::word(self.steps));
        let in_turn = vec![Statement::For { label, counter: step, start, end, body }];
        function.body = match woven {
            Some(Woven { rest, .. }) => {
                let condition = self.length.clone().equals(Expr::word(LANES * self.steps));
                let (label, start, end) =
                    (function.add_label(), Expr::word(0), Expr::word(self.steps / together));
                let then = match together == self.steps {
                    true => [vec![Statement::Assign(round, start)], rest].concat(),
                    false => vec![Statement::For { label, counter: round, start, end, body: rest }],
                };
                vec![Statement::If { condition, then, otherwise: in_turn }]
            }
            None => in_turn,
        };
        crate::optimize::simplify_loops_kept(function);
    }

    /// Fills the first two levels, and leaves each row's sum in the third.
    fn add_up(&self, code: &mut Builder<'_>, sums: &[Sum<'_>], adding: Block) {
        let step = code.function.add_variable("step", WORD);
        let put = |code: &mut Builder<'_>, adding: Block| {
            let place = code.function.read(step);
            Builder::block(code.function, |code| {
                sums.iter().for_each(|sum| {
                    code.assign(sum.added, identity(code.function[sum.added].ty, sum.levels.op))
                });
                code.block.extend(adding);
                for sum in sums {
                    let added = code.function.read(sum.added).cast(sum.levels.ty);
                    code.push(sum.levels.store_striped(place.clone(), added));
                }
            })
        };
        let (iteration, beyond) = (put(code, adding), put(code, Block::new()));
        self.cover(code.function, step, self.steps, iteration, beyond);
        code.block.append(&mut code.function.body);
        for (level, lanes, length) in [(0, LANES, self.steps), (1, SIDE, SIDE)] {
            code.push(BARRIER);
            code.when(local_index().less(Expr::word(lanes)), |code| {
                for Sum { levels, .. } in sums {
                    levels.scan(code, level, local_index(), length, identity(levels.ty, levels.op));
                }
            });
        }
        code.push(BARRIER);
    }

    fn run(
        &self,
        code: &mut Builder<'_>,
        sums: &[Sum<'_>],
        carries: &[Expr],
        running: Block,
        (program, target): (&Program, &Workgroups),
    ) {
        let step = code.function.add_variable("step", WORD);
        let own = code.function.read(step);
        let offset = own.clone() * Expr::word(LANES) + local_index();
        code.function.body = running;
        let rank = self.first.clone() - input(Input::Origin) + offset;
        let faults = Faults::iteration(code.function, program, LANES, rank, target);
        let starts = sums.iter().zip(carries).map(|(Sum { scan, levels, starts, .. }, carry)| {
            let before = levels.before_striped(*starts, own.clone(), self.steps).cast(carry.ty);
            Statement::Assign(scan.running, carry.clone().binary(levels.op.into(), before))
        });
        let iteration = starts.chain(std::mem::take(&mut code.function.body)).collect();
        self.cover(code.function, step, WOVEN, iteration, Block::new());
        faults.iter().for_each(|faults| faults.lower(code.function));
        code.block.append(&mut code.function.body);
    }
}

/// What blocks tell each other. `Area::Marks` holds the counter and its limit, a record for each band and then one for each block.
/// The same words of a band's records lie side by side.
struct Exchange<'a> {
    sums: &'a [Sum<'a>],
    /// Of a record.
    words: u32,
    number: Expr,
    /// As in [`Workgroups`].
    nap: u32,
}

impl Exchange<'_> {
    fn place(&self, record: Expr, sum: &Sum<'_>, word: u32) -> Place {
        let (row, size) = (record.clone() / Expr::word(BAND) * Expr::word(self.words), Expr::word(BAND));
        Place::area(Area::Marks, (row + Expr::word(1 + sum.word + word)) * size.clone() + record % size)
    }

    fn publish(&self, code: &mut Builder<'_>, record: Expr, sum: &Sum<'_>, value: Expr) {
        let bits = code.value("", value.unsigned_bits().cast(ScalarType::U64));
        for word in 0..sum.words {
            let part = (bits.clone() >> Expr::word(PAYLOAD * word)).cast(WORD) | Expr::word(1 << PAYLOAD);
            code.push(atomic(self.place(record.clone(), sum, word), AtomicOp::Store(part)));
        }
    }

    /// Reads a record into the lane's elements of `heard`, and says whether all of it had arrived.
    fn listen(&self, code: &mut Builder<'_>, record: Expr) -> Expr {
        let mut all = Expr::word(u32::MAX);
        for sum in self.sums {
            let (ty, mut bits) = (sum.levels.ty, Expr::constant(ScalarType::U64, 0));
            for word in 0..sum.words {
                let part = code.fetch(WORD, self.place(record.clone(), sum, word), AtomicOp::Load);
                all = all & part.clone();
                bits = bits
                    | (part & Expr::word(!(1 << PAYLOAD))).cast(ScalarType::U64)
                        << Expr::word(PAYLOAD * word);
            }
            code.push(
                sum.tell(
                    local_index(),
                    bits.cast(ScalarType::integer(8 * ty.bytes(), false)).into_scalar(ty),
                ),
            );
        }
        Expr::word(1 << PAYLOAD).at_most(all)
    }

    /// Has the lanes for which `waits` holds listen until their records have arrived, or once unless `insists`.
    fn wait(&self, code: &mut Builder<'_>, record: &Expr, waits: VariableId, insists: Expr) {
        let label = code.function.add_label();
        let body = Builder::block(code.function, |code| {
            code.block.extend((self.nap > 0).then_some(Statement::Nap(self.nap)));
            let has_arrived = self.listen(code, record.clone());
            code.assign(waits, !has_arrived);
            code.push(Statement::when(!(code.function.read(waits) & insists), vec![Statement::Break(label)]));
        });
        code.push(Statement::when(code.function.read(waits), vec![Statement::Loop { label, body }]));
        code.push(BARRIER);
    }

    /// Folds `count` of the values that have been heard into `start`, from the one at `first`. Floats go in order.
    fn fold(code: &mut Builder<'_>, sum: &Sum<'_>, start: Expr, first: u32, count: Expr) -> Expr {
        let total = code.variable("", start);
        code.count(Expr::word(0), super::protocol::divide_up(count, SIDE), |code, row| {
            let heard = |place| sum.heard(row.clone() * Expr::word(SIDE) + Expr::word(first + place));
            let mut values: Vec<_> = (0..SIDE).map(|place| code.value("", heard(place))).collect();
            if !sum.levels.ty.is_float() {
                values = vec![reductions::fold(sum.levels.op, values.into_iter())];
            }
            for value in values {
                code.assign(total, code.function.read(total).binary(sum.levels.op.into(), value));
            }
        });
        code.function.read(total)
    }

    /// Gives each scan's value at the start of the block. The first half of the lanes listen to blocks, and the rest to bands.
    fn run(&self, code: &mut Builder<'_>) -> Vec<Expr> {
        let (size, lane) = (Expr::word(BAND), local_index());
        let band = code.value("band", self.number.clone() / size.clone());
        let within = code.value("", self.number.clone() % size.clone());
        let owns: Vec<_> = self
            .sums
            .iter()
            .map(|sum| code.variable("own", identity(sum.levels.ty, sum.levels.op)))
            .collect();
        let is_leader = lane.clone().equals(Expr::word(0));
        code.when(is_leader.clone(), |code| {
            for (sum @ Sum { levels, .. }, &own) in self.sums.iter().zip(&owns) {
                let total = levels.scan(code, 2, Expr::word(0), SIDE, identity(levels.ty, levels.op));
                code.assign(own, total.clone());
                self.publish(code, size.clone() + self.number.clone(), sum, total);
            }
        });
        let is_low = code.value("", lane.clone().less(size.clone()));
        let (block, other_band) =
            (size.clone() + band.clone() * size.clone() + lane.clone(), lane.clone() - size);
        let record = code.value("", is_low.clone().select(block, other_band.clone()));
        let is_earlier =
            is_low.clone().select(lane.clone().less(within.clone()), other_band.less(band.clone()));
        let waits = code.variable("waits", is_earlier);
        for sum in self.sums {
            code.push(sum.tell(lane.clone(), identity(sum.levels.ty, sum.levels.op)));
        }
        self.wait(code, &record, waits, is_low);
        code.block.extend(self.sums.iter().map(|sum| sum.levels.note_start(sum.starts)));

        code.when(is_leader.clone(), |code| {
            let is_last = within.clone().equals(Expr::word(BAND - 1))
                | (self.number.clone() + Expr::word(1)).equals(input(Input::Claims));
            for (sum @ Sum { levels, .. }, &own) in self.sums.iter().zip(&owns) {
                let before = Self::fold(code, sum, identity(levels.ty, levels.op), 0, within.clone());
                code.push(sum.tell(Expr::word(LANES), before.clone()));
                code.when(is_last.clone(), |code| {
                    let whole = code.value("", before.binary(levels.op.into(), code.function.read(own)));
                    self.publish(code, band.clone(), sum, whole.clone());
                    code.assign(sum.total, whole.cast(sum.scan.start.ty));
                });
            }
        });
        self.wait(code, &record, waits, Expr::boolean(true));

        // A count's sums are narrower than its start, and may be added in any order.
        let is_whole = |sum: &Sum<'_>| sum.levels.ty == sum.scan.start.ty;
        code.when(is_leader, |code| {
            for sum @ Sum { levels, scan, .. } in self.sums {
                let start = if is_whole(sum) { scan.start.clone() } else { identity(levels.ty, levels.op) };
                let bands = Self::fold(code, sum, start, BAND, band.clone());
                code.push(sum.tell(
                    Expr::word(LANES + 1),
                    bands.binary(levels.op.into(), sum.heard(Expr::word(LANES))),
                ));
            }
        });
        code.push(BARRIER);
        let carry = |sum: &Sum<'_>| {
            let (heard, start) = (sum.heard(Expr::word(LANES + 1)), sum.scan.start.clone());
            code.value("carry", if is_whole(sum) { heard } else { start.clone() + heard.cast(start.ty) })
        };
        self.sums.iter().map(carry).collect()
    }
}

impl Sum<'_> {
    fn tell(&self, index: Expr, value: Expr) -> Statement {
        Statement::Store(
            Place::element(self.heard, vec![index]),
            value.cast(super::scans::stored(self.levels.ty)),
        )
    }

    fn heard(&self, index: Expr) -> Expr {
        let ty = self.levels.ty;
        Expr::load(super::scans::stored(ty), Place::element(self.heard, vec![index])).cast(ty)
    }
}
