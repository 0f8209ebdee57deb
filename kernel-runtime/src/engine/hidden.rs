//! Makes a pause of a stop at the head of a [hidden](kernel_abi::context::Hidden) loop, where a task can be neither saved
//! nor moved to an FPGA.

use crate::Error;
use crate::device::backend::{Job, RunControl, RunReport};
use crate::sync::lock;
use kernel_abi::context;
use std::sync::atomic::Ordering;

/// The state of such a pause. The context holds all that there is.
struct AtHiddenLoop;

/// Does what [`crate::device::backend::Backend::run`] says, through a `run` that takes those heads for stop points.
pub(super) fn run(
    jobs: &mut [Job<'_>],
    control: &RunControl,
    mut run: impl FnMut(&mut [Job<'_>]) -> Result<RunReport, Error>,
) -> Result<RunReport, Error> {
    let is_hidden = |job: &Job<'_>| {
        job.kernel.info().context.is_hidden(context::position(bytemuck::cast_slice(job.context)))
    };
    let is_stranded = |jobs: &[Job<'_>]| jobs.iter().any(is_hidden) && lock(&control.paused).is_none();
    let (settles, mut earlier) = (control.settles.load(Ordering::Relaxed), std::time::Duration::ZERO);
    drop(lock(&control.paused).take_if(|paused| paused.is::<AtHiddenLoop>()));
    loop {
        // Each run then goes only a little further, so the last ends at the first stop point.
        if settles && is_stranded(jobs) {
            control.stop.fetch_max(RunControl::STOP, Ordering::SeqCst);
        }
        let report =
            run(jobs).map(|report| RunReport { device_time: earlier + report.device_time, ..report });
        match &report {
            _ if !is_stranded(jobs) => return report,
            Ok(own) if settles && control.stop.load(Ordering::SeqCst) != RunControl::ABANDON => {
                earlier = own.device_time
            }
            _ => {
                *lock(&control.paused) = Some(Box::new(AtHiddenLoop));
                return report;
            }
        }
    }
}
