//! Walks a range of iterations in blocks of rows and columns, for the forms that copy what a block loads.

use crate::gpu::staged::{Nest, Point, Position};
use crate::ir::{Array, ArrayId, BinaryOp, Builder, Expr, Function, Place, Query};
use crate::ir::{ScalarType, Statement, Storage, VariableId};
use crate::optimize::accesses::Direction;
use crate::optimize::remove_dead_code;
use kernel_abi::gpu::Input;

/// Keeps the lines of a copy out of each other's sets of the cache.
pub(super) const PADDING: u32 = 16;

/// Some rows, columns or steps: the first, and how many.
#[derive(Clone)]
pub(super) struct Span(pub [Expr; 2]);

impl Span {
    /// Calls `write` for each part of at most this `length`.
    pub fn in_parts(&self, code: &mut Builder<'_>, length: Expr, write: impl FnOnce(&mut Builder<'_>, Self)) {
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
    pub fn each(&self, code: &mut Builder<'_>, write: impl FnOnce(&mut Builder<'_>, Position, Expr)) {
        code.count(Expr::word(0), self.0[1].clone(), |code, index| {
            let position = Position::new(code, self.0[0].clone() + index.clone());
            write(code, position, index)
        });
    }

    /// The place so far into it, or else its last.
    pub fn clamped(&self, code: &mut Builder<'_>, index: Expr) -> Position {
        Position::new(
            code,
            self.0[0].clone() + index.binary(BinaryOp::Min, self.0[1].clone() - Expr::word(1)),
        )
    }
}

pub(super) fn array(code: &mut Builder<'_>, like: VariableId, dimensions: [u32; 2]) -> ArrayId {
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
pub(super) fn element(array: ArrayId, corner: &[Expr; 2], within: [Expr; 2]) -> Place {
    let index =
        |(start, more): (&Expr, Expr)| start.clone().cast(ScalarType::U64) + more.cast(ScalarType::U64);
    Place::element(array, corner.iter().zip(within).map(index).collect())
}

pub(super) fn origin() -> [Expr; 2] {
    [0, 0].map(Expr::word)
}

/// The function whose whole body `write` makes.
pub(super) fn function(nest: &Nest, write: impl FnOnce(&mut Builder<'_>)) -> Function {
    let mut function = nest.function().clone();
    function.body = Builder::block(&mut function, write);
    remove_dead_code(&mut function);
    function
}

/// Cuts the iterations into bands of whole rows of one plane, and parts of a row at either end. `write` is given the plane,
/// the rows and the columns.
pub(super) fn in_bands(
    code: &mut Builder<'_>,
    nest: &Nest,
    most_rows: u32,
    write: impl FnOnce(&mut Builder<'_>, Point, [Span; 2]),
) {
    let input = |input| Expr::query(Query::Input(input), ScalarType::U64).cast(ScalarType::U32);
    let (layout, [_, height, _]) = (&nest.layout, &nest.extents);
    let [height, each_row, own_columns] = [height, &layout.row_iterations, &layout.own_columns]
        .map(|extent| code.value("", extent.value.clone()));
    if let Some((planes, _)) = &layout.own_planes {
        let [start, end] = [Input::Origin, Input::End].map(|own| input(own) * planes.value.clone());
        return code.count(start, end, |code, plane| {
            let plane = Point::default().with(Direction::Plane, Position::new(code, plane));
            Span([Expr::word(0), height]).in_parts(code, Expr::word(most_rows), |code, rows| {
                write(code, plane, [rows, Span([Expr::word(0), own_columns])])
            })
        });
    }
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
        let whole = least(least(left / each_row.clone(), height - row.clone()), Expr::word(most_rows));
        let rows = code.value("rows", taken.clone().equals(each_row).select(whole, Expr::word(1)));
        code.assign(next, number + rows.clone() * taken.clone());

        let columns = [column, taken].map(|iterations| code.value("", iterations * own_columns.clone()));
        write(code, plane, [Span([row, rows]), Span(columns)]);
    });
    code.push(Statement::Loop { label, body });
}
