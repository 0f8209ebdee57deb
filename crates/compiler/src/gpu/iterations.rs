//! Writes the code that runs the iterations of one claim.

use super::code::{Code, WORD, divide_up, input, local_index, minimum, query};
use super::parallel_loop::Form;
use super::shape::{Shape, Spread};
use crate::ir::{Axis, Block, Expr, ParallelLoop, Query, ScalarType, Statement, VariableId, coordinates};
use crate::optimize::{interior, jam, simplify};
use kernel_abi::gpu::Input;

/// Replaces the loop's body by all that one invocation does for `claim`.
pub(super) fn cover_claim(body: &mut ParallelLoop, shape: Shape, form: Form, claim: Expr) {
    let number_type = if form == Form::Fast { WORD } else { ScalarType::U64 };
    let origin = query(Query::Input(Input::Origin), number_type);
    body.function.body = match shape.spread {
        Spread::Lanes => {
            let iteration = std::mem::take(&mut body.function.body);
            Code::block(&mut body.function, |code| {
                set_counters(code, &body.axes, origin + claim.cast(number_type));
                code.block.extend(iteration);
            })
        }
        Spread::Linear { each } => linear(body, shape, shape.group_size * each, origin, claim),
        Spread::Tiles { row_axis, columns, lead } => tile(body, shape, row_axis, columns, lead, claim),
    };
}

/// The claims that a stop rounds up to.
pub(super) fn band_claims(axes: &[Axis], shape: Shape) -> Expr {
    match shape.spread {
        Spread::Tiles { row_axis, columns, lead } => {
            divide_up(axes[row_axis + 1].count.clone().cast(WORD) + Expr::word(lead), columns)
        }
        _ => Expr::word(1),
    }
}

fn counters(axes: &[Axis], number: Expr) -> Vec<(VariableId, Expr)> {
    let counts: Vec<Expr> = axes.iter().map(|axis| axis.count.clone()).collect();
    axes.iter()
        .zip(coordinates(number, &counts))
        .map(|(axis, place)| (axis.counter, place.cast(axis.count.ty)))
        .collect()
}

fn set_counters(code: &mut Code<'_>, axes: &[Axis], number: Expr) {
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

fn linear(body: &mut ParallelLoop, shape: Shape, size: u32, origin: Expr, claim: Expr) -> Block {
    let (axes, ty, width) = (&body.axes, origin.ty, Expr::word(shape.group_size));
    Code::block(&mut body.function, |code| {
        let first = code.value("first", origin + claim.cast(ty) * Expr::constant(ty, size.into()));
        let left = query(Query::Input(Input::End), ty) - first.clone();
        let length = code.value("length", minimum(left, Expr::constant(ty, size.into())).cast(WORD));
        let number = |step: Expr| first.clone() + (step * width.clone() + local_index()).cast(ty);
        let mut woven_steps = Expr::word(0);
        if shape.woven > 1 {
            let rounds = code.value("rounds", length.clone() / Expr::word(shape.group_size * shape.woven));
            woven_steps = rounds.clone() * Expr::word(shape.woven);
            code.count(Expr::word(0), rounds, |code, round| {
                let step = |copy| round.clone() * Expr::word(shape.woven) + Expr::word(copy);
                let copies: Vec<_> =
                    (0..shape.woven).map(|copy| counters(axes, number(step(copy)))).collect();
                code.block = jam(code.function, &copies);
            });
        }
        let one = |code: &mut Code<'_>, step| {
            set_counters(code, axes, number(step));
            code.block.append(&mut code.function.body);
        };
        if size == shape.group_size {
            code.when(local_index().less(length), |code| one(code, Expr::word(0)));
        } else {
            let steps = (length + Expr::word(shape.group_size - 1) - local_index()) / width.clone();
            code.count(woven_steps, steps, one);
        }
    })
}

fn tile(
    body: &mut ParallelLoop,
    shape: Shape,
    row_axis: usize,
    columns: u32,
    lead: u32,
    claim: Expr,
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
    if shape.woven > 1
        && let Some(interior) = interior(body, row_axis)
    {
        (inside_start, inside_end) = (interior.start.cast(WORD), interior.end.cast(WORD));
        body.function = interior.inside.function;
    }
    let (axes, tile_rows) = (&body.axes, shape.tile_rows(columns));
    Code::block(&mut body.function, |code| {
        let across = code.value("across", band_claims(axes, shape));
        let mut band = code.value("band", input(Input::Origin) + claim.clone() / across.clone());
        if row_axis > 0 {
            let down = code.value("down", divide_up(height.clone(), tile_rows));
            set_counters(code, &axes[..row_axis], band.clone() / down.clone());
            band = band % down;
        }
        let (x, y) = (local_index() % Expr::word(columns), local_index() / Expr::word(columns));
        // Before the first column this wraps, and so lies beyond the last.
        let place = code.value("column", claim % across * Expr::word(columns) + x - Expr::word(lead));
        let top = code.value("top", band * Expr::word(tile_rows) + y * Expr::word(shape.woven));
        let bottom = top.clone() + Expr::word(shape.woven);
        code.when(place.clone().less(width), |code| {
            code.assign(column.counter, place.cast(column.count.ty));
            let one = |code: &mut Code<'_>, place: Expr| {
                code.assign(row.counter, place.cast(row.count.ty));
                code.block.extend(edge);
            };
            if shape.woven == 1 {
                return code.when(top.clone().less(height), |code| one(code, top));
            }
            let otherwise = Code::block(code.function, |code| {
                code.count(top.clone(), minimum(bottom.clone(), height), one)
            });
            let copy = |copy| vec![(row.counter, (top.clone() + Expr::word(copy)).cast(row.count.ty))];
            let then = jam(code.function, &(0..shape.woven).map(copy).collect::<Vec<_>>());
            code.push(Statement::If {
                condition: inside_start.at_most(top) & bottom.at_most(inside_end),
                then,
                otherwise,
            });
        });
    })
}
