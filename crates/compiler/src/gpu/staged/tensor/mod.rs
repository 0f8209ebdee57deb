//! Contractions of 16-bit floats on tensor cores, which regroup the sums.
//!
//! A workgroup first sums a tile's products from zero, a round of 64 steps at a time, while the operands of later rounds
//! arrive. It has no effect until that is done. The sums then take the operands' place in workgroup memory, and the
//! iterations run with them for their inner loop, lying the way that their stores do.
//!
//! Where a side has several operands, as in a gated layer, they divide the tile, and every pair is multiplied.

mod panels;
mod sums;

use super::super::protocol::{BARRIER, WORD, divide_up, local_index, minimum, workgroup_array};
use super::copies::{Copies, Instance, Point};
use super::grid::{self, SIDES, Tile};
use super::nest::Nest;
use super::settle::keep_within;
use super::{StagedForm, plus};
use crate::ir::tensor::{PANEL_SIDE, PASSED_ROWS, Product, Team, TensorOp};
use crate::ir::{ArrayId, Builder, Expr, Half, Place, ScalarType, Statement, UnaryOp, for_each_statement};
use crate::optimize::accesses::Strides;
use crate::optimize::variables::read;
use crate::target::{Staging, TensorShape, TileShape};
use kernel_abi::gpu::{Extra, MAX_ITERATIONS};
use panels::{Operand, Room};
use sums::Sums;

/// A loop with fewer steps is mostly zeros.
const FEWEST_STEPS: u32 = 8;
/// The statements of the iterations that an invocation finishes together, and the most of those.
const WOVEN: (u32, u32) = (512, 16);

fn tensor(op: TensorOp) -> Statement {
    Statement::Tensor(Box::new(op))
}

/// A form for each shape that suits the loop.
pub(super) fn forms(nest: &Nest, staging: &Staging) -> Vec<StagedForm> {
    let [inner] = &nest.loops[..] else { return Vec::new() };
    let is_even = nest.accesses.strides(&inner.steps.value) == Some(Strides::FIXED);
    let suits = !staging.tensors.is_empty()
        && is_even
        && nest.fold.is_none()
        && nest.statements <= staging.statements;
    let sums = suits.then(|| Sums::of(nest, inner)).flatten();
    sums.iter().flat_map(|sums| staging.tensors.iter().filter_map(|shape| form(nest, sums, shape))).collect()
}

fn form(nest: &Nest, sums: &Sums, shape: &TensorShape) -> Option<StagedForm> {
    let shares = sums.operands.each_ref().map(|side| side.len() as u32);
    // Two operands need two panels.
    let shape =
        &TensorShape { columns: shape.columns.max(PANEL_SIDE * shares[1].min(2) / shape.teams[1]), ..*shape };
    let (whole, group_size) = (
        [PANEL_SIDE * shape.teams[0], shape.columns * shape.teams[1]],
        shape.teams[0] * shape.teams[1] * shape.team.size(),
    );
    [0, 1].iter().all(|&side| whole[side].is_multiple_of(shares[side] * PANEL_SIDE)).then_some(())?;
    let (size, lanes) = ([0, 1].map(|side| whole[side] / shares[side]), [8, group_size / 8]);
    let tile_shape =
        TileShape { lanes, each: [0, 1].map(|side| size[side] / lanes[side]), registers: shape.registers };
    let (kind, extra) = match shape.team {
        Team::Warp => ("warp_tensor", Extra::WarpProducts),
        Team::Warpgroup => ("tensor", Extra::WarpgroupProducts),
        Team::Workgroup(_) if sums.half == Half::F16 => ("matrices", Extra::F16Matrices),
        Team::Workgroup(_) => ("matrices", Extra::Bf16Matrices),
    };
    let mut outline = grid::outline(kind, nest, &tile_shape, shape.shortest_side)?;
    keep_within(&mut outline.terms, nest.iterations, shape.fewest_tiles * size[0] * size[1], MAX_ITERATIONS);
    keep_within(&mut outline.terms, nest.loops[0].steps.term, FEWEST_STEPS, MAX_ITERATIONS);
    let form = outline.finish(nest, |code, claim| {
        let along = usize::from(!stores_lie_down(nest));
        // The padding spreads a warp's sums over the banks.
        let line = whole[along] + [4, 8][along];
        let passed = if matches!(shape.team, Team::Workgroup(_)) { PASSED_ROWS * whole[1] } else { 0 };
        let panels = shape.rounds * (whole[0] + whole[1]) * shape.team.line_words();
        let words = (panels + passed).max(whole[1 - along] * line);
        let array = workgroup_array(code.function, "panels", WORD, words.next_multiple_of(256));
        let tile = Tile::new(code, nest, &tile_shape, 0, claim);
        let work = Work { sums, shape, tile, whole, size, group_size, array, along, line };
        let mut copies = Copies::new(nest);
        let product = work.multiply(&mut copies, code);
        work.hand_over(code, &product);
        work.finish(&mut copies, code);
    });
    Some(StagedForm { extra: Some(extra), ..form })
}

/// Whether the neighbours of what iterations store are those of their rows.
fn stores_lie_down(nest: &Nest) -> bool {
    let mut found = false;
    for_each_statement(&nest.last, &mut |statement| {
        if let Statement::Store(place, _) = statement
            && let Some(index) = nest.accesses.strides(&place.indices[0])
        {
            found |= index.is_near(SIDES[0]) && index.is_far(SIDES[1]);
        }
    });
    found
}

/// The rounds, where there is room for the panels of only one. The next one's operands wait in registers.
fn through_registers(
    copies: &mut Copies<'_>,
    code: &mut Builder<'_>,
    operands: &[(Operand<'_>, u32)],
    product: &Product,
    rounds: Expr,
) {
    let held: Vec<_> = operands.iter().map(|(operand, _)| operand.registers(code)).collect();
    let fetch = |copies: &mut Copies<'_>, code: &mut Builder<'_>, step: &Expr| {
        operands.iter().zip(&held).for_each(|((operand, _), held)| operand.fetch(copies, code, held, step))
    };
    fetch(copies, code, &Expr::word(0));
    copies.count(code, [Expr::word(0), rounds], |copies, code, round| {
        let step = code.value("step", round * Expr::word(PANEL_SIDE));
        for ((operand, offset), held) in operands.iter().zip(&held) {
            operand.fill_from(copies, code, held, &Expr::word(*offset), &step);
        }
        code.push(BARRIER);
        fetch(copies, code, &plus(&step, PANEL_SIDE));
        code.block.extend([tensor(TensorOp::Multiply(product.clone())), BARRIER]);
    });
}

/// One claim. Pairs are rows and then columns.
struct Work<'a> {
    sums: &'a Sums,
    shape: &'a TensorShape,
    tile: Tile,
    /// What the tensor cores cover, and the part of that which each operand has.
    whole: [u32; 2],
    size: [u32; 2],
    group_size: u32,
    array: ArrayId,
    /// The side along which finished sums lie, and the words from one line of them to the next.
    along: usize,
    line: u32,
}

impl<'a> Work<'a> {
    /// Where the rows and columns of this invocation's team start.
    fn team_corner(&self) -> [Expr; 2] {
        let (team, across) =
            (local_index() / Expr::word(self.shape.team.size()), Expr::word(self.shape.teams[1]));
        [
            team.clone() / across.clone() * Expr::word(PANEL_SIDE),
            team % across * Expr::word(self.shape.columns),
        ]
    }

    /// Sums all steps, and leaves the panels free.
    fn multiply(&self, copies: &mut Copies<'a>, code: &mut Builder<'_>) -> Product {
        let (word, nest, shape) = (Expr::word, copies.nest, self.shape);
        let steps = copies.evaluate(code, &nest.loops[0].steps.value, Point::default());
        let rounds = code.value("rounds", divide_up(steps.clone(), PANEL_SIDE));
        let across = [0, 1].map(|side| panels::lies_across(nest, side, &self.sums.operands[side][0]));
        let (mut operands, mut round_words) = (Vec::new(), 0);
        for (side, all) in self.sums.operands.iter().enumerate() {
            for bits in all {
                let room = Room {
                    array: self.array,
                    team: shape.team,
                    group_size: self.group_size,
                    length: self.size[side],
                };
                operands.push((
                    Operand::new(copies, code, (bits, side, across[side]), (&self.tile, &steps), room),
                    round_words,
                ));
                round_words += room.length * shape.team.line_words();
            }
        }
        let zero = Expr::constant(ScalarType::F32, 0);
        let sums = (0..PANEL_SIDE * shape.columns / shape.team.size())
            .map(|_| code.variable("sum", zero.clone()))
            .collect();
        let [row, column] = self.team_corner();
        let starts = [row, column + word(self.whole[0])]
            .map(|line| code.value("", line * word(shape.team.line_words())));
        let product =
            Product { team: shape.team, half: self.sums.half, array: self.array, starts, across, sums };
        match shape.team {
            Team::Workgroup(_) => through_registers(copies, code, &operands, &product, rounds),
            _ => self.behind_copies(copies, code, (&operands, round_words), &product, rounds),
        }
        code.block.extend(TensorOp::SETTLE.map(tensor));
        code.push(BARRIER);
        product
    }

    /// The rounds, while those ahead are copied to panels of their own, of so many words each.
    fn behind_copies(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        (operands, round_words): (&[(Operand<'_>, u32)], u32),
        product: &Product,
        rounds: Expr,
    ) {
        let (word, shape) = (Expr::word, self.shape);
        let start = |round: Expr| round % word(shape.rounds) * word(round_words);
        let fill = |copies: &mut Copies<'_>, code: &mut Builder<'_>, round: Expr| {
            let round = code.value("round", round);
            copies.when(code, round.clone().less(rounds.clone()), |copies, code| {
                let (start, step) =
                    (code.value("", start(round.clone())), code.value("step", round * word(PANEL_SIDE)));
                operands
                    .iter()
                    .for_each(|(operand, offset)| operand.fill(copies, code, &plus(&start, *offset), &step));
            });
            code.push(tensor(TensorOp::CommitCopies));
        };
        // A warpgroup's product still reads its panels during the next round.
        let running = u32::from(shape.team == Team::Warpgroup);
        let ahead = shape.rounds - 1 - running;
        copies.count(code, [0, ahead].map(word), fill);
        copies.count(code, [word(0), rounds.clone()], |copies, code, round| {
            code.block.extend([tensor(TensorOp::AwaitCopies(ahead - 1)), BARRIER]);
            let first = code.value("", start(round.clone()));
            let starts = product.starts.clone().map(|own| first.clone() + own);
            let multiply = tensor(TensorOp::Multiply(Product { starts, ..product.clone() }));
            fill(copies, code, round + word(ahead));
            code.block.extend([multiply, tensor(TensorOp::AwaitProducts(running))]);
        });
    }

    /// The words between the finished sums of neighbouring rows, and of neighbouring columns.
    fn strides(&self) -> [u32; 2] {
        [0, 1].map(|side| if side == self.along { 1 } else { self.line })
    }

    fn hand_over(&self, code: &mut Builder<'_>, product: &Product) {
        let (team, own) =
            (self.team_corner(), product.corner(local_index() % Expr::word(product.team.size())));
        let strides = self.strides();
        let [row, column] =
            [0, 1].map(|side| (team[side].clone() + own[side].clone()) * Expr::word(strides[side]));
        let first = code.value("", row + column);
        for (index, &sum) in (0..).zip(&product.sums) {
            let [rows, columns] = product.offset(index);
            let place =
                Place::element(self.array, vec![plus(&first, rows * strides[0] + columns * strides[1])]);
            code.push(Statement::Store(place, code.function.read(sum).bitcast(WORD)));
        }
        code.push(BARRIER);
    }

    /// Runs the iterations. An invocation keeps its place along the lines, and takes a few lines at a time.
    fn finish(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>) {
        let (word, nest, along, down) = (Expr::word, copies.nest, self.along, 1 - self.along);
        let (width, strides, sides) = (self.size[along], self.strides(), &self.tile.sides);
        let apart = self.group_size / width;
        let woven = (1 << (WOVEN.0 / nest.statements).clamp(1, WOVEN.1).ilog2()).min(self.size[down] / apart);
        let [line, place] =
            [local_index() / word(width), local_index() % word(width)].map(|own| code.value("", own));
        let (position, is_inside) = sides[along].spots(code, place.clone(), 0, 1).remove(0);
        let (point, is_inside) = (self.tile.plane.with(SIDES[along], position), code.value("", is_inside));
        let before = &nest.loops[0].before;
        for (load, index) in nest.accesses.loads([read(before), read(&nest.last)].concat()) {
            if !index.moves(SIDES[down]) {
                copies.get(code, load, point);
            }
        }
        let lines = minimum(sides[down].count.clone() - sides[down].first.clone(), word(self.size[down]));
        copies.count(code, [word(0), divide_up(lines, woven * apart)], |copies, code, batch| {
            let line = code.value("", line + batch * word(woven * apart));
            let first = code.value("", line.clone() * word(self.line) + place);
            let instance = |(position, is_real): grid::Spot| Instance {
                point: point.with(SIDES[down], position),
                is_real: is_real & is_inside.clone(),
            };
            let instances: Vec<_> =
                sides[down].spots(code, line, apart, woven).into_iter().map(instance).collect();
            copies.weave(code, before, &instances);
            for (variable, terms) in &self.sums.terms {
                for (index, Instance { point, .. }) in (0..).zip(&instances) {
                    let mut total = copies.get(code, *variable, *point);
                    for term in terms {
                        let part: u32 = [0, 1]
                            .map(|side| term.operands[side] as u32 * self.size[side] * strides[side])
                            .iter()
                            .sum();
                        let at =
                            Place::element(self.array, vec![plus(&first, index * apart * self.line + part)]);
                        let sum = Expr::load(WORD, at).bitcast(ScalarType::F32);
                        let sum = term
                            .factors
                            .iter()
                            .fold(sum, |sum, factor| sum * copies.evaluate(code, factor, *point));
                        total = total + if term.is_negated { sum.unary(UnaryOp::Negate) } else { sum };
                    }
                    copies.set(code, *variable, *point, total);
                }
            }
            copies.weave(code, &nest.last, &instances);
        });
    }
}
