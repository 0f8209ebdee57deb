//! Sorts a loop's axes into planes, rows and columns.

use super::super::protocol::{WORD, divide_up, input};
use super::super::schedule::MOST_BAND_CLAIMS;
use super::Claims;
use super::nest::{Extent, Nest};
use super::settle::keep_within;
use crate::ir::{Axis, Expr, VariableId, coordinates};
use crate::optimize::accesses::Direction;
use crate::optimize::{Assumptions, TermId};
use kernel_abi::gpu::{Input, MAX_ITERATIONS};

/// How the source's iterations lie in the grid. The last axes may be an iteration's *own*, which were loops inside it.
pub(crate) struct Layout {
    /// The planes, rows and columns.
    pub extents: [Extent; 3],
    /// The iterations of a row, unless rows are their own.
    pub row_iterations: Extent,
    /// The columns of each of those.
    pub own_columns: Extent,
    /// If rows are an iteration's own: its planes, and the number of all iterations.
    pub own_planes: Option<(Extent, TermId)>,
}

impl Extent {
    fn of(axis: &Axis, terms: &mut Assumptions) -> Self {
        let term = terms.invariant(&axis.count).expect("the host knows each count");
        Self { value: axis.count.clone().cast(WORD), term }
    }

    fn product(all: &[Self], terms: &mut Assumptions) -> Self {
        let times = |all: Self, own: Self| Self {
            value: all.value * own.value,
            term: terms.multiply(all.term, own.term),
        };
        all.iter()
            .cloned()
            .reduce(times)
            .unwrap_or_else(|| Self { value: Expr::word(1), term: terms.constant(1) })
    }
}

impl Layout {
    /// The last `own` axes are an iteration's, and the last `merged` make the columns.
    pub fn of(axes: &[Axis], [own, merged]: [usize; 2], terms: &mut Assumptions) -> Self {
        let all: Vec<_> = axes.iter().map(|axis| Extent::of(axis, terms)).collect();
        let (column, parallel) = (all.len() - merged, all.len() - own);
        let (row, split) = (column.saturating_sub(1), parallel.max(column));
        let mut product = |extents| Extent::product(extents, terms);
        Self {
            extents: [&all[..row], &all[row..column], &all[column..]].map(&mut product),
            row_iterations: product(&all[column..split]),
            own_columns: product(&all[split..]),
            own_planes: (parallel <= row)
                .then(|| (product(&all[parallel..row]), product(&all[..parallel]).term)),
        }
    }

    /// The claims of a form with tiles of this size, and how many a stop rounds up to: always whole iterations. So many of
    /// the first tile's columns `lead` the loop's.
    pub fn claims(&self, terms: &mut Assumptions, [rows, columns]: [u32; 2], lead: u32) -> (Claims, Expr) {
        let [_, height, width] = &self.extents;
        let across = divide_up(super::plus(&width.value, lead), columns);
        let width = terms.offset(width.term, lead.into());
        let Some((planes, iterations)) = &self.own_planes else {
            keep_within(terms, width, 1, columns * MOST_BAND_CLAIMS);
            let grid = [height.term, self.row_iterations.term, width];
            return (Claims::Tiles { grid, size: [rows, columns], together: 1 }, across);
        };
        let tiles =
            [(height.term, rows), (width, columns)].into_iter().fold(planes.term, |all, (count, each)| {
                let (rounded, each) = (terms.offset(count, (each - 1).into()), terms.constant(each.into()));
                let tiles = terms.divide(rounded, each);
                terms.multiply(all, tiles)
            });
        keep_within(terms, tiles, 1, MOST_BAND_CLAIMS);
        let grid = [*iterations, terms.constant(1), tiles];
        let band = planes.value.clone() * divide_up(height.value.clone(), rows) * across;
        (Claims::Tiles { grid, size: [1, 1], together: 1 }, band)
    }

    /// The first of a dispatch's rows of tiles, which have this height.
    pub fn first_band(&self, rows: u32) -> Expr {
        self.own_planes.iter().fold(input(Input::Origin), |iteration, (planes, _)| {
            iteration * planes.value.clone() * divide_up(self.extents[1].value.clone(), rows)
        })
    }
}

impl Nest {
    /// Derives the axes' counters from the coordinates. The columns are the last `merged` axes, or else a fold's `outer` loop.
    pub fn place_axes(&mut self, merged: usize, outer: Option<(VariableId, Extent)>) {
        let axes = self.declarations.axes.clone();
        self.extents = self.layout.extents.clone();
        self.iterations = Extent::product(&self.extents, &mut self.terms).term;
        keep_within(&mut self.terms, self.iterations, 0, MAX_ITERATIONS);
        let column = axes.len() - merged;
        self.row_axis = (column as u32).checked_sub(1);
        let (row, mut places) = (column.saturating_sub(1), Vec::new());
        for (direction, axes) in
            Direction::ALL.into_iter().zip([&axes[..row], &axes[row..column], &axes[column..]])
        {
            let counts: Vec<_> = axes.iter().map(|axis| axis.count.clone()).collect();
            places.extend(
                axes.iter().map(|axis| axis.counter).zip(coordinates(self.coordinate(direction), &counts)),
            );
        }
        if let Some((counter, extent)) = outer {
            self.extents[2] = extent;
            places.push((counter, self.coordinate(Direction::Column)));
        }
        for (counter, place) in places {
            self.accesses.define(counter, &place.cast(self.function()[counter].ty));
        }
    }
}
