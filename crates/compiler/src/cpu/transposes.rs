//! Runs a loop without inner loops in blocks, where some of its accesses lie side by side down the rows. A loop whose one
//! counter is divided into a row and a column comes here too, and is rid of that division.
//!
//! A block is walked the way that its stores lie. The loads that lie across them are first copied into the cache.

use super::blocks::{self, PADDING, Span, array, element, origin};
use crate::gpu::staged::{Copies, Instance, Nest, Point, SIDES, grains, keep_within};
use crate::ir::{ArrayId, Builder, Expr, Function, Statement, VariableId};
use crate::optimize::Assumptions;
use crate::target::host::TRANSPOSES;
use kernel_abi::gpu::MAX_ITERATIONS;

/// What the guard must ensure, the rows of a band, and the function that runs any iterations.
pub(super) fn form(nest: &Nest) -> Option<(Assumptions, u32, Function)> {
    let ((side, crossing), mut terms) = (grains(nest), nest.terms.clone());
    keep_within(&mut terms, nest.extents[2].term, TRANSPOSES.shortest_side, MAX_ITERATIONS);
    if side == 1 && crossing.is_empty() {
        (nest.is_split && nest.is_plain).then_some(())?;
        let rows = |code: &mut Builder<'_>| {
            blocks::in_bands(code, nest, MAX_ITERATIONS, |code, plane, sides| {
                block(code, nest, plane, &sides, 1, &[])
            })
        };
        return Some((terms, 0, blocks::function(nest, rows)));
    }
    keep_within(&mut terms, nest.extents[1].term, TRANSPOSES.shortest_side, MAX_ITERATIONS);
    keep_within(&mut terms, nest.iterations, TRANSPOSES.fewest_iterations, MAX_ITERATIONS);
    let length = TRANSPOSES.side;
    let function = blocks::function(nest, |code| {
        let copy = |&(load, _): &(VariableId, _)| (load, array(code, load, [length, length + PADDING]));
        let copies: Vec<_> = crossing.iter().map(copy).collect();
        blocks::in_bands(code, nest, length, |code, plane, [rows, columns]| {
            columns.in_parts(code, Expr::word(length), |code, columns| {
                block(code, nest, plane, &[rows, columns], side, &copies)
            })
        })
    });
    Some((terms, length, function))
}

/// `side` is that along which the stores lie.
fn block(
    code: &mut Builder<'_>,
    nest: &Nest,
    plane: Point,
    sides: &[Span; 2],
    side: usize,
    crossing: &[(VariableId, ArrayId)],
) {
    let along = |code: &mut Builder<'_>, side: usize, write: &dyn Fn(&mut Builder<'_>, Point, [Expr; 2])| {
        sides[1 - side].each(code, |code, far, line| {
            sides[side].each(code, |code, near, place| {
                write(code, plane.with(SIDES[1 - side], far).with(SIDES[side], near), [line, place])
            })
        })
    };
    for &(load, array) in crossing {
        along(code, 1 - side, &|code, point, within| {
            let value = Copies::new(nest).get(code, load, point);
            code.push(Statement::Store(element(array, &origin(), within), value));
        });
    }
    along(code, side, &|code, point, [line, place]| {
        let copies = &mut Copies::single(nest);
        for &(load, array) in crossing {
            let at = element(array, &origin(), [place.clone(), line.clone()]);
            copies.set(code, load, point, Expr::load(code.function[load].ty, at));
        }
        copies.weave(code, &nest.last, &[Instance { point, is_real: Expr::boolean(true) }]);
    });
}
