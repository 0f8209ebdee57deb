//! Finds the tile of iterations that a claim stands for.

use super::super::protocol::{divide_up, minimum};
use super::copies::{Instance, Point, Position};
use super::nest::Nest;
use super::settle::keep_within;
use super::{Outline, plus};
use crate::ir::{Builder, Expr};
use crate::optimize::accesses::Direction;
use crate::target::TileShape;
use kernel_abi::gpu::MAX_ITERATIONS;

/// The directions of a tile's rows and columns, by which pairs are indexed.
pub(crate) const SIDES: [Direction; 2] = [Direction::Row, Direction::Column];

/// A form whose claims are tiles, for a loop with at least this many rows and columns.
pub(super) fn outline<'a>(
    kind: &'static str,
    nest: &Nest,
    shape: &'a TileShape,
    shortest: u32,
) -> Option<Outline<'a>> {
    let [_, height, width] = &nest.extents;
    nest.row_axis?;
    let mut terms = nest.terms.clone();
    let is_short = |term| terms.as_constant(term).is_some_and(|count| count < shortest.into());
    (!is_short(height.term) && !is_short(width.term)).then_some(())?;
    keep_within(&mut terms, height.term, shortest, MAX_ITERATIONS);
    keep_within(&mut terms, width.term, shortest, MAX_ITERATIONS);
    let (claims, band) = nest.layout.claims(&mut terms, shape.size(), 0);
    Some(Outline { kind, shape, terms, claims, band })
}

fn tiles_across(nest: &Nest, shape: &TileShape) -> Expr {
    if nest.fold.is_some() {
        Expr::word(1)
    } else {
        divide_up(nest.extents[2].value.clone(), shape.size()[1])
    }
}

/// The rows or the columns of one tile.
#[derive(Clone)]
pub(super) struct Side {
    pub first: Expr,
    pub count: Expr,
    /// Where the tile starts once it has been moved back inside the loop, if the loop is sure to be long enough.
    moved: Option<Expr>,
}

/// A place on a side, and whether it is the tile's own.
pub(super) type Spot = (Position, Expr);

impl Side {
    /// The rows or columns of the tile with this number among those of a plane.
    pub fn new(
        code: &mut Builder<'_>,
        nest: &Nest,
        shape: &TileShape,
        shortest: u32,
        side: usize,
        tile: Expr,
    ) -> Self {
        let (length, count) = (shape.size()[side], code.value("", nest.extents[side + 1].value.clone()));
        let first = code.value("first", tile * Expr::word(length));
        let moved = (shortest >= length)
            .then(|| code.value("", minimum(first.clone(), count.clone() - Expr::word(length))));
        Self { first, count, moved }
    }

    /// The places from `first` on, of which those before `end` are real.
    pub fn between(first: Expr, end: Expr) -> Self {
        Self { first, count: end, moved: None }
    }

    /// The places that lie `start`, and then each `apart` more, into the tile.
    pub fn spots(&self, code: &mut Builder<'_>, start: Expr, apart: u32, count: u32) -> Vec<Spot> {
        let base = code.value("", self.moved.as_ref().unwrap_or(&self.first).clone() + start);
        let whole = Position::new(code, base.clone());
        let spot = |index| {
            let place = plus(&base, index * apart);
            if self.moved.is_some() {
                return (whole.plus(index * apart), self.first.clone().at_most(place));
            }
            let last = self.count.clone() - Expr::word(1);
            (Position::new(code, minimum(place.clone(), last)), place.less(self.count.clone()))
        };
        (0..count).map(spot).collect()
    }
}

#[derive(Clone)]
pub(super) struct Tile {
    pub plane: Point,
    pub sides: [Side; 2],
}

impl Tile {
    pub fn new(code: &mut Builder<'_>, nest: &Nest, shape: &TileShape, shortest: u32, claim: Expr) -> Self {
        let across = code.value("across", tiles_across(nest, shape));
        let mut band =
            code.value("band", nest.layout.first_band(shape.size()[0]) + claim.clone() / across.clone());
        let mut plane = Point::default();
        if nest.row_axis > Some(0) {
            let down = code.value("down", divide_up(nest.extents[1].value.clone(), shape.size()[0]));
            plane = plane.with(Direction::Plane, Position::new(code, band.clone() / down.clone()));
            band = band % down;
        }
        let tiles = [band, claim % across];
        Self {
            plane,
            sides: [0, 1].map(|side| Side::new(code, nest, shape, shortest, side, tiles[side].clone())),
        }
    }

    /// The iterations of the invocation at this row and column of the lanes, row by row.
    pub fn instances(&self, code: &mut Builder<'_>, shape: &TileShape, lane: &[Expr; 2]) -> Vec<Instance> {
        let [rows, columns] = [0, 1].map(|side| {
            self.sides[side].spots(code, lane[side].clone(), shape.lanes[side], shape.each[side])
        });
        let pairs = rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)));
        let instance = |(row, column): (&Spot, &Spot)| Instance {
            point: self.plane.with(Direction::Row, row.0).with(Direction::Column, column.0),
            is_real: row.1.clone() & column.1.clone(),
        };
        pairs.map(instance).collect()
    }
}
