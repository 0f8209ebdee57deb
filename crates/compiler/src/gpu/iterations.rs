//! Writes the code that runs the iterations of one claim.

use super::checks::leave_on_failure;
use super::protocol::{WORD, divide_up, input, local_index, minimum};
use super::schedule::{Schedule, Spread, Version};
use crate::ir::{
    Axis, Block, Builder, Expr, Label, ParallelLoop, Program, Query, ScalarType, Statement, VariableId,
    coordinates,
};
use crate::optimize::{Woven, interior, jam, simplify};
use kernel_abi::gpu::Input;

/// Replaces the loop's body by all that one invocation does for `claim`.
pub(super) fn cover_claim(
    body: &mut ParallelLoop,
    schedule: Schedule,
    version: Version,
    claim: Expr,
    program: &Program,
) {
    let number_type = if version == Version::Fast { WORD } else { ScalarType::U64 };
    let origin = Expr::query(Query::Input(Input::Origin), number_type);
    body.function.body = match schedule.spread {
        Spread::Lanes => {
            let iteration = std::mem::take(&mut body.function.body);
            Builder::block(&mut body.function, |code| {
                set_counters(code, &body.axes, origin + claim.cast(number_type));
                code.block.extend(iteration);
            })
        }
        Spread::Linear { each, .. } => {
            linear(body, schedule, schedule.group_size * each, origin, claim, program)
        }
        Spread::Tiles { row_axis, columns, lead } => {
            tile(body, schedule, row_axis, [columns, lead], claim, program)
        }
    };
}

/// A number that rises with the iteration, as [`kernel_abi::gpu::fault_record::ITERATION`].
pub(super) fn rank(body: &ParallelLoop, schedule: Schedule) -> Expr {
    let counter = |axis: &Axis| body.function.read(axis.counter).cast(WORD);
    let inner = |outer: Expr, axis: &Axis| outer * axis.count.clone().cast(WORD) + counter(axis);
    let number = body.axes[1..].iter().fold(counter(&body.axes[0]), inner);
    if matches!(schedule.spread, Spread::Tiles { .. }) { number } else { number - input(Input::Origin) }
}

/// Woven iterations, which leave by `retry` if they must be run in turn to find which fails first.
fn weave(
    code: &mut Builder<'_>,
    copies: &[Vec<(VariableId, Expr)>],
    program: &Program,
    retry: Label,
) -> bool {
    let Woven { head, rest } = jam(code.function, copies);
    let may_retry = !head.is_empty();
    code.block.extend(leave_on_failure(code.function, program, head, retry));
    code.block.extend(rest);
    may_retry
}

fn counters(axes: &[Axis], number: Expr) -> Vec<(VariableId, Expr)> {
    let counts: Vec<Expr> = axes.iter().map(|axis| axis.count.clone()).collect();
    axes.iter()
        .zip(coordinates(number, &counts))
        .map(|(axis, place)| (axis.counter, place.cast(axis.count.ty)))
        .collect()
}

fn set_counters(code: &mut Builder<'_>, axes: &[Axis], number: Expr) {
    let assign =
        |number| counters(axes, number).into_iter().map(|(counter, place)| Statement::Assign(counter, place));
    if axes.len() == 1 || number.ty == WORD {
        return code.block.extend(assign(number));
    }
    // Dividing 64-bit numbers is slow.
    let number = code.value("", number);
    let small =
        |value: Expr| value.cast(ScalarType::U64).at_most(Expr::constant(ScalarType::U64, WORD.mask()));
    let condition = axes[1..].iter().fold(small(number.clone()), |all, axis| all & small(axis.count.clone()));
    code.push(Statement::If {
        condition,
        then: assign(number.clone().cast(WORD)).collect(),
        otherwise: assign(number).collect(),
    });
}

fn linear(
    body: &mut ParallelLoop,
    schedule: Schedule,
    size: u32,
    origin: Expr,
    claim: Expr,
    program: &Program,
) -> Block {
    let (axes, ty, width) = (&body.axes, origin.ty, Expr::word(schedule.group_size));
    Builder::block(&mut body.function, |code| {
        let first = code.value("first", origin + claim.cast(ty) * Expr::constant(ty, size.into()));
        let left = Expr::query(Query::Input(Input::End), ty) - first.clone();
        let length = code.value("length", minimum(left, Expr::constant(ty, size.into())).cast(WORD));
        let number = |step: Expr| first.clone() + (step * width.clone() + local_index()).cast(ty);
        let mut woven_steps = Expr::word(0);
        if schedule.woven > 1 {
            let rounds =
                code.value("rounds", length.clone() / Expr::word(schedule.group_size * schedule.woven));
            woven_steps = rounds.clone() * Expr::word(schedule.woven);
            let (label, mut may_retry) = (code.function.add_label(), false);
            let reached = code.function.add_variable("woven_steps", WORD);
            let mut body = Builder::block(code.function, |code| {
                code.count(Expr::word(0), rounds, |code, round| {
                    let step = |copy| round.clone() * Expr::word(schedule.woven) + Expr::word(copy);
                    let packed = step(0) * width.clone() + local_index() * Expr::word(schedule.woven);
                    let iteration = |copy| match schedule.spread {
                        Spread::Linear { is_packed: true, .. } => {
                            first.clone() + (packed.clone() + Expr::word(copy)).cast(ty)
                        }
                        _ => number(step(copy)),
                    };
                    let copies: Vec<_> =
                        (0..schedule.woven).map(|copy| counters(axes, iteration(copy))).collect();
                    may_retry = weave(code, &copies, program, label);
                    if may_retry {
                        code.assign(reached, step(schedule.woven));
                    }
                });
            });
            if may_retry {
                body = vec![Statement::Assign(reached, Expr::word(0)), Statement::Scope { label, body }];
                woven_steps = code.function.read(reached);
            }
            code.block.extend(body);
        }
        let one = |code: &mut Builder<'_>, step| {
            set_counters(code, axes, number(step));
            code.block.append(&mut code.function.body);
        };
        if size == schedule.group_size {
            code.when(local_index().less(length), |code| one(code, Expr::word(0)));
        } else {
            let steps = (length + Expr::word(schedule.group_size - 1) - local_index()) / width.clone();
            code.count(woven_steps, steps, one);
        }
    })
}

fn tile(
    body: &mut ParallelLoop,
    schedule: Schedule,
    row_axis: usize,
    [columns, lead]: [u32; 2],
    claim: Expr,
    program: &Program,
) -> Block {
    for channel in body.axes.split_off(row_axis + 2) {
        let (label, start) = (body.function.add_label(), Expr::constant(channel.count.ty, 0));
        let inner = std::mem::take(&mut body.function.body);
        body.function.body =
            vec![Statement::For { label, counter: channel.counter, start, end: channel.count, body: inner }];
        simplify(&mut body.function);
    }
    let edge = body.function.body.clone();
    let (row, column) = (body.axes[row_axis].clone(), body.axes[row_axis + 1].clone());
    let (height, width) = (row.count.clone().cast(WORD), column.count.clone().cast(WORD));
    let (mut inside_start, mut inside_end) = (Expr::word(0), height.clone());
    if schedule.woven > 1
        && let Some(interior) = interior(body, row_axis)
    {
        (inside_start, inside_end) = (interior.start.cast(WORD), interior.end.cast(WORD));
        body.function = interior.inside.function;
    }
    let (axes, tile_rows) = (&body.axes, schedule.tile_rows(columns));
    Builder::block(&mut body.function, |code| {
        let across = code.value("across", schedule.band_claims(axes));
        let mut band = code.value("band", input(Input::Origin) + claim.clone() / across.clone());
        if row_axis > 0 {
            let down = code.value("down", divide_up(height.clone(), tile_rows));
            set_counters(code, &axes[..row_axis], band.clone() / down.clone());
            band = band % down;
        }
        let (x, y) = (local_index() % Expr::word(columns), local_index() / Expr::word(columns));
        // Before the first column this wraps, and so lies beyond the last.
        let place = code.value("column", claim % across * Expr::word(columns) + x - Expr::word(lead));
        let top = code.value("top", band * Expr::word(tile_rows) + y * Expr::word(schedule.woven));
        let bottom = top.clone() + Expr::word(schedule.woven);
        code.when(place.clone().less(width), |code| {
            code.assign(column.counter, place.cast(column.count.ty));
            let one = |code: &mut Builder<'_>, place: Expr| {
                code.assign(row.counter, place.cast(row.count.ty));
                code.block.extend(edge);
            };
            if schedule.woven == 1 {
                return code.when(top.clone().less(height), |code| one(code, top));
            }
            let otherwise = Builder::block(code.function, |code| {
                code.count(top.clone(), minimum(bottom.clone(), height), one)
            });
            let copy = |copy| vec![(row.counter, (top.clone() + Expr::word(copy)).cast(row.count.ty))];
            let (retry, done, mut may_retry) = (code.function.add_label(), code.function.add_label(), false);
            let mut then = Builder::block(code.function, |code| {
                may_retry = weave(code, &(0..schedule.woven).map(copy).collect::<Vec<_>>(), program, retry);
            });
            let condition = inside_start.at_most(top) & bottom.at_most(inside_end);
            if !may_retry {
                return code.push(Statement::If { condition, then, otherwise });
            }
            then.push(Statement::Break(done));
            let tried = Statement::Scope { label: retry, body: vec![Statement::when(condition, then)] };
            code.push(Statement::Scope { label: done, body: [tried].into_iter().chain(otherwise).collect() });
        });
    })
}
