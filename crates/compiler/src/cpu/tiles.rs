//! Runs a contraction, such as a product of matrices, a band of rows at a time.
//!
//! The operands of a block of columns and steps are first copied side by side, whatever their layout. A small *tile* of
//! iterations then keeps its accumulators in vector registers through those steps. Each keeps its own order.

use super::{WIDEST, WIDTH};
use crate::gpu::staged::{self, Copies, Instance, Nest, Operand, Point, Position, SIDES, keep_within};
use crate::ir::{Array, ArrayId, BinaryOp, Builder, Expr, ExprKind, Function, ParallelLoop, Place, Query};
use crate::ir::{ScalarType, Statement, Storage, VariableId, any_statement, for_each_expr};
use crate::optimize::accesses::Direction;
use crate::optimize::variables::{assigned, read};
use crate::optimize::{remove_dead_code, simplify};
use crate::target::host::TILES;
use kernel_abi::cpu::Band;
use kernel_abi::gpu::{Columns, Input, MAX_ITERATIONS};
use kernel_abi::guard::Term;
use kernel_abi::{Guard, Parameter};

/// Keeps the lines of a copy out of each other's sets of the cache.
const PADDING: u32 = 16;
/// A step with more operations has enough to do without tiles.
const MOST_OPERATIONS: u32 = 16;

/// The function that runs any iterations of a loop, where its guard holds.
pub(super) fn form(body: &ParallelLoop, parameters: &[Parameter]) -> Option<(Guard, Band, Function)> {
    let has_loop = any_statement(&body.function.body, |statement| matches!(statement, Statement::For { .. }));
    (has_loop && body.reductions.is_empty()).then_some(())?;
    let mut body = body.clone();
    simplify(&mut body.function);
    let body = &body;
    let (nest, operands) = staged::single_contraction(body, parameters)?;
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
    let (row, each) = match nest.columns {
        Columns::Axis => (staged::as_term(&body.axes.last()?.count)?, inner.steps.term),
        Columns::Split(length) => (length, inner.steps.term),
        _ => (Term::Constant(1), terms.multiply(nest.extents[2].term, inner.steps.term)),
    };
    let (all, fewest) = (terms.multiply(nest.iterations, each), terms.constant(TILES.fewest_steps.into()));
    terms.require(fewest, all);

    let mut function = nest.function().clone();
    function.body =
        Builder::block(&mut function, |code| Tiles::new(code, &nest, operands, kept, columns).bands(code));
    remove_dead_code(&mut function);
    Some((terms.guard(), Band { row, fewest_rows: TILES.rows, most_rows: TILES.block[0] }, function))
}

struct Tiles<'a> {
    nest: &'a Nest,
    /// Each with its copy.
    operands: Vec<(Operand, ArrayId)>,
    /// What an iteration keeps between its parts: each with its array for a block, and that for a tile.
    kept: Vec<(VariableId, [ArrayId; 2])>,
    /// Of a tile whose width is 1.
    columns: u32,
}

/// Some rows, columns or steps: the first, and how many.
#[derive(Clone)]
struct Span([Expr; 2]);

impl Span {
    /// Calls `write` for each part of at most this `length`.
    fn in_parts(&self, code: &mut Builder<'_>, length: Expr, write: impl FnOnce(&mut Builder<'_>, Self)) {
        let [first, count] = self.0.clone();
        let parts = (count.clone() + length.clone() - Expr::word(1)) / length.clone();
        code.count(Expr::word(0), parts, |code, part| {
            let skipped = code.value("", part * length.clone());
            let own = [first + skipped.clone(), (count - skipped).binary(BinaryOp::Min, length)];
            let own = Self(own.map(|value| code.value("", value)));
            write(code, own)
        });
    }

    /// Calls `write` for each of its places, with how far into it that lies.
    fn each(&self, code: &mut Builder<'_>, write: impl FnOnce(&mut Builder<'_>, Position, Expr)) {
        code.count(Expr::word(0), self.0[1].clone(), |code, index| {
            let position = Position::new(code, self.0[0].clone() + index.clone());
            write(code, position, index)
        });
    }

    /// The place so far into it, or else its last.
    fn clamped(&self, code: &mut Builder<'_>, index: Expr) -> Position {
        Position::new(
            code,
            self.0[0].clone() + index.binary(BinaryOp::Min, self.0[1].clone() - Expr::word(1)),
        )
    }
}

fn array(code: &mut Builder<'_>, like: VariableId, dimensions: [u32; 2]) -> ArrayId {
    let (name, element) = (code.function[like].name.clone(), code.function[like].ty);
    let array = code.function.add_array(Array {
        name,
        element,
        dimensions: dimensions.into(),
        storage: Storage::Local,
    });
    code.push(Statement::Fill(array, Expr::constant(element, 0)));
    array
}

/// The element that lies `within` a tile that starts at `corner`. LLVM sees that sums of wide numbers do not wrap.
fn element(array: ArrayId, corner: &[Expr; 2], within: [Expr; 2]) -> Place {
    let index =
        |(start, more): (&Expr, Expr)| start.clone().cast(ScalarType::U64) + more.cast(ScalarType::U64);
    Place::element(array, corner.iter().zip(within).map(index).collect())
}

fn width() -> Expr {
    Expr::query(Query::Setting(WIDTH), ScalarType::U32)
}

fn origin() -> [Expr; 2] {
    [0, 0].map(Expr::word)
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
        Self { nest, operands, kept, columns }
    }

    /// Cuts the iterations into bands of whole rows of one plane, and parts of a row at either end.
    fn bands(&self, code: &mut Builder<'_>) {
        let input = |input| Expr::query(Query::Input(input), ScalarType::U64).cast(ScalarType::U32);
        let [height, width] = [1, 2].map(|side| code.value("", self.nest.extents[side].value.clone()));
        let is_split = !matches!(self.nest.columns, Columns::Inner(_));
        let each_row = if is_split { width.clone() } else { Expr::word(1) };
        let (next, label) = (code.variable("next", input(Input::Origin)), code.function.add_label());
        let body = Builder::block(code.function, |code| {
            let (number, least) = (code.function.read(next), |a: Expr, b: Expr| a.binary(BinaryOp::Min, b));
            let left = code.value("left", input(Input::End) - number.clone());
            code.push(Statement::when(left.clone().equals(Expr::word(0)), vec![Statement::Break(label)]));
            let column = code.value("column", number.clone() % each_row.clone());
            let line = code.value("", number.clone() / each_row.clone());
            let row = code.value("row", line.clone() % height.clone());
            let plane = Point::default().with(Direction::Plane, Position::new(code, line / height.clone()));
            let taken = code.value("", least(left.clone(), each_row.clone() - column.clone()));
            let whole =
                least(least(left / each_row.clone(), height - row.clone()), Expr::word(TILES.block[0]));
            let rows = code.value("rows", taken.clone().equals(each_row).select(whole, Expr::word(1)));
            code.assign(next, number + rows.clone() * taken.clone());
            let columns = Span([column, if is_split { taken } else { width }]);
            columns.in_parts(code, Expr::word(TILES.block[1]), |code, columns| {
                self.block(code, plane, [Span([row, rows]), columns])
            });
        });
        code.push(Statement::Loop { label, body });
    }

    fn block(&self, code: &mut Builder<'_>, plane: Point, sides: [Span; 2]) {
        let inner = &self.nest.loops[0];
        let each_iteration = |code: &mut Builder<'_>, block: &[Statement], is_first: bool| {
            sides[0].each(code, |code, row, down| {
                sides[1].each(code, |code, column, across| {
                    let (copies, set) = (&mut Copies::single(self.nest), assigned(block));
                    let point = plane.with(Direction::Row, row).with(Direction::Column, column);
                    let place = |array| element(array, &origin(), [down.clone(), across.clone()]);
                    for &(own, [array, _]) in self.kept.iter().filter(|_| !is_first) {
                        copies.set(code, own, point, Expr::load(code.function[own].ty, place(array)));
                    }
                    copies.weave(code, block, &[Instance { point, is_real: Expr::boolean(true) }]);
                    for &(own, [array, _]) in
                        self.kept.iter().filter(|(own, _)| is_first && set.contains(own))
                    {
                        let value = copies.get(code, own, point);
                        code.push(Statement::Store(place(array), value));
                    }
                })
            })
        };
        each_iteration(code, &inner.before, true);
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
        each_iteration(code, &self.nest.last, false);
    }

    /// Copies an operand's values for its side and these steps, in the order in which they lie.
    fn copy(
        &self,
        code: &mut Builder<'_>,
        plane: Point,
        (operand, array): (Operand, ArrayId),
        spans: [&Span; 2],
    ) {
        let [outer, inner] = if operand.index.is_dense(Direction::Step) { [0, 1] } else { [1, 0] };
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
