//! The dispatches of a loop whose iterations may meet, following [`crate::order`].

use super::{Dispatch, GpuLoop, LoopEntry};
use crate::LaunchValues;
use crate::context::LoopLayout;
use crate::order::{Mode, Order, Step, Verdict, Windows};
use serde::{Deserialize, Serialize};

/// About how many workgroups run at once. One that runs alone is given so many times fewer claims.
const WAVE: u32 = 1024;
/// The host reads a verdict for each claim of an inspection.
const MOST_VERDICTS: u32 = 1 << 19;

/// The entry points that keep a loop's result. Each has a linear tiling.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    /// When they are needed.
    pub order: Order,
    /// For one workgroup, of one invocation. There is one if `order` has doubts or scans.
    pub in_order: Option<LoopEntry>,
    /// Its claims are the blocks of a loop with scans, as are those of all forms but `in_order`. Its reductions are a
    /// [`Verdict`], and then the scans.
    pub sums: Option<LoopEntry>,
    /// In place of the loop's reductions it has one, which is a [`Verdict`].
    pub inspector: Option<LoopEntry>,
    /// As the general form, but without the stores that a later iteration's mark forbids.
    pub last_stores: Option<LoopEntry>,
}

/// What a dispatch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It runs iterations side by side.
    Parallel,
    /// It runs them in one workgroup.
    InOrder,
    /// Its iterations are the records of [`crate::halves`].
    Finishing,
    /// It finishes none. Its sums give the carries, and its verdict goes to [`Windows::summed`].
    Sums,
    /// It finishes none. It needs a new epoch, and its verdict goes to [`Windows::inspected`].
    Inspection,
}

impl GpuLoop {
    /// The dispatch that finishes the first of this many half-done iterations.
    pub fn finish(&self, records: u64, most_claims: u32) -> Dispatch {
        let form = self.finishing.as_ref().expect("only such a loop has records");
        Dispatch::linear(form, 0..records, most_claims, Role::Finishing)
    }

    /// The next dispatch of a loop, of at most `most_claims` claims or one band, or `None` if the loop has finished.
    pub fn next(
        &self,
        layout: &LoopLayout,
        values: LaunchValues<'_>,
        most_claims: u32,
        windows: &mut Windows,
    ) -> Option<Dispatch> {
        let Checks { order, in_order, sums, inspector, last_stores } = &self.checks;
        let usual = self.plan(layout, values, most_claims)?;
        let left = usual.iterations.start..layout.total(values.context);
        let mode = order.mode(values);
        let is_lacking =
            mode == Mode::Checked && inspector.is_none() || !order.scans.is_empty() && sums.is_none();
        let (window, step) = windows.next(order, if is_lacking { Mode::InOrder } else { mode }, left);
        let (form, most_claims, role) = match step {
            Step::Sum => (sums.as_ref(), most_claims, Role::Sums),
            Step::Inspect => (inspector.as_ref(), most_claims.min(MOST_VERDICTS), Role::Inspection),
            Step::Run(Verdict::Apart) => match usual.within(window.end) {
                Some(usual) => return Some(usual),
                None => (Some(&self.general), most_claims, Role::Parallel),
            },
            Step::Run(Verdict::Overwrites) => (last_stores.as_ref(), most_claims, Role::Parallel),
            Step::Run(Verdict::Depends) => (in_order.as_ref(), most_claims.div_ceil(WAVE), Role::InOrder),
        };
        Some(Dispatch::linear(form.expect("the loop has a form for each verdict"), window, most_claims, role))
    }
}
