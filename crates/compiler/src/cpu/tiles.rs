//! Runs a contraction, such as a product of matrices, a band of rows at a time.
//!
//! The operands of a block of columns and steps are first copied side by side, whatever their layout. A small *tile* of
//! iterations then keeps its accumulators in vector registers through those steps. Each keeps its own order.

use super::blocks::{self, PADDING, Span, array, element, origin};
use super::folds::{self, Folding};
use super::{WIDEST, WIDTH};
use crate::gpu::staged::{Copies, Instance, Nest, Operand, Point, SIDES, keep_within};
use crate::ir::{ArrayId, BinaryOp, Builder, Expr, ExprKind, Function, Query};
use crate::ir::{ScalarType, Statement, VariableId, for_each_expr};
use crate::optimize::Assumptions;
use crate::optimize::accesses::Direction;
use crate::optimize::variables::{assigned, read};
use crate::target::host::TILES;
use kernel_abi::gpu::MAX_ITERATIONS;

/// A step with more operations has enough to do without tiles.
const MOST_OPERATIONS: u32 = 16;

/// What the guard must ensure, and the function that runs any iterations.
pub(super) fn form(nest: &Nest, operands: Vec<Operand>) -> Option<(Assumptions, Function)> {
    nest.fold.as_ref().is_none_or(|fold| folds::are_columns_apart(nest, fold)).then_some(())?;
    let inner = &nest.loops[0];
    // Beyond the edges, a tile works on whatever its arrays hold.
    let mut is_safe = true;
    for_each_expr(&inner.body, &mut |expr| {
        is_safe &= match expr.kind {
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => expr.ty.is_float(),
            _ => !matches!(expr.kind, ExprKind::Load(_)),
        }
    });
    let mut kept = [read(&inner.body), read(&nest.last)].concat();
    kept.retain(|own| nest.accesses.get(*own).is_none() && !nest.within_step.contains(own));
    kept.retain(|own| assigned(&inner.before).contains(own) || assigned(&inner.body).contains(own));
    kept.sort_unstable();
    kept.dedup();
    let bytes: u32 = kept.iter().map(|&own| nest.function()[own].ty.bytes().max(4)).sum();
    let columns = 1 << TILES.row_bytes.checked_div(bytes)?.checked_ilog2()?;
    (is_safe && columns >= 4 && inner.operations <= MOST_OPERATIONS).then_some(())?;

    let mut terms = nest.terms.clone();
    keep_within(&mut terms, nest.extents[1].term, TILES.rows - 1, MAX_ITERATIONS);
    keep_within(&mut terms, nest.extents[2].term, columns / 2, MAX_ITERATIONS);
    nest.fold.iter().for_each(|fold| folds::limit_waste(nest, fold, &mut terms));
    let each = match nest.fold.is_some() {
        true => terms.multiply(nest.extents[2].term, inner.steps.term),
        false => inner.steps.term,
    };
    let (all, fewest) = (terms.multiply(nest.iterations, each), terms.constant(TILES.fewest_steps.into()));
    terms.require(fewest, all);

    Some((terms, blocks::function(nest, |code| Tiles::new(code, nest, operands, kept, columns).bands(code))))
}

struct Tiles<'a> {
    nest: &'a Nest,
    /// Each with its copy.
    operands: Vec<(Operand, ArrayId)>,
    /// What an iteration keeps between its parts: each with its array for a block, and that for a tile.
    kept: Vec<(VariableId, [ArrayId; 2])>,
    /// Of a tile whose width is 1.
    columns: u32,
    folding: Option<Folding<'a>>,
}

/// Writes the code for a point, given its place in the block.
type WriteIteration<'a> = dyn Fn(&mut Copies<'_>, &mut Builder<'_>, Point, [Expr; 2]) + 'a;

fn width() -> Expr {
    Expr::query(Query::Setting(WIDTH), ScalarType::U32)
}

impl<'a> Tiles<'a> {
    fn new(
        code: &mut Builder<'_>,
        nest: &'a Nest,
        operands: Vec<Operand>,
        kept: Vec<VariableId>,
        columns: u32,
    ) -> Self {
        let [rows, width, depth] = TILES.block;
        let shapes = [[rows, depth + PADDING], [depth, width + PADDING]];
        let operands =
            operands.into_iter().map(|own| (own, array(code, own.load, shapes[own.side]))).collect();
        let shapes = [[rows, width + PADDING], [TILES.rows, WIDEST * columns]];
        let kept = kept.into_iter().map(|own| (own, shapes.map(|shape| array(code, own, shape)))).collect();
        let folding = nest.fold.as_ref().map(|fold| Folding::new(code, nest, fold));
        Self { nest, operands, kept, columns, folding }
    }

    fn bands(&self, code: &mut Builder<'_>) {
        blocks::in_bands(code, self.nest, TILES.block[0], |code, plane, [rows, columns]| {
            let blocks = |code: &mut Builder<'_>, columns: Span| {
                columns.in_parts(code, Expr::word(TILES.block[1]), |code, columns| {
                    self.block(code, plane, [rows.clone(), columns])
                })
            };
            match &self.folding {
                Some(folding) => folding.band(code, plane, &rows, blocks),
                None => blocks(code, columns),
            }
        });
    }

    fn block(&self, code: &mut Builder<'_>, plane: Point, sides: [Span; 2]) {
        let inner = &self.nest.loops[0];
        let real = |point| [Instance { point, is_real: Expr::boolean(true) }];
        let each_iteration = |code: &mut Builder<'_>, write: &WriteIteration<'_>| {
            sides[0].each(code, |code, row, down| {
                sides[1].each(code, |code, column, across| {
                    let point = plane.with(Direction::Row, row).with(Direction::Column, column);
                    write(&mut Copies::single(self.nest), code, point, [down, across])
                })
            })
        };
        let set = assigned(&inner.before);
        each_iteration(code, &|copies, code, point, within| {
            copies.weave(code, &inner.before, &real(point));
            for &(own, [array, _]) in self.kept.iter().filter(|(own, _)| set.contains(own)) {
                let value = copies.get(code, own, point);
                code.push(Statement::Store(element(array, &origin(), within.clone()), value));
            }
        });
        let steps = Copies::new(self.nest).evaluate(code, &inner.steps.value, plane);
        Span([Expr::word(0), code.value("steps", steps)]).in_parts(
            code,
            Expr::word(TILES.block[2]),
            |code, steps| {
                for &(operand, array) in &self.operands {
                    self.copy(code, plane, (operand, array), [&sides[operand.side], &steps]);
                }
                let within = |side: usize| Span([Expr::word(0), sides[side].0[1].clone()]);
                within(1).in_parts(code, Expr::word(self.columns) * width(), |code, Span([column, _])| {
                    within(0).in_parts(code, Expr::word(TILES.rows), |code, Span([row, _])| {
                        self.tile(code, plane, &sides, [row, column], &steps)
                    })
                });
            },
        );
        let finish: &WriteIteration<'_> = &|copies, code, point, within| {
            for &(own, [array, _]) in &self.kept {
                let place = element(array, &origin(), within.clone());
                copies.set(code, own, point, Expr::load(code.function[own].ty, place));
            }
            copies.weave(code, &self.nest.last, &real(point));
        };
        match &self.folding {
            Some(folding) => folding.own_columns(code, plane, &sides, finish),
            None => each_iteration(code, finish),
        }
    }

    /// Copies an operand's values for its side and these steps, in the order in which they lie.
    fn copy(
        &self,
        code: &mut Builder<'_>,
        plane: Point,
        (operand, array): (Operand, ArrayId),
        spans: [&Span; 2],
    ) {
        let [outer, inner] = if operand.lies_along_steps() { [0, 1] } else { [1, 0] };
        let directions = [SIDES[operand.side], Direction::Step];
        spans[outer].each(code, |code, far, line| {
            spans[inner].each(code, |code, near, place| {
                let point = plane.with(directions[outer], far).with(directions[inner], near);
                let value = Copies::new(self.nest).get(code, operand.load, point);
                let within = if outer == operand.side { [line, place] } else { [place, line] };
                code.push(Statement::Store(element(array, &origin(), within), value));
            })
        });
    }

    /// The tile that starts at `corner` of a block. LLVM writes out the loops along its rows, and keeps its arrays in registers.
    fn tile(&self, code: &mut Builder<'_>, plane: Point, sides: &[Span; 2], corner: [Expr; 2], steps: &Span) {
        let body = &self.nest.loops[0].body;
        let each_iteration = |code: &mut Builder<'_>, write: &dyn Fn(&mut Builder<'_>, [Expr; 2])| {
            for row in (0..TILES.rows).map(Expr::word) {
                // A constant end keeps polls out of it.
                code.count(Expr::word(0), Expr::word(WIDEST * self.columns), |code, column| {
                    let is_inside = column.clone().less(Expr::word(self.columns) * width());
                    let work = Builder::block(code.function, |code| write(code, [row, column]));
                    code.push(Statement::when(is_inside, work));
                });
            }
        };
        let transfer = |code: &mut Builder<'_>, to_tile: bool| {
            each_iteration(code, &|code, within| {
                for &(own, [block, tile]) in &self.kept {
                    let [far, near] = [(block, &corner), (tile, &origin())]
                        .map(|(own, at)| element(own, at, within.clone()));
                    let [from, to] = if to_tile { [far, near] } else { [near, far] };
                    code.push(Statement::Store(to, Expr::load(code.function[own].ty, from)));
                }
            })
        };
        // They are dead between tiles, so no pause keeps them.
        for &(own, [_, tile]) in &self.kept {
            code.push(Statement::Fill(tile, Expr::constant(code.function[own].ty, 0)));
        }
        transfer(code, true);
        steps.each(code, |code, step, depth| {
            each_iteration(code, &|code, within| {
                let (copies, mut point) = (&mut Copies::single(self.nest), plane.with(Direction::Step, step));
                for side in 0..2 {
                    point = point.with(
                        SIDES[side],
                        sides[side].clamped(code, corner[side].clone() + within[side].clone()),
                    );
                }
                for &(Operand { load, side, .. }, array) in &self.operands {
                    let (mut start, mut more) = ([depth.clone(), depth.clone()], origin());
                    (start[side], more[side]) = (corner[side].clone(), within[side].clone());
                    copies.set(
                        code,
                        load,
                        point,
                        Expr::load(code.function[load].ty, element(array, &start, more)),
                    );
                }
                for &(own, [_, tile]) in &self.kept {
                    copies.set(
                        code,
                        own,
                        point,
                        Expr::load(code.function[own].ty, element(tile, &origin(), within.clone())),
                    );
                }
                copies.weave(code, body, &[Instance { point, is_real: Expr::boolean(true) }]);
                for &(own, [_, tile]) in &self.kept {
                    let value = copies.get(code, own, point);
                    code.push(Statement::Store(element(tile, &origin(), within.clone()), value));
                }
            })
        });
        transfer(code, false);
    }
}
