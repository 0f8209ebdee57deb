//! A loop's fast form with its sequential loops over stored elements as further axes, as where only an image's rows are
//! `#[parallel]`. Neighbouring invocations then store side by side, and a few rows fill the device.

use super::parallel_loop;
use super::protocol::input;
use super::schedule::{Spread, Version};
use super::staged::{self, Layout, Settled, Source};
use crate::ir::{Function, Program, Statement, any_statement, rewrite_exprs};
use crate::optimize::steps::Steps;
use crate::optimize::{Scoping, shared_areas};
use crate::target::Workgroups;
use kernel_abi::Guard;
use kernel_abi::gpu::{Input, Tiling};

/// The longest distance between neighbours' stores.
const LONGEST_STRIDE: u32 = 4;

pub(super) struct Form {
    pub guard: Guard,
    pub tiling: Tiling,
    pub group_size: u32,
    pub function: Function,
}

/// A fault then names an element's rank and not its iteration's, which a loop that `has_checkpoints` cannot use.
pub(super) fn form(source: Source<'_>, has_checkpoints: bool, target: &Workgroups) -> Option<Form> {
    (target.staging.bytes > 0).then_some(())?;
    staged::widened(source, !has_checkpoints)
        .into_iter()
        .find_map(|settled| lower(source.program, settled, target))
}

fn lower(program: &Program, settled: Settled, target: &Workgroups) -> Option<Form> {
    let Settled { mut body, mut terms, own_axes, .. } = settled;
    let (block, axes) = (&body.function.body, body.axes.clone());
    let mut along = Steps::of(Some(axes.last()?.counter), block, &Scoping::of(&body.function));
    let lies_along = any_statement(block, |statement| {
        matches!(statement, Statement::Store(place, _) if matches!(along.stride(&place.indices[0]).as_deref(),
            Some([(atoms, stride)]) if atoms.is_empty() && stride.unsigned_abs() <= LONGEST_STRIDE))
    });
    (lies_along && shared_areas(&mut body, &mut terms).is_empty()).then_some(())?;

    let mut claim = parallel_loop::cover(program, body, Version::Fast, &mut terms, target, |_, _| {});
    let Spread::Tiles { row_axis, columns, lead } = claim.schedule.spread else { return None };
    (row_axis + 2 == axes.len()).then_some(())?;
    let (layout, rows) = (Layout::of(&axes, [own_axes, 1], &mut terms), claim.schedule.tile_rows(columns));
    rewrite_exprs(&mut claim.body.function.body, &mut |expr| {
        if *expr == input(Input::Origin) {
            *expr = layout.first_band(rows);
        }
    });
    let (claims, band) = layout.claims(&mut terms, [rows, columns], lead);
    let (guard, tiling) = claims.publish(&terms);
    Some(Form { guard, tiling, group_size: claim.schedule.group_size, function: claim.wrap(band) })
}
