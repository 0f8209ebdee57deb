//! The passes of a loop in which iterations may stop at their checkpoints, as [`kernel_abi::halves`] describes.

use super::call::Call;
use super::claim::PausedPass;
use super::parallel::{self, Failure, Pass};
use super::plan::LoopPlan;
use super::pool::Pool;
use crate::sync::lock;
use kernel_abi::Fault;
use kernel_abi::context::LoopLayout;
use kernel_abi::halves::{self, Ending};
use kernel_abi::order::{Step, Verdict};
use std::sync::atomic::Ordering::Relaxed;

/// The memory of one pass, if it needs any.
#[derive(Default)]
pub(super) struct Area {
    words: Vec<u64>,
    capacity: u32,
}

impl Area {
    /// Makes room for so many iterations to stop, unless it has some.
    pub fn open(&mut self, call: Call<'_>, context: &[u8], iterations: u64) {
        if self.words.is_empty() {
            let head;
            (head, self.capacity) = lock(&call.control.halves).area(context, iterations);
            self.words = vec![0; 1 + self.capacity as usize * context.len() / 8];
            bytemuck::cast_slice_mut(&mut self.words)[..head.len()].copy_from_slice(&head);
        }
    }

    /// As in [`Pass::halves`].
    pub fn for_pass(&mut self, call: Call<'_>) -> (*mut u8, u32) {
        let halts = call.settles && lock(&call.control.halves).fault.is_none();
        (self.words.as_mut_ptr().cast(), if halts { self.capacity } else { 0 })
    }

    /// Takes in a pass that has ended before this iteration, or failed.
    pub fn close(
        &mut self,
        call: Call<'_>,
        (layout, context): (&LoopLayout, &[u8]),
        ended: Result<u64, Failure>,
    ) -> Result<(), Fault> {
        let Self { words, capacity } = std::mem::take(self);
        let Some(&count) = words.first() else { return ended.map(drop).map_err(|failure| failure.fault) };
        let mut halves = lock(&call.control.halves);
        let added = halves::added(count as u32, halves.count(context), capacity, context.len());
        let ending =
            ended.map_or_else(|failure| Ending::Failed(failure.fault, failure.call.end - 1), Ending::Before);
        halves.absorb(layout, context, &bytemuck::cast_slice(&words)[added], ending)
    }
}

/// Runs the loop's half-done iterations to their ends, or fewer if a stop is asked for.
///
/// # Safety
///
/// As for [`parallel::run`], with `index` the loop's. The records are safe to run.
pub(super) unsafe fn finish(
    pool: &Pool,
    (index, plan): (usize, &LoopPlan),
    (area, paused): (&mut Area, &mut Option<PausedPass>),
    call: Call<'_>,
    context: &mut [u8],
) -> Result<(), Fault> {
    let layout = &call.info.context.loops[index];
    while let records @ 1.. = { lock(&call.control.halves).count(context) } {
        call.control.show_progress(layout.finished(context).saturating_sub(records), layout.total(context));
        area.open(call, context, records);
        let pass = Pass {
            code: plan.finishing().expect("only such a loop has records"),
            iterations: 0..records,
            step: Step::Run(Verdict::Apart),
            block: None,
            band: None,
            marks: (std::ptr::null_mut(), 0),
            carries: &[],
            chain: None,
            halves: area.for_pass(call),
            results: layout.reductions.len(),
            reductions: &layout.reductions,
        };
        // SAFETY: the caller answers for all but the area, which holds the records.
        let ended = unsafe { parallel::run(pool, plan, &pass, call, context, paused) }.transpose();
        let has_ended = ended.is_some();
        ended.map_or(Ok(()), |ended| area.close(call, (layout, context), ended.map(|(next, _)| next)))?;
        if call.control.stop.load(Relaxed) != 0 || has_ended && call.settles {
            break;
        }
    }
    Ok(())
}
