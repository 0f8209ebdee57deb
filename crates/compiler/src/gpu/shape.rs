//! Chooses how a loop's iterations are spread over invocations and claims, from what one iteration costs.

use super::parallel_loop::Form;
use crate::ir::{
    Expr, ExprKind, Function, Memory, ParallelLoop, Place, Statement, Storage, for_each_statement,
};
use crate::optimize::{Assumptions, Offsets};
use kernel_abi::gpu::Tiling;

const GROUP_SIZE: u32 = 256;
/// The memory traffic that a claim aims for. All workgroups draw from one counter, which limits the rate of
/// claims; a stop waits for the claims under way, which limits their size.
const CLAIM_BYTES: u32 = 16 << 10;
/// The most operations that an invocation does for one claim, unless one iteration has more.
const CLAIM_OPERATIONS: u32 = 1024;
/// What a float function or a division is counted as.
const CALL_OPERATIONS: u32 = 12;
/// A constant last axis up to this long, such as a pixel's channels, stays within an invocation.
const MOST_CHANNELS: u64 = 4;
/// Tiles are not worth it on fewer columns.
const FEWEST_COLUMNS: u32 = 16;
/// A stop finishes a band, which therefore has at most this many claims.
const MOST_BAND_CLAIMS: u32 = 2048;
const WIDEST_BORDER: u64 = 8;

/// How one entry point covers a loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub group_size: u32,
    /// The iterations that an invocation weaves together.
    pub woven: u32,
    pub spread: Spread,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Spread {
    /// A claim is one iteration, run by the whole workgroup.
    Lanes,
    /// Each invocation takes this many iterations of a claim, a workgroup's width apart.
    Linear { each: u32 },
    /// Each invocation takes one column of `woven` rows, and this many lie side by side. The first tile
    /// starts `lead` columns early.
    Tiles { row_axis: usize, columns: u32, lead: u32 },
}

#[derive(Default)]
struct Cost {
    operations: u32,
    bytes: u32,
    loops: bool,
    arrays: bool,
    lanes: Option<u32>,
}

impl Cost {
    fn of(body: &ParallelLoop) -> Self {
        let mut cost = Self::default();
        let is_local =
            |memory| matches!(memory, Memory::Array(id) if body.function[id].storage == Storage::Local);
        for_each_statement(&body.function.body, &mut |statement| {
            cost.operations += 1;
            cost.arrays |= statement.written_memory().is_some_and(is_local);
            match statement {
                Statement::Assign(_, value) => match &value.kind {
                    ExprKind::Load(place) if matches!(place.memory, Memory::Area(_)) => {
                        cost.bytes += value.ty.bytes()
                    }
                    ExprKind::Math(..) => cost.operations += CALL_OPERATIONS,
                    ExprKind::Cast(_) | ExprKind::Variable(_) => cost.operations -= 1,
                    _ => {}
                },
                Statement::Store(_, value) => cost.bytes += value.ty.bytes(),
                Statement::Update(_, _, value) => cost.bytes += 2 * value.ty.bytes(),
                Statement::For { .. } | Statement::Loop { .. } => cost.loops = true,
                Statement::Parallel(lanes) => cost.lanes = cost.lanes.max(Some(super::lanes::count(lanes))),
                _ => {}
            }
        });
        cost
    }
}

impl Shape {
    pub fn choose(body: &ParallelLoop, form: Form) -> Self {
        let cost = Cost::of(body);
        if let Some(lanes) = cost.lanes {
            return Self { group_size: lanes.max(1), woven: 1, spread: Spread::Lanes };
        }
        let tiled = if form == Form::Fast { tiled_axes(body) } else { None };
        let operations = cost.operations.max(1) * tiled.map_or(1, |(_, channels)| channels);
        let woven = match operations {
            _ if form == Form::General || cost.loops || cost.arrays => 1,
            // Such a stencil has little to share between rows, and a small grid then fills more of the device.
            ..=32 if tiled.is_some() => 6,
            ..=128 => 8,
            129..=384 => 4,
            385..=768 => 2,
            _ => 1,
        };
        let spread = match tiled {
            Some((row_axis, channels)) => Spread::Tiles {
                row_axis,
                columns: if woven == 1 { 32 } else { 128 },
                lead: if channels == 1 { lead(&body.function) } else { 0 },
            },
            None if cost.loops => Spread::Linear { each: 1 },
            None => {
                // A reduction ends each claim with a fold across the workgroup, so its claims are larger.
                let bytes = if body.reductions.is_empty() { CLAIM_BYTES } else { 2 * CLAIM_BYTES };
                let for_traffic = bytes.div_ceil(GROUP_SIZE * cost.bytes.max(2));
                Spread::Linear {
                    each: for_traffic.min(CLAIM_OPERATIONS / operations).max(woven).next_power_of_two(),
                }
            }
        };
        Self { group_size: GROUP_SIZE, woven, spread }
    }

    pub fn tiling(&self) -> Tiling {
        match self.spread {
            Spread::Lanes => Tiling::Linear(1),
            Spread::Linear { each } => Tiling::Linear(self.group_size * each),
            Spread::Tiles { row_axis, columns, lead } => {
                Tiling::Tiles { row_axis: row_axis as u32, rows: self.tile_rows(columns), columns, lead }
            }
        }
    }

    pub fn tile_rows(&self, columns: u32) -> u32 {
        self.group_size / columns * self.woven
    }

    /// Makes a fast form's guard ensure that iterations are numbered in 31 bits, and that tiles suit the loop.
    pub fn require(&self, body: &ParallelLoop, terms: &mut Assumptions) {
        let count = |terms: &mut Assumptions, axis: usize| {
            terms.invariant(&body.axes[axis].count).expect("a count is constant or captured")
        };
        let total = (0..body.axes.len()).fold(terms.constant(1), |total, axis| {
            let count = count(terms, axis);
            terms.multiply(total, count)
        });
        let keep_within = |terms: &mut Assumptions, term, least: u32, greatest: u32| {
            let (least, greatest) = (terms.constant(least.into()), terms.constant(greatest.into()));
            terms.require(least, term);
            terms.require(term, greatest);
        };
        keep_within(terms, total, 0, 1 << 31);
        if let Spread::Tiles { row_axis, columns, .. } = self.spread {
            let (height, width) = (count(terms, row_axis), count(terms, row_axis + 1));
            keep_within(terms, height, self.tile_rows(columns).div_ceil(4), 1 << 31);
            keep_within(terms, width, FEWEST_COLUMNS, columns * MOST_BAND_CLAIMS);
        }
    }
}

/// How far into its row the first store lies, if that is a border's width, as in `for col in 1..w - 1`. Tiles that start
/// so much earlier store whole cache lines wherever rows do start on one.
fn lead(function: &Function) -> u32 {
    let first_store = function.body.iter().find_map(|statement| match statement {
        Statement::Store(Place { memory: Memory::Area(_), indices }, _) => Some(&indices[0]),
        _ => None,
    });
    let offset = first_store.map_or(0, |index| Offsets::of(function).split(index).1);
    if offset <= WIDEST_BORDER { offset as u32 } else { 0 }
}

/// The row axis of a loop that is worth tiling, and the iterations within one column.
fn tiled_axes(body: &ParallelLoop) -> Option<(usize, u32)> {
    let counts: Vec<Option<u64>> = body.axes.iter().map(|axis| Expr::as_constant(&axis.count)).collect();
    let channels = counts.last()?.filter(|count| (1..=MOST_CHANNELS).contains(count));
    let row_axis = counts.len().checked_sub(if channels.is_some() { 3 } else { 2 })?;
    let long =
        counts[row_axis..][..2].iter().all(|count| count.is_none_or(|count| count >= FEWEST_COLUMNS.into()));
    long.then_some((row_axis, channels.unwrap_or(1) as u32))
}
