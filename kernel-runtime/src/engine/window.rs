//! Running a task a window of steps at a time, with only those steps' buffers leased. So neither resuming a graph nor
//! stopping one costs more for its being long.

use super::Engine;
use super::accounting::{Ending, Measured};
use super::contexts::Contexts;
use super::task_state::Run;
use crate::device::backend::{Job, RunControl};
use crate::memory::{Interrupted, Lease, Pace, making_room};
use crate::sync::lock;
use crate::work::Step;
use crate::{Error, print};
use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::Instant;

/// The most steps in a window. A GPU's queue drains between two, which is little beside this many dispatches.
const MOST_STEPS: usize = 1024;
/// The steps in the first window of a task that has been stopped, and so may soon be again. Each next has twice as many.
const RESUMED_STEPS: usize = 16;

/// Steps that follow each other, with their buffers.
struct Window<'a> {
    steps: &'a [Step],
    /// Each with its index in the work, in order.
    leases: Vec<(usize, Lease<'a>)>,
}

impl Window<'_> {
    fn jobs<'a>(&'a self, mut contexts: &'a mut [u64]) -> Vec<Job<'a>> {
        let memory = |buffer: usize| {
            let at = self.leases.binary_search_by_key(&buffer, |(index, _)| *index);
            self.leases[at.expect("each step's buffers are leased")].1.memory()
        };
        let job = |step: &'a Step| Job {
            kernel: step.kernel,
            arguments: &step.arguments,
            buffers: step.buffers.iter().map(|buffer| buffer.map(memory)).collect(),
            context: contexts.split_off_mut(..step.context_words()).expect("each step has a context"),
        };
        self.steps.iter().map(job).collect()
    }
}

impl Engine {
    /// Runs a task until it ends or is stopped.
    pub(super) fn run_windows(&self, run: &Run, measured: &mut Measured) -> Ending {
        let work = &*run.work;
        let mut contexts = lock(&run.task.contexts);
        let before =
            contexts.has_begun(work).then(|| (contexts.step, contexts.current(work).map(<[_]>::to_vec)));
        let mut length = if run.is_first { MOST_STEPS } else { RESUMED_STEPS };
        loop {
            match self.run_window(run, &mut contexts, length, measured) {
                Ok(()) if contexts.step == work.steps.len() => {
                    return Ending::Done(work.results(&contexts.words));
                }
                Ok(()) if self.control(run).stop.load(Ordering::SeqCst) == 0 => {}
                Ok(()) | Err(Interrupted::Stopped) => break,
                Err(Interrupted::Failed(error @ Error::OutOfMemory { .. })) => return Ending::NoRoom(error),
                Err(Interrupted::Failed(error)) => return Ending::Failed(error),
            }
            length = MOST_STEPS.min(2 * length);
        }
        if measured.run_began.is_none() {
            return Ending::Stopped { progressed: false, in_mid_run: false, progress: None };
        }
        let has_begun = contexts.has_begun(work);
        Ending::Stopped {
            progressed: before.map_or(has_begun, |(step, words)| {
                (step, words.as_deref()) != (contexts.step, contexts.current(work))
            }),
            in_mid_run: has_begun || measured.report.was_reset,
            progress: Some(contexts.progress(work).unwrap_or_default()),
        }
    }

    fn control(&self, run: &Run) -> &RunControl {
        &self.slots[self.devices[run.device].first_slot + run.slot].control
    }

    fn pace(&self, run: &Run) -> Pace<'_> {
        Pace { priority: run.priority, stop: Some(&self.control(run).stop) }
    }

    /// Runs the next `length` steps, or as many as are left.
    fn run_window(
        &self,
        run: &Run,
        contexts: &mut Contexts,
        length: usize,
        measured: &mut Measured,
    ) -> Result<(), Interrupted> {
        let (device, work) = (&self.devices[run.device], &*run.work);
        let steps = &work.steps[contexts.step..work.steps.len().min(contexts.step + length)];
        let (begun, end) = (run.task.steps_begun.load(Ordering::SeqCst), contexts.step + steps.len());
        let window = {
            let _preparing = device.preparing.read().unwrap_or_else(PoisonError::into_inner);
            let window = measured.transferring(|bytes| self.prepare(run, steps, bytes))?;
            // Before the run, as the loss of its device fails the task without waiting for it.
            run.task.steps_begun.fetch_max(end, Ordering::SeqCst);
            window
        };
        print::launch(steps, &device.name, run.slot, run.priority, contexts.has_begun(work));
        measured.run_began.get_or_insert_with(Instant::now);
        let mut jobs = window.jobs(contexts.rest());
        let attempt = || device.run(run.slot, &mut jobs, self.control(run));
        let report = making_room(&self.heap, device.place, self.pace(run), attempt);
        contexts.skip_done(work);
        // A failing device may have run ahead of the contexts.
        if let Ok(_)
        | Err(
            Interrupted::Stopped | Interrupted::Failed(Error::Fault { .. } | Error::OutOfMemory { .. }),
        ) = report
        {
            run.task.steps_begun.store(begun.max(end.min(contexts.step + 1)), Ordering::SeqCst);
        }
        let report = report?;
        measured.report.device_time += report.device_time;
        measured.report.was_reset |= report.was_reset;
        Ok(())
    }

    /// Brings the steps' buffers to the device, and makes the other copies of those that will be written stale.
    fn prepare<'a>(
        &self,
        run: &'a Run,
        steps: &'a [Step],
        transferred_bytes: &mut usize,
    ) -> Result<Window<'a>, Interrupted> {
        let (device, buffers) = (&self.devices[run.device], &run.work.buffers);
        if let Some(error) = device.place().lost() {
            return Err(error.clone().into());
        }
        // Once is enough, as no other task writes its buffers until it has finished.
        if run.is_first {
            buffers.iter().try_for_each(|used| used.storage.check_poison())?;
        }
        let pace = self.pace(run);
        pace.check()?;
        let mut indices: Vec<usize> =
            steps.iter().flat_map(|step| &step.buffers).flatten().copied().collect();
        indices.sort_unstable();
        indices.dedup();
        // All are leased before any is fetched, so that none is evicted to make room for another.
        let lease = |index: usize| (index, Lease::new(&buffers[index].storage, device.place));
        let mut leases: Vec<_> = indices.into_iter().map(lease).collect();
        for (index, lease) in leases.iter_mut().filter(|(_, lease)| !lease.is_ready()) {
            if !run.may_transfer {
                return Err(Error::usage(format!(
                    "buffer `{}` is not on {}, and a low-level launch moves no data; allocate it there and copy in",
                    run.work.buffer_name(*index),
                    device.name
                ))
                .into());
            }
            *transferred_bytes += lease.fetch(pace)?;
        }
        for (index, lease) in &leases {
            lease.mark_used();
            if buffers[*index].writes {
                lease.begin_writing();
            }
        }
        Ok(Window { steps, leases })
    }
}
