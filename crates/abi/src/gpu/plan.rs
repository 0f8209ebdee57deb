//! Cutting a parallel loop's remaining iterations into dispatches and claims.

use super::{GpuLoop, LoopEntry, MAX_CLAIMS, MAX_ITERATIONS, Role};
use crate::LaunchValues;
use crate::context::LoopLayout;
use crate::guard::Guard;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The shape of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tiling {
    /// This many consecutive iterations.
    Linear(u32),
    /// A tile. A *band* is a row of tiles, so whole bands are consecutive iterations. A *plane* is all rows at
    /// one place on the axes before theirs, and starts a new band.
    Tiles {
        /// What its rows and columns are.
        grid: Grid,
        /// The tile's height.
        rows: u32,
        /// The tile's width.
        columns: u32,
        /// How many columns before the first a band starts.
        lead: u32,
        /// So many bands at a time, from a dispatch's first on, may run in any order. A stop finishes them all.
        together: u32,
    },
}

/// How a tiled loop's iterations lie in planes, rows and columns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Grid {
    /// Rows count along this axis, and columns along the next. Any after that are within a column.
    Axes(u32),
    /// The indices of positive terms of the form's guard: the rows of a plane, the iterations of a row, and its columns.
    Terms([u32; 3]),
}

/// The work of one dispatch.
#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    /// An index into [`super::GpuProgram::entries`].
    pub entry: u32,
    /// The iterations that it covers; never empty.
    pub iterations: Range<u64>,
    /// The number of claims.
    pub claims: u32,
    /// The first iteration of a linear tiling, or the first band.
    pub origin: u64,
    /// What it does with them.
    pub role: Role,
    /// If not zero, [`super::Area::Marks`] is so many words of its own, which start as zero.
    pub clear_marks: u64,
    bands: Bands,
}

/// A loop seen as planes of rows. A linear tiling is one plane whose rows are single iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Bands {
    row_iterations: u64,
    plane_rows: u64,
    band_rows: u64,
    band_claims: u64,
    together: u32,
    /// The iteration at which band 0 starts.
    start: u64,
}

impl Bands {
    fn new(
        tiling: Tiling,
        guard: &Guard,
        layout: &LoopLayout,
        values: LaunchValues<'_>,
        Range { start: next, end }: Range<u64>,
    ) -> Self {
        match tiling {
            Tiling::Linear(size) => Self {
                row_iterations: 1,
                plane_rows: end - next,
                band_rows: size.into(),
                band_claims: 1,
                together: 1,
                start: next,
            },
            Tiling::Tiles { grid, rows, columns, lead, together } => {
                let [plane_rows, row_iterations, width] = match grid {
                    Grid::Axes(row_axis) => {
                        let counts: Vec<u64> =
                            layout.counts(values.context).skip(row_axis as usize).collect();
                        [counts[0], counts[1..].iter().product(), counts[1]]
                    }
                    Grid::Terms(indices) => {
                        guard.values(indices, values).expect("the guard holds").map(|value| value as u64)
                    }
                };
                Self {
                    row_iterations,
                    plane_rows,
                    band_rows: rows.into(),
                    band_claims: (width + u64::from(lead)).div_ceil(columns.into()),
                    together,
                    start: 0,
                }
            }
        }
    }

    fn per_plane(&self) -> u64 {
        self.plane_rows.div_ceil(self.band_rows)
    }

    fn first_iteration(&self, band: u64) -> u64 {
        let row = band / self.per_plane() * self.plane_rows + band % self.per_plane() * self.band_rows;
        self.start + row * self.row_iterations
    }

    /// The first band that starts at or after `iteration`.
    fn at_or_after(&self, iteration: u64) -> u64 {
        let row = (iteration - self.start).div_ceil(self.row_iterations);
        row / self.plane_rows * self.per_plane() + (row % self.plane_rows).div_ceil(self.band_rows)
    }
}

impl GpuLoop {
    /// Whether [`Self::why_unstaged`] speaks of a dispatch.
    pub fn is_unstaged(&self, dispatch: &Dispatch) -> bool {
        let unstaged = self.guarded.iter().rev().take(self.unstaged).map(|(_, form)| form);
        unstaged.chain([&self.general]).any(|form| form.entry == dispatch.entry)
    }

    /// The iteration of a dispatch that a [`super::fault_record::ITERATION`] stands for.
    pub fn iteration(&self, dispatch: &Dispatch, rank: u32) -> u64 {
        let is_tiled =
            |form: &LoopEntry| form.entry == dispatch.entry && matches!(form.tiling, Tiling::Tiles { .. });
        u64::from(rank)
            + if self.guarded.iter().any(|(_, form)| is_tiled(form)) { 0 } else { dispatch.origin }
    }

    /// The next dispatch of a loop, or `None` if the context says that it has finished.
    ///
    /// It has at most `most_claims` claims, unless a single band has more. The claims' boundaries do not depend
    /// on `most_claims` or on where earlier dispatches stopped, so reductions fold the same blocks on every run.
    pub fn plan(&self, layout: &LoopLayout, values: LaunchValues<'_>, most_claims: u32) -> Option<Dispatch> {
        let (next, total) = (layout.finished(values.context), layout.total(values.context));
        if next >= total {
            return None;
        }
        let general = |end| Some(Dispatch::linear(&self.general, next..end, most_claims, Role::Parallel));
        let Some((guard, form)) = self.guarded.iter().find(|(guard, _)| guard.holds(values)) else {
            return general(total);
        };
        if let Tiling::Linear(_) = form.tiling {
            return Some(Dispatch::linear(form, next..total, most_claims, Role::Parallel));
        }
        let bands = Bands::new(form.tiling, guard, layout, values, next..total);
        let first = bands.at_or_after(next);
        // Another device may have stopped inside a band.
        if bands.first_iteration(first) != next {
            return general(bands.first_iteration(first));
        }
        let most_bands = (u64::from(most_claims.min(MAX_CLAIMS)) / bands.band_claims).max(1);
        let most_bands = most_bands.min(u64::from(MAX_ITERATIONS) / (bands.band_rows * bands.row_iterations));
        let taken = (bands.at_or_after(total) - first).min(most_bands);
        Some(Dispatch {
            entry: form.entry,
            iterations: next..bands.first_iteration(first + taken),
            claims: (taken * bands.band_claims) as u32,
            origin: bands.start + first,
            role: Role::Parallel,
            clear_marks: 0,
            bands,
        })
    }
}

impl Dispatch {
    /// The first of these iterations, in a form whose tiling is linear.
    pub(super) fn linear(form: &LoopEntry, iterations: Range<u64>, most_claims: u32, role: Role) -> Self {
        let Tiling::Linear(size) = form.tiling else { unreachable!("the form is linear") };
        let (start, band_rows) = (iterations.start, u64::from(size));
        let most_claims = most_claims.clamp(1, MAX_CLAIMS).min(MAX_ITERATIONS / size);
        let plane_rows = (iterations.end - start).min(u64::from(most_claims) * band_rows);
        let bands = Bands { row_iterations: 1, plane_rows, band_rows, band_claims: 1, together: 1, start };
        let (iterations, claims) = (start..start + plane_rows, (plane_rows as u32).div_ceil(size));
        Self { entry: form.entry, iterations, claims, origin: start, role, clear_marks: 0, bands }
    }

    /// Its whole bands before iteration `end`, if there are any.
    pub(super) fn within(mut self, end: u64) -> Option<Self> {
        if end < self.iterations.end {
            let bands = self.bands.at_or_after(end + 1) - 1 - (self.origin - self.bands.start);
            self.claims = (bands * self.bands.band_claims) as u32;
            self.iterations.end = self.finished_after(self.claims);
        }
        (self.claims > 0).then_some(self)
    }

    /// The claims that a stop rounds up to.
    pub fn band_claims(&self) -> u32 {
        self.bands.band_claims as u32 * self.bands.together
    }

    /// The number of the loop's iterations that are done once this dispatch's first `claims` claims are.
    pub fn finished_after(&self, claims: u32) -> u64 {
        let first = self.origin - self.bands.start;
        let claims = if claims < self.claims { claims - claims % self.band_claims() } else { self.claims };
        self.bands.first_iteration(first + u64::from(claims) / self.bands.band_claims)
    }
}
