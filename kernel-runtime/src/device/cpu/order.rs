//! Runs a parallel loop so that it gives the plain function's result, as [`kernel_abi::order`] describes.

use super::call::Call;
use super::parallel::{self, Pass};
use super::plan::LoopPlan;
use super::pool::Pool;
use crate::device::host_memory::HostMemory;
use kernel_abi::context::{LoopLayout, ReductionLayout};
use kernel_abi::order::{Mode, Step, Verdict, Windows, mark};
use kernel_abi::{Fault, LaunchValues, ReduceOp, ScalarType};
use std::sync::atomic::Ordering::Relaxed;

const VERDICT: [ReductionLayout; 1] = [ReductionLayout { offset: 0, ty: ScalarType::U32, op: ReduceOp::Max }];

/// What one job's checked loops keep between them.
#[derive(Default)]
pub(super) struct Inspections {
    windows: Windows,
    /// With their number.
    marks: Option<(HostMemory, u64)>,
    epoch: u32,
}

impl Inspections {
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
    if finished >= total {
        return Ok(());
    }
    call.control.total.store(total, Relaxed);
    call.control.finished.store(finished, Relaxed);
    let values = LaunchValues { arguments: call.arguments, context };
    crate::print::order(call.info, index, plan.order(), values);
    let (fastest, mode) = (plan.choose(values), plan.order().mode(values));
    while finished < total {
        let (iterations, step) = match mode {
            Mode::Parallel => (finished..total, Step::Run(Verdict::Apart)),
            Mode::Checked if pool.threads() > 1 => inspections.windows.next(finished..total),
            _ => (finished..total, Step::Run(Verdict::Depends)),
        };
        let code = match step {
            Step::Inspect if inspections.advance(plan.order().marks(call.arguments)).is_none() => {
                inspections.windows.forgo(finished);
                continue;
            }
            Step::Inspect => plan.inspector(),
            Step::Run(Verdict::Overwrites) => plan.last_stores(),
            _ if iterations.end == total || iterations.end % u64::from(fastest.form.granule) == 0 => {
                Some(fastest)
            }
            _ => Some(plan.general()),
        };
        let mut findings = [0; 4];
        let marks = inspections.marks.as_ref().map_or(std::ptr::null_mut(), |(memory, _)| memory.as_ptr());
        let pass = Pass {
            code: code.expect("the loop has a form for each step"),
            iterations,
            total,
            is_in_order: step == Step::Run(Verdict::Depends),
            marks: (marks.cast(), inspections.epoch),
            reductions: if step == Step::Inspect { &VERDICT } else { &layout.reductions },
            findings: (step == Step::Inspect).then_some(&mut findings),
        };
        // SAFETY: the caller answers for all but the marks, which `advance` has made.
        let next = unsafe { parallel::run(pool, plan, pass, call, context) }?;
        if step == Step::Inspect {
            inspections
                .windows
                .inspected(finished..next, Verdict::from_bits(u32::from_le_bytes(findings).into()));
            continue;
        }
        finished = next;
        call.control.finished.store(finished, Relaxed);
        layout.set_finished(context, finished);
        if call.control.stop.load(Relaxed) != 0 {
            break;
        }
    }
    Ok(())
}
