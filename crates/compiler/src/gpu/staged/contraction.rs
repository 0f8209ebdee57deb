//! Loops in which a row of iterations shares some of an inner loop's loads and a column shares others, as in a product
//! of matrices.
//!
//! Each invocation keeps the accumulators of a block of iterations in registers. The workgroup fetches the operands of
//! the next few steps while it works through those in the other half of its workgroup memory.

use super::super::protocol::{BARRIER, local_index, minimum};
use super::copies::{Copies, Instance, Point, Position};
use super::fold::Folding;
use super::grid::{self, SIDES, Tile};
use super::longest_first::LongestFirst;
use super::nest::{Inner, Nest};
use super::settle::keep_within;
use super::{Stage, StagedForm, plus};
use crate::ir::{Block, Builder, Expr, ExprKind, Statement, VariableId, written_memories};
use crate::optimize::accesses::{Direction, Strides};
use crate::optimize::variables::{assigned, read};
use crate::target::{ContractionShape, Staging, TileShape, VectorShape};
use kernel_abi::gpu::MAX_ITERATIONS;
use rustc_hash::FxHashSet;

/// So many of an invocation's operands lie side by side in workgroup memory, and are moved at once.
const QUAD: u32 = 4;
const MOST_REGISTERS: u32 = 255;

/// A load that the iterations of a row or of a column share.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub load: VariableId,
    /// The side along which it differs.
    pub side: usize,
    pub index: Strides,
}

impl Operand {
    /// Whether its steps lie side by side, rather than its rows or columns.
    pub fn lies_along_steps(&self) -> bool {
        self.index.is_dense(Direction::Step)
            || self.index.is_near(Direction::Step) && !self.index.is_near(SIDES[self.side])
    }
}

/// The second shape is that of a fold's vector.
pub(super) fn form(
    nest: &Nest,
    (shape, vector): (&ContractionShape, Option<&VectorShape>),
    staging: &Staging,
) -> Option<StagedForm> {
    let operands: Vec<_> = nest.loops.iter().map(|inner| operands(nest, inner)).collect::<Option<_>>()?;
    let carried = nest.loops.iter().flat_map(|inner| &assigned(&inner.body) - &nest.within_step);
    let words: u32 = carried.map(|variable| nest.function()[variable].ty.bytes().div_ceil(4)).sum();
    let [rows, columns] = shape.tile.each;
    // Accumulators may take half the registers. Only the smallest tile is given more.
    let registers = shape.tile.registers.max(2 * words * rows * columns);
    let is_smallest = staging.contractions.last() == Some(shape);
    (registers == shape.tile.registers || is_smallest && registers <= MOST_REGISTERS).then_some(())?;
    let operations = nest.loops.iter().map(|inner| inner.operations).max()?.max(1) * rows * columns;
    let depth = shape.depth;
    (operations * depth <= staging.statements).then_some(())?;

    let mut outline = grid::outline("contraction", nest, &shape.tile, shape.shortest_side)?;
    let folding = match &nest.fold {
        Some(fold) => {
            if let Some((length, vector)) = fold.vector.length.as_ref().zip(vector) {
                keep_within(&mut outline.terms, length.term, 1, vector.longest());
            }
            Some(Folding::of(nest, fold, (shape, vector), staging)?)
        }
        None => {
            keep_within(&mut outline.terms, nest.iterations, shape.fewest_iterations, MAX_ITERATIONS);
            None
        }
    };
    for inner in &nest.loops {
        keep_within(&mut outline.terms, inner.steps.term, depth, MAX_ITERATIONS);
    }
    let order = LongestFirst::of(nest, &mut outline, staging.ordered_bands);
    let mut form = outline.finish(nest, |code, claim| {
        let claim = order.map_or(claim.clone(), |order| order.band(code, nest, claim));
        let tile = Tile::new(code, nest, &shape.tile, shape.shortest_side, claim);
        // Neighbouring lanes take two rows in turn, so that each pair of them reads one quad, which halves the traffic.
        let (two, across) = (Expr::word(2), Expr::word(shape.tile.lanes[1]));
        let pair = local_index() / two.clone();
        let lane = [pair.clone() / across.clone() * two.clone() + local_index() % two, pair % across];
        let lane = lane.map(|place| code.value("lane", place));
        let accumulate = |copies: &mut Copies<'_>, code: &mut Builder<'_>, tile: Tile| {
            let instances = tile.instances(code, &shape.tile, &lane);
            let contraction = Contraction { shape: &shape.tile, depth, tile, lane: lane.clone(), instances };
            for (inner, operands) in nest.loops.iter().zip(&operands) {
                contraction.by_rows(copies, code, &inner.before);
                contraction.inner_loop(copies, code, inner, operands);
            }
            if nest.fold.is_none() {
                contraction.by_rows(copies, code, &nest.last);
            }
            contraction.instances
        };
        match folding {
            Some(folding) => folding.write(code, tile, &lane, accumulate),
            None => _ = accumulate(&mut Copies::new(nest), code, tile),
        }
    });
    form.registers = registers;
    // The shape's registers leave room for three operands. Spilling costs more than a second workgroup gains.
    if rows * columns >= shape.tile.registers / 2 && operands.iter().any(|own| own.len() > 3) {
        form.registers = MOST_REGISTERS;
    }
    form.name.extend(vector.map(|vector| format!("_vector_{}", vector.longest())));
    Some(form)
}

/// `None` unless a loop shares loads both ways, and has no access of a single iteration's own.
pub(super) fn operands(nest: &Nest, inner: &Inner) -> Option<Vec<Operand>> {
    let mut operands = Vec::new();
    for (load, index) in nest.loads(&inner.body).into_iter().filter(|(_, index)| index.moves(Direction::Step))
    {
        match SIDES.map(|side| index.moves(side)) {
            [true, true] => return None,
            [false, false] => {}
            [_, is_column] => operands.push(Operand { load, side: is_column.into(), index }),
        }
    }
    let has_both = [0, 1].iter().all(|&side| operands.iter().any(|operand| operand.side == side));
    (has_both && written_memories(&inner.body).is_empty()).then_some(operands)
}

struct Contraction<'a> {
    shape: &'a TileShape,
    depth: u32,
    tile: Tile,
    lane: [Expr; 2],
    instances: Vec<Instance>,
}

/// An operand's workgroup memory: two halves, each with a line for every step.
struct Staged {
    operand: Operand,
    stage: Stage,
    line: u32,
    /// What this invocation fetches.
    quads: Vec<Quad>,
}

struct Quad {
    step: Expr,
    /// Its operands, each with the variable that holds it between two rounds.
    values: Vec<(Point, VariableId)>,
    /// Its place in a half.
    place: Expr,
}

impl Staged {
    /// Loads for the round that starts at step `first`.
    fn fetch(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, first: &Expr) {
        for quad in &self.quads {
            let step = Position::new(code, first.clone() + quad.step.clone());
            for &(point, held) in &quad.values {
                let value = copies.get(code, self.operand.load, point.with(Direction::Step, step));
                code.assign(held, value);
            }
        }
    }

    /// Stores what was fetched in the half that starts after this many lines.
    fn hand_over(&self, code: &mut Builder<'_>, lines: &Expr) {
        for quad in &self.quads {
            let place = code.value("", lines.clone() * Expr::word(self.line) + quad.place.clone());
            for (index, &(_, held)) in (0..).zip(&quad.values) {
                code.push(self.stage.store(plus(&place, index), code.function.read(held)));
            }
        }
    }
}

/// Makes `sum = sum + x` of the three statements that a flat body has for it, since a step is written out many times.
fn merge_copies(body: &Block, within_step: &FxHashSet<VariableId>) -> Block {
    let (reads, mut merged) = (read(body), Block::new());
    let is_read_once = |variable| reads.iter().filter(|&&read| read == variable).count() == 1;
    for mut statement in body.iter().cloned() {
        if let (Some(Statement::Assign(earlier, value)), Statement::Assign(_, next)) =
            (merged.last(), &mut statement)
            && within_step.contains(earlier)
            && is_read_once(*earlier)
            && (value.is_atom() || next.is_atom())
            && next.any(|part| part.as_variable() == Some(*earlier))
        {
            next.rewrite(&mut |part| {
                if part.kind == ExprKind::Variable(*earlier) {
                    *part = value.clone();
                }
            });
            merged.pop();
        }
        merged.push(statement);
    }
    merged
}

impl Contraction<'_> {
    /// One row of iterations at a time, so that few values are alive besides the accumulators.
    fn by_rows(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, block: &[Statement]) {
        copies.scoped(|copies| {
            self.instances.chunks(self.shape.each[1] as usize).for_each(|row| copies.weave(code, block, row))
        });
    }

    fn stage(&self, code: &mut Builder<'_>, operand: Operand) -> Staged {
        let (tile, depth, side) = (self.shape, self.depth, operand.side);
        // The padding spreads the steps of one quad over the banks.
        let (quads, line, lanes) = (tile.size()[side] / QUAD, tile.size()[side] + QUAD, tile.lanes[side]);
        let stage = Stage::new(code, code.function[operand.load].ty, 2 * depth * line);
        assert!(
            (quads * depth).is_multiple_of(tile.group_size()),
            "a workgroup fetches whole rounds of quads"
        );
        let quad = |round| {
            let number = plus(&local_index(), round * tile.group_size());
            let [step, quad] = match operand.lies_along_steps() {
                true => [number.clone() % Expr::word(depth), number / Expr::word(depth)],
                false => [number.clone() / Expr::word(quads), number % Expr::word(quads)],
            }
            .map(|value| code.value("", value));
            let start = quad.clone() % Expr::word(lanes)
                + quad.clone() / Expr::word(lanes) * Expr::word(QUAD * lanes);
            let spots = self.tile.sides[side].spots(code, start, lanes, QUAD);
            let points = spots.iter().map(|spot| self.tile.plane.with(SIDES[side], spot.0));
            let values =
                points.map(|point| (point, code.function.add_variable("fetched", stage.ty))).collect();
            let place = code.value("", step.clone() * Expr::word(line) + quad * Expr::word(QUAD));
            Quad { step, values, place }
        };
        Staged { operand, stage, line, quads: (0..quads * depth / tile.group_size()).map(quad).collect() }
    }

    fn inner_loop(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        inner: &Inner,
        operands: &[Operand],
    ) {
        let staged: Vec<_> = operands.iter().map(|&operand| self.stage(code, operand)).collect();
        let ([zero, one], depth) = ([0, 1].map(Expr::word), Expr::word(self.depth));
        let steps = copies.evaluate(code, &inner.steps.value, Point::default());
        // The last round is moved back to end with the loop, and skips the steps that the one before it has taken.
        let last = code.value("last", steps.clone() - depth.clone());
        let rounds = code.value("rounds", (steps - one.clone()) / depth.clone());
        // What is fetched at the end of one round is handed over at the end of the next. Within a round, a driver would
        // move the loads down to their use.
        let fetch = |copies: &mut Copies<'_>, code: &mut Builder<'_>, round: Expr| {
            let first = code.value("", minimum(round * depth.clone(), last.clone()));
            staged.iter().for_each(|staged| staged.fetch(copies, code, &first));
        };
        let hand_over = |code: &mut Builder<'_>, half: Expr| {
            let lines = code.value("", half * depth.clone());
            staged.iter().for_each(|staged| staged.hand_over(code, &lines));
            code.push(BARRIER);
        };
        fetch(copies, code, zero.clone());
        hand_over(code, zero.clone());
        fetch(copies, code, one.clone());
        let body = merge_copies(&inner.body, &copies.nest.within_step);
        copies.count(code, [zero.clone(), rounds.clone()], |copies, code, round| {
            let first = Position::new(code, round.clone() * depth.clone());
            let half = code.value("half", round.clone() & one.clone());
            let starts = self.starts(code, &staged, &half, &zero);
            (0..self.depth).for_each(|step| self.step(copies, code, &body, (&staged, &starts), first, step));
            hand_over(code, half ^ one.clone());
            fetch(copies, code, plus(&round, 2));
        });
        let skipped = rounds.clone() * depth.clone() - last.clone();
        copies.count(code, [skipped, depth], |copies, code, step| {
            let starts = self.starts(code, &staged, &(rounds & one), &step);
            let position = Position::new(code, last + step);
            self.step(copies, code, &body, (&staged, &starts), position, 0);
        });
    }

    /// Where this invocation's first quad of each operand lies.
    fn starts(&self, code: &mut Builder<'_>, staged: &[Staged], half: &Expr, step: &Expr) -> Vec<Expr> {
        let lines = half.clone() * Expr::word(self.depth) + step.clone();
        let start = |staged: &Staged| {
            let within = self.lane[staged.operand.side].clone() * Expr::word(QUAD);
            code.value("", lines.clone() * Expr::word(staged.line) + within)
        };
        staged.iter().map(start).collect()
    }

    /// The step that comes `later` than `first`, whose operands lie at `starts`.
    fn step(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        body: &[Statement],
        (staged, starts): (&[Staged], &[Expr]),
        first: Position,
        later: u32,
    ) {
        let (tile, mut instances) = (self.shape, self.instances.clone());
        instances
            .iter_mut()
            .for_each(|instance| instance.point = instance.point.with(Direction::Step, first.plus(later)));
        for (&Staged { operand: Operand { load, side, .. }, stage, line, .. }, start) in
            staged.iter().zip(starts)
        {
            for index in 0..tile.each[side] {
                let place = later * line + index / QUAD * QUAD * tile.lanes[side] + index % QUAD;
                let point = instances[(index * [tile.each[1], 1][side]) as usize].point;
                copies.set(code, load, point, stage.load(plus(start, place)));
            }
        }
        // Down one column and up the next, so that each operation shares an operand with the one before. NVIDIA's
        // assembler then leaves half as many conflicts between banks of registers.
        let [rows, columns] = tile.each.map(|each| each as usize);
        let winding = (0..rows * columns).map(|at| {
            let (column, row) = (at / rows, at % rows);
            instances[if column % 2 == 0 { row } else { rows - 1 - row } * columns + column].clone()
        });
        copies.weave(code, body, &winding.collect::<Vec<_>>());
    }
}
