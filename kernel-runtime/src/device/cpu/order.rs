//! Runs a parallel loop so that it gives the plain function's result, as [`kernel_abi::order`] describes.

use super::call::Call;
use super::chain::{self, Chain};
use super::claim::PausedPass;
use super::halves;
use super::parallel::{self, Pass};
use super::plan::{Code, LoopPlan, reduction_block};
use super::pool::Pool;
use crate::device::backend::RunControl;
use crate::device::host_memory::HostMemory;
use crate::loop_times::Schedule;
use crate::sync::lock;
use kernel_abi::context::LoopLayout;
use kernel_abi::order::{Mode, Step, Verdict, Windows, mark};
use kernel_abi::{Fault, LaunchValues};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// What one job's loops keep between their passes.
#[derive(Default)]
pub(super) struct Inspections {
    windows: Windows,
    /// With their number.
    marks: Option<(HostMemory, u64)>,
    epoch: u32,
    /// The marks of the glance that is under way.
    bits: Option<HostMemory>,
    /// Those of the window that was last summed.
    carries: Vec<u64>,
    /// Whether a [`Chain`] has met an iteration that may fail. Windows then close in on it.
    has_broken_chain: bool,
    /// A pass that has paused, and what it was doing.
    paused: Option<PausedPass>,
    paused_in: Option<(Range<u64>, Step)>,
    halves: halves::Area,
}

impl Inspections {
    pub fn is_paused(&self) -> bool {
        self.paused.is_some()
    }

    /// Takes the next epoch, if there is room for this many marks.
    fn advance(&mut self, marks: u64) -> Option<()> {
        self.epoch = self.epoch.wrapping_add(mark::EPOCH);
        if self.epoch == 0 || self.marks.as_ref().is_none_or(|(_, count)| *count < marks) {
            (self.marks, self.epoch) = (None, mark::EPOCH);
            self.marks = Some((HostMemory::new((4 * marks).try_into().ok()?).ok()?, marks));
        }
        Some(())
    }
}

/// Adds a loop's time to the launch's, however it ends.
struct Timer<'a> {
    control: &'a RunControl,
    schedule: Option<Schedule>,
    started: Instant,
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.schedule
            .take()
            .into_iter()
            .for_each(|own| self.control.loop_times.add(own, self.started.elapsed()));
    }
}

/// Runs the loop's remaining iterations, or fewer if a stop is asked for, and records that in the context.
///
/// # Safety
///
/// As for [`parallel::run`], with `index` the loop's.
pub(super) unsafe fn run(
    pool: &Pool,
    (index, plan): (usize, &LoopPlan),
    inspections: &mut Inspections,
    call: Call<'_>,
    context: &mut [u8],
) -> Result<(), Fault> {
    let layout: &LoopLayout = &call.info.context.loops[index];
    let (mut finished, total) = (layout.finished(context), layout.total(context));
    if !lock(&call.control.halves).is_empty() {
        // SAFETY: as the caller promises.
        unsafe {
            halves::finish(
                pool,
                (index, plan),
                (&mut inspections.halves, &mut inspections.paused),
                call,
                context,
            )
        }?;
        if call.settles || call.only_finishes || call.control.stop.load(Relaxed) != 0 {
            return Ok(());
        }
    }
    if finished >= total {
        return Ok(());
    }
    call.control.show_progress(finished, total);
    let values = LaunchValues { arguments: call.arguments, context };
    crate::print::order(call.info, index, plan.order(), values);
    let (sums, order) = (plan.sums(values), plan.order());
    let mode = if pool.threads() > 1 { order.mode(values) } else { Mode::InOrder };
    let are_apart = order.mode(values) == Mode::Parallel;
    let fastest = plan.choose(values, are_apart);
    let band = fastest
        .form
        .band
        .map(|band| band.iterations(plan.tiled_guard(), values, total, pool.threads() as u64));
    let schedule = call
        .control
        .loop_times
        .is_wanted()
        .then(|| Schedule::of_loop(call.info, index, plan.name(fastest.form), order, values));
    let _timer = schedule.map(|schedule| Timer {
        control: call.control,
        schedule: Some(schedule),
        started: Instant::now(),
    });
    let has_floats = layout.reductions.iter().any(|reduction| reduction.ty.is_float());
    let is_brief = |code: Code<'_>| !code.form.may_pause && plan.finishing().is_none();
    let may_chain = mode == Mode::Parallel && pool.threads() <= chain::MOST_THREADS;
    let chained_sums = sums.filter(|&sums| may_chain && is_brief(sums) && is_brief(fastest));
    while finished < total {
        let chain = chained_sums.filter(|_| !inspections.has_broken_chain).map(|sums| {
            let scans = order.scans.iter().map(|&index| layout.reductions[index as usize]);
            (sums, Chain::new(scans.collect(), context, finished))
        });
        let (iterations, step) = match inspections.paused_in.take() {
            Some(paused_in) => paused_in,
            None if chain.is_some() => (finished..total, Step::Run(Verdict::Apart)),
            None => inspections.windows.next(order, mode, finished..total),
        };
        let is_whole = iterations.end == total || iterations.end % u64::from(fastest.form.granule) == 0;
        let words = if step == Step::Glance { order.glance_words(call.arguments) } else { 0 };
        if !inspections.is_paused() {
            let bytes = usize::try_from(4 * words).ok().filter(|&bytes| bytes > 0);
            inspections.bits = bytes.and_then(|bytes| HostMemory::new(bytes).ok());
        }
        let code = match step {
            Step::Glance if words > 0 && inspections.bits.is_none() => {
                inspections.windows.glanced(iterations, Verdict::Depends);
                continue;
            }
            Step::Inspect
                if !inspections.is_paused() && inspections.advance(order.marks(call.arguments)).is_none() =>
            {
                inspections.windows.forgo(finished);
                continue;
            }
            Step::Sum => sums,
            Step::Glance => plan.glance(),
            Step::Inspect => plan.inspector(),
            Step::Run(Verdict::Overwrites) => plan.last_stores(),
            Step::Run(_) => Some(if is_whole { fastest } else { plan.general() }),
        };
        let code = code.expect("the loop has a form for each step");
        let block = match step {
            _ if order.scans.is_empty() => has_floats.then(|| reduction_block(code.form, total)),
            Step::Run(Verdict::Depends) => None,
            _ => Some(reduction_block(fastest.form, total)),
        };
        let results = match step {
            Step::Sum => 1 + order.scans.len(),
            Step::Glance | Step::Inspect => 1,
            Step::Run(_) => layout.reductions.len(),
        };
        let marks = inspections.bits.iter().chain(inspections.marks.iter().map(|(memory, _)| memory)).next();
        let marks = marks.map_or(std::ptr::null_mut(), |memory| memory.as_ptr().cast());
        let may_halt =
            call.settles && plan.finishing().is_some() && (are_apart || step == Step::Run(Verdict::Apart));
        if let Some(paused) = inspections.paused.as_ref().filter(|_| may_halt) {
            inspections.halves.open(call, context, paused.iterations());
        }
        let halves = inspections.halves.for_pass(call);
        let (marks, carries) = ((marks, inspections.epoch), &inspections.carries);
        let pass = Pass {
            code,
            iterations,
            step,
            block,
            band,
            marks,
            carries,
            chain: chain.as_ref().map(|(sums, chain)| (*sums, chain)),
            halves,
            results,
            reductions: &layout.reductions,
        };
        // SAFETY: the caller answers for all but the marks, which have been made above.
        let ended = unsafe { parallel::run(pool, plan, &pass, call, context, &mut inspections.paused) };
        let Some(ended) = ended.transpose() else {
            inspections.paused_in = Some((pass.iterations, step));
            if call.control.stop.load(Relaxed) != 0 {
                break;
            }
            continue;
        };
        inspections.halves.close(
            call,
            (layout, context),
            ended.as_ref().map(|ended| ended.0).map_err(Clone::clone),
        )?;
        // If it has failed, earlier iterations have yet to be finished.
        let Ok((next, found)) = ended else { break };
        if let Some(verdict) = found.iter().copied().step_by(results.max(1)).max().map(Verdict::from_bits) {
            if step == Step::Sum {
                let sum = |block, scan| found[block * results + 1 + scan];
                inspections.carries = order.carries(layout, context, found.len() / results, sum);
                inspections.windows.summed(finished..next, verdict);
            } else if step == Step::Glance {
                inspections.windows.glanced(finished..next, verdict);
            } else {
                inspections.windows.inspected(finished..next, verdict);
            }
            if call.settles {
                break;
            }
            continue;
        }
        inspections.has_broken_chain |= chain.is_some_and(|(_, chain)| chain.is_broken());
        if next == finished && inspections.has_broken_chain {
            continue;
        }
        finished = next;
        call.control.show_progress(finished, total);
        layout.set_finished(context, finished);
        if call.settles || call.control.stop.load(Relaxed) != 0 || !lock(&call.control.halves).is_empty() {
            break;
        }
    }
    Ok(())
}
