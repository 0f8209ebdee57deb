//! Chooses how a loop's iterations are spread over invocations and claims, from what one iteration costs.

use super::protocol::{WORD, divide_up};
use crate::ir::{
    Axis, Expr, ExprKind, Function, Memory, ParallelLoop, Place, Statement, Storage, any_statement,
    for_each_statement, written_memories,
};
use crate::optimize::accesses::{Accesses, Direction};
use crate::optimize::{Assumptions, Offsets, Scoping};
use crate::target::Workgroups;
use kernel_abi::gpu::{Grid, MAX_ITERATIONS, Tiling};
use rustc_hash::FxHashSet;

/// A constant last axis up to this long, such as a pixel's channels, stays within an invocation.
const MOST_CHANNELS: u64 = 4;
/// Tiles are not worth it on fewer columns.
const FEWEST_COLUMNS: u32 = 16;
/// A stop finishes a band, which therefore has at most this many claims.
pub(super) const MOST_BAND_CLAIMS: u32 = 2048;
const WIDEST_BORDER: i32 = 8;

/// Which of a loop's entry points is being made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    /// For any arguments, and small.
    General,
    /// For arguments that its guard allows.
    Fast,
}

/// How one entry point covers a loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub group_size: u32,
    /// The iterations that an invocation weaves together.
    pub woven: u32,
    pub spread: Spread,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Spread {
    /// A claim is one iteration, run by the whole workgroup.
    Lanes,
    /// Each invocation takes this many iterations of a claim, a workgroup's width apart. Those that it weaves are
    /// neighbours if it `is_packed`.
    Linear { each: u32, is_packed: bool },
    /// Each invocation takes one column of `woven` rows, and this many lie side by side. The first tile
    /// starts `lead` columns early.
    Tiles { row_axis: usize, columns: u32, lead: u32 },
}

/// What one iteration holds, with each loop's body counted once.
#[derive(Default)]
struct Survey {
    operations: u32,
    bytes: u32,
    loops: bool,
    arrays: bool,
    lanes: Option<u32>,
}

impl Survey {
    fn of(function: &Function, target: &Workgroups) -> Self {
        let mut survey = Self::default();
        let is_local = |memory| matches!(memory, Memory::Array(id) if function[id].storage == Storage::Local);
        for_each_statement(&function.body, &mut |statement| {
            survey.operations += target.costs.own(statement);
            survey.arrays |= statement.written_memory().is_some_and(is_local);
            match (statement, statement.access()) {
                (Statement::Update(..), Some((_, ty))) => survey.bytes += 2 * ty.bytes(),
                (_, Some((Place { memory: Memory::Area(_), .. }, ty))) => survey.bytes += ty.bytes(),
                (Statement::For { .. } | Statement::Loop { .. }, _) => survey.loops = true,
                (Statement::Parallel(lanes), _) => {
                    survey.lanes = survey.lanes.max(Some(super::lanes::count(lanes)))
                }
                _ => {}
            }
        });
        survey
    }
}

impl Schedule {
    pub fn choose(body: &ParallelLoop, version: Version, target: &Workgroups) -> Self {
        let survey = Survey::of(&body.function, target);
        if let Some(lanes) = survey.lanes {
            return Self { group_size: lanes.max(1), woven: 1, spread: Spread::Lanes };
        }
        let has_scratch = !super::large_arrays::for_scratch(&body.function, target).is_empty();
        let uneven =
            target.when_uneven.filter(|_| version == Version::Fast && is_uneven(&body.function.body));
        let (size, columns) = uneven.unwrap_or((target.size, target.tile_columns.1));
        let group_size = if has_scratch { target.size_with_scratch } else { size };
        let tiled = if version == Version::Fast { tiled_axes(body) } else { None };
        let operations = survey.operations.max(1) * tiled.map_or(1, |(_, channels)| channels);
        let packed = packed_iterations(body).filter(|&count| {
            version == Version::Fast
                && !survey.loops
                && !survey.arrays
                && count * operations <= target.woven_operations
        });
        let woven = match target.cheap_rows {
            _ if let Some(count) = packed => count,
            _ if tiled.is_some() && !survey.arrays && is_window(&body.function) => target.window_rows,
            _ if version == Version::General || survey.loops || survey.arrays => 1,
            (rows, cheap) if tiled.is_some() && operations <= cheap => rows,
            _ => 1 << (target.woven_operations / operations).clamp(1, target.most_woven).ilog2(),
        };
        let spread = match tiled {
            Some((row_axis, channels)) => Spread::Tiles {
                row_axis,
                columns: if woven == 1 { columns } else { target.tile_columns.0 },
                lead: if channels == 1 { lead(&body.function) } else { 0 },
            },
            None if survey.loops => Spread::Linear { each: target.with_loops, is_packed: false },
            None => {
                // A reduction ends each claim with a fold across the workgroup, so its claims are larger.
                let bytes = target.claim_bytes * if body.reductions.is_empty() { 1 } else { 2 };
                let for_traffic = bytes.div_ceil(group_size * survey.bytes.max(2));
                let each = for_traffic.min(target.claim_operations / operations).max(woven);
                Spread::Linear { each: each.next_power_of_two(), is_packed: packed.is_some() }
            }
        };
        Self { group_size, woven, spread }
    }

    /// The claims that a stop rounds up to.
    pub fn band_claims(&self, axes: &[Axis]) -> Expr {
        match self.spread {
            Spread::Tiles { row_axis, columns, lead } => {
                divide_up(axes[row_axis + 1].count.clone().cast(WORD) + Expr::word(lead), columns)
            }
            _ => Expr::word(1),
        }
    }

    pub fn tiling(&self) -> Tiling {
        match self.spread {
            Spread::Lanes => Tiling::Linear(1),
            Spread::Linear { each, .. } => Tiling::Linear(self.group_size * each),
            Spread::Tiles { row_axis, columns, lead } => Tiling::Tiles {
                grid: Grid::Axes(row_axis as u32),
                rows: self.tile_rows(columns),
                columns,
                lead,
                together: 1,
            },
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
        keep_within(terms, total, 0, MAX_ITERATIONS);
        if let Spread::Tiles { row_axis, columns, .. } = self.spread {
            let (height, width) = (count(terms, row_axis), count(terms, row_axis + 1));
            keep_within(terms, height, self.tile_rows(columns).div_ceil(4), 1 << 31);
            keep_within(terms, width, FEWEST_COLUMNS, columns * MOST_BAND_CLAIMS);
        }
    }
}

/// Whether a block has a loop without a counter inside another loop.
pub(crate) fn is_uneven(block: &[Statement]) -> bool {
    let is_uncounted = |statement: &Statement| matches!(statement, Statement::Loop { .. });
    any_statement(block, |outer| match outer {
        Statement::For { body, .. } | Statement::Loop { body, .. } => any_statement(body, is_uncounted),
        _ => false,
    })
}

/// The iterations whose loads make 16 bytes, if all that they do to buffers is load neighbouring narrow elements.
fn packed_iterations(body: &ParallelLoop) -> Option<u32> {
    let ([axis], mut function) = (&body.axes[..], body.function.clone()) else { return None };
    let [plane, row, step] = [(); 3].map(|()| function.add_variable("", WORD));
    let mut accesses = Accesses::new([plane, row, axis.counter, step], written_memories(&function.body));
    let (scoping, mut sizes) = (Scoping::of(&function), Vec::new());
    for statement in &function.body {
        match statement {
            Statement::Assign(variable, value) if scoping.is_temporary(*variable) => {
                _ = accesses.define(*variable, value)
            }
            Statement::Check { .. } => return None,
            _ => {}
        }
    }
    for_each_statement(&function.body, &mut |statement| {
        if let Some((Place { memory: memory @ Memory::Area(_), indices }, ty)) = statement.access() {
            let stride = accesses.strides(&indices[0]).and_then(|index| index.along(Direction::Column));
            let is_packed =
                stride == Some(1) && ty.is_integer() && ty.bytes() < 4 && !accesses.written.contains(memory);
            sizes.extend((stride != Some(0)).then(|| is_packed.then_some(ty.bytes())));
        }
    });
    Some(16 / sizes.into_iter().min()??)
}

/// Whether an iteration has no check and loops inside loops, all with bounds that every iteration shares, as a filter of any
/// radius has. Woven iterations then run those loops together. A single loop may be long, and would make claims longer.
fn is_window(function: &Function) -> bool {
    let (scoping, mut shared) = (Scoping::of(function), FxHashSet::default());
    let (mut is_nested, mut is_plain) = (false, true);
    for_each_statement(&function.body, &mut |statement| {
        let mut is_shared = true;
        statement.for_each_own_expr(|expr| {
            is_shared &= !expr.any(|part| match part.kind {
                ExprKind::Variable(variable) => !shared.contains(&variable),
                _ => matches!(part.kind, ExprKind::Load(_)),
            })
        });
        match statement {
            Statement::Assign(variable, _) if is_shared && scoping.is_temporary(*variable) => {
                _ = shared.insert(*variable)
            }
            Statement::For { counter, body, .. } if is_shared => {
                shared.insert(*counter);
                is_nested |= body.iter().any(|inner| matches!(inner, Statement::For { .. }));
            }
            Statement::Assign(..) | Statement::Store(..) | Statement::Update(..) | Statement::If { .. } => {}
            _ => is_plain = false,
        }
    });
    is_nested && is_plain
}

/// How far into its row the first store lies, if that is a border's width, as in `for col in 1..w - 1`. Tiles that start
/// so much earlier store whole cache lines wherever rows do start on one.
fn lead(function: &Function) -> u32 {
    let first_store = function.body.iter().find_map(|statement| match statement {
        Statement::Store(Place { memory: Memory::Area(_), indices }, _) => Some(&indices[0]),
        _ => None,
    });
    let offset = first_store.map_or(0, |index| Offsets::of(function).split(index).1);
    if (0..=WIDEST_BORDER).contains(&offset) { offset as u32 } else { 0 }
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
