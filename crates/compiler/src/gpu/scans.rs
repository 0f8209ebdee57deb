//! Runs a loop with scans in blocks, each of which is one claim.
//!
//! The host has summed each block, and passes its starting values in `Area::Carries`. The workgroup works out what
//! each iteration adds, scans that in workgroup memory, and then runs the iterations, each from its own value.

use super::protocol::{WORD, input, local_index, workgroup_array};
use crate::ir::{
    Area, ArrayId, Axis, Block, Builder, Expr, Level, Parallel, ParallelLoop, Place, Query, ReduceOp,
    ScalarType, Statement, VariableId, coordinates, for_each_statement_mut, import,
};
use crate::order::{Dependences, Scan};
use kernel_abi::gpu::Input;

/// The lanes stand in so many rows of this length.
pub(super) const SIDE: u32 = 16;
pub(super) const LANES: u32 = SIDE * SIDE;
const MOST_STEPS: u32 = 8;
/// The workgroup memory for all of a loop's scans, unless one step needs more.
const MOST_BYTES: u32 = 20 << 10;
/// A word is left out after so many, which keeps lanes that each walk their own run out of each other's banks.
const BANKS: u32 = 32;

pub(super) struct Blocks<'a> {
    scans: &'a [Scan],
    sums: &'a ParallelLoop,
    /// The iterations that each lane runs.
    steps: u32,
}

/// One scan's workgroup arrays: what lies before each iteration within its run, each run within its row, and each row.
pub(super) struct Levels {
    pub op: ReduceOp,
    pub ty: ScalarType,
    arrays: [ArrayId; 3],
}

/// Narrow values and `bool`s are kept in words, which every device can share.
pub(super) fn stored(ty: ScalarType) -> ScalarType {
    if ty.bits() < 32 { WORD } else { ty }
}

impl<'a> Blocks<'a> {
    pub fn of(found: &'a Dependences) -> Option<Self> {
        let bytes: u32 = found.scans.iter().map(|scan| stored(scan.start.ty).bytes()).sum();
        let steps = 1 << (MOST_BYTES / LANES / bytes.max(1)).saturating_sub(2).clamp(1, MOST_STEPS).ilog2();
        Some(Self { scans: &found.scans, sums: found.sums.as_ref()?, steps })
    }

    /// The iterations of a block.
    pub fn size(&self) -> u32 {
        LANES * self.steps
    }

    /// A loop over the blocks that only sums them.
    pub fn summing(&self) -> ParallelLoop {
        self.over_blocks(self.sums.clone(), |code, block, iteration| {
            block.lanes(code, LANES, |code, lane| {
                code.count(Expr::word(0), Expr::word(self.steps), |code, step| {
                    block.run(code, step * Expr::word(LANES) + lane, iteration)
                });
            });
        })
    }

    /// A loop over the blocks that runs `body`, which reads the running variables.
    pub fn running(&self, mut body: ParallelLoop) -> ParallelLoop {
        let mut sums = ParallelLoop { reductions: Vec::new(), ..self.sums.clone() };
        for_each_statement_mut(&mut sums.function.body, &mut |own| {
            *own = std::mem::replace(own, Statement::Return).into_plain()
        });
        let first = body.function.variables.len() as u32;
        let added: Vec<_> =
            self.sums.reductions.iter().map(|&(own, op)| (VariableId(first + own.0), op)).collect();
        let adding = import(&mut body, sums);
        self.over_blocks(body, |code, block, iteration| {
            let levels: Vec<_> = added[1..]
                .iter()
                .map(|&(own, op)| Levels::new(code, code.function[own].ty, op, self.size()))
                .collect();
            block.lanes(code, LANES, |code, lane| {
                code.count(Expr::word(0), Expr::word(self.steps), |code, step| {
                    let offset = code.value("", step * Expr::word(LANES) + lane);
                    added.iter().for_each(|&(own, op)| code.assign(own, identity(code.function[own].ty, op)));
                    block.run(code, offset.clone(), adding);
                    for (levels, &(own, _)) in levels.iter().zip(&added[1..]) {
                        code.push(levels.store(0, offset.clone(), code.function.read(own)));
                    }
                });
            });
            for (level, lanes, length) in [(0, LANES, self.steps), (1, SIDE, SIDE), (2, 1, SIDE)] {
                block.lanes(code, lanes, |code, lane| {
                    for (levels, index) in levels.iter().zip(0..) {
                        let start =
                            if level < 2 { identity(levels.ty, levels.op) } else { self.carry(block, index) };
                        levels.scan(code, level, lane.clone(), length, start);
                    }
                });
            }
            // One lanes loop for each step, so that faults come in the order of their iterations.
            code.count(Expr::word(0), Expr::word(self.steps), |code, step| {
                block.lanes(code, LANES, |code, lane| {
                    let offset = code.value("", step * Expr::word(LANES) + lane);
                    let run = code.value("", offset.clone() / Expr::word(self.steps));
                    for (levels, scan) in levels.iter().zip(self.scans) {
                        let places =
                            [(2, run.clone() / Expr::word(SIDE)), (1, run.clone()), (0, offset.clone())];
                        let parts = places.into_iter().map(|(level, index)| levels.load(level, index));
                        code.assign(
                            scan.running,
                            parts.reduce(|a, b| a.binary(levels.op.into(), b)).expect("there are three"),
                        );
                    }
                    block.run(code, offset, iteration);
                });
            });
        })
    }

    fn carry(&self, block: &OneBlock, index: u32) -> Expr {
        let (ty, count) = (self.scans[index as usize].start.ty, Expr::word(self.scans.len() as u32));
        let place = Place::area(Area::Carries, block.number.clone() * count + Expr::word(index));
        Expr::load(ScalarType::U64, place)
            .cast(ScalarType::integer(8 * stored(ty).bytes(), false))
            .into_scalar(ty)
    }

    fn over_blocks(
        &self,
        body: ParallelLoop,
        write: impl FnOnce(&mut Builder<'_>, &OneBlock, Block),
    ) -> ParallelLoop {
        let ParallelLoop { axes, reductions, mut function } = body;
        let (iteration, size) = (std::mem::take(&mut function.body), axes[0].count.ty);
        // Where a claim is one iteration, as with lanes, the counter is the origin plus the claim.
        let counter = function.add_variable("block", size);
        function.body = Builder::block(&mut function, |code| {
            let number = code.value("", code.function.read(counter).cast(WORD) - input(Input::Origin));
            let wide = |input| Expr::query(Query::Input(input), ScalarType::U64);
            let skipped =
                number.clone().cast(ScalarType::U64) * Expr::constant(ScalarType::U64, self.size().into());
            let first = code.value("first", wide(Input::Origin) + skipped);
            let block =
                OneBlock { number, first, end: wide(Input::End), axes, reductions: reductions.clone() };
            write(code, &block, iteration);
        });
        ParallelLoop {
            axes: vec![Axis { counter, count: Expr::constant(size, size.mask()) }],
            reductions,
            function,
        }
    }
}

struct OneBlock {
    number: Expr,
    first: Expr,
    end: Expr,
    /// Those of the loop itself.
    axes: Vec<Axis>,
    reductions: Vec<(VariableId, ReduceOp)>,
}

impl OneBlock {
    fn lanes(&self, code: &mut Builder<'_>, count: u32, write: impl FnOnce(&mut Builder<'_>, Expr)) {
        let size = self.axes[0].count.ty;
        let (label, counter) = (code.function.add_label(), code.function.add_variable("lane", size));
        let lane = code.function.read(counter).cast(WORD);
        let body = Builder::block(code.function, |code| write(code, lane));
        let (axes, reductions) =
            (vec![Axis { counter, count: Expr::constant(size, count.into()) }], self.reductions.clone());
        code.push(Statement::Parallel(Parallel {
            label,
            level: Level::Lanes,
            is_unordered: false,
            axes,
            reductions,
            body,
        }));
    }

    /// Runs `iteration` as the one at this offset in the block, if there is one.
    fn run(&self, code: &mut Builder<'_>, offset: Expr, iteration: Block) {
        let number = code.value("", self.first.clone() + offset.cast(ScalarType::U64));
        code.when(number.clone().less(self.end.clone()), |code| {
            let counts: Vec<_> = self.axes.iter().map(|axis| axis.count.clone()).collect();
            for (axis, place) in self.axes.iter().zip(coordinates(number, &counts)) {
                code.assign(axis.counter, place.cast(axis.count.ty));
            }
            code.block.extend(iteration);
        });
    }
}

impl Levels {
    pub fn new(code: &mut Builder<'_>, ty: ScalarType, op: ReduceOp, size: u32) -> Self {
        let array =
            |length: u32| workgroup_array(code.function, "before", stored(ty), length + length / BANKS);
        Self { op, ty, arrays: [size, LANES, SIDE].map(array) }
    }

    fn place(&self, level: usize, index: Expr) -> Place {
        Place::element(self.arrays[level], vec![index.clone() + index / Expr::word(BANKS)])
    }

    pub fn load(&self, level: usize, index: Expr) -> Expr {
        Expr::load(stored(self.ty), self.place(level, index)).cast(self.ty)
    }

    pub fn store(&self, level: usize, index: Expr, value: Expr) -> Statement {
        Statement::Store(self.place(level, index), value.cast(stored(self.ty)))
    }

    /// The place of the value at `step * span + lane`, where the span is a multiple of `BANKS`. The step is kept apart, so
    /// that a constant one becomes an immediate offset.
    fn striped(&self, level: usize, step: Expr, span: u32, lane: Expr) -> Place {
        let mut place = self.place(level, lane);
        place.indices[0] = place.indices[0].take() + step * Expr::word(span + span / BANKS);
        place
    }

    /// Sets what the invocation's iteration at this step adds.
    pub fn store_striped(&self, step: Expr, value: Expr) -> Statement {
        Statement::Store(self.striped(0, step, LANES, local_index()), value.cast(stored(self.ty)))
    }

    /// Has each lane note in `starts` what lies before its run, once all three levels have been scanned.
    pub fn note_start(&self, starts: ArrayId) -> Statement {
        let start = self
            .load(2, local_index() / Expr::word(SIDE))
            .binary(self.op.into(), self.load(1, local_index()));
        Statement::Store(Place::element(starts, vec![local_index()]), start.cast(stored(self.ty)))
    }

    /// What lies before the invocation's iteration at this step, where a run has `steps` iterations.
    pub fn before_striped(&self, starts: ArrayId, step: Expr, steps: u32) -> Expr {
        let run = local_index() / Expr::word(steps) + step.clone() * Expr::word(LANES / steps);
        let places = [Place::element(starts, vec![run]), self.striped(0, step, LANES, local_index())];
        let [start, own] = places.map(|place| Expr::load(stored(self.ty), place).cast(self.ty));
        start.binary(self.op.into(), own)
    }

    /// Replaces each value in a lane's run by the fold of those before it, and hands the total to the next level. The
    /// length divides `BANKS`.
    pub fn scan(&self, code: &mut Builder<'_>, level: usize, lane: Expr, length: u32, start: Expr) -> Expr {
        let first = code.value("", self.place(level, lane.clone() * Expr::word(length)).indices.remove(0));
        let place = |offset| Place::element(self.arrays[level], vec![first.clone() + Expr::word(offset)]);
        let load = |offset| Expr::load(stored(self.ty), place(offset)).cast(self.ty);
        let values: Vec<_> = (0..length).map(|offset| code.value("", load(offset))).collect();
        let mut total = code.value("", start);
        for (offset, value) in (0..).zip(values) {
            code.push(Statement::Store(place(offset), total.clone().cast(stored(self.ty))));
            total = code.value("", total.binary(self.op.into(), value));
        }
        code.block.extend((level < 2).then(|| self.store(level + 1, lane, total.clone())));
        total
    }
}

pub(super) fn identity(ty: ScalarType, op: ReduceOp) -> Expr {
    Expr::constant(ty, op.identity(ty))
}
