//! Running a task a window of steps at a time, with only those steps' buffers leased. So neither resuming a graph nor
//! stopping one costs more for its being long.

use super::Engine;
use super::accounting::{Ending, Measured};
use super::aligned::Aligned;
use super::contexts::Contexts;
use super::printed;
use super::task_state::Run;
use crate::device::backend::{Job, Memory, RunControl};
use crate::device::cpu;
use crate::memory::{HOST, Interrupted, Lease, Pace, Storage, making_room};
use crate::sync::lock;
use crate::work::Step;
use crate::{Error, print};
use kernel_abi::ParameterKind;
use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// The most steps in a window. A GPU's queue drains between two, which is little beside this many dispatches.
const MOST_STEPS: usize = 1024;
/// The steps in the first window of a task that has been stopped, and so may soon be again. Each next has twice as many.
const RESUMED_STEPS: usize = 16;
/// Among a window's leases, the index of the task's spare buffer.
const SPARE: usize = usize::MAX;
/// How often a run that lacks memory looks whether its victim has gone.
const NAP: Duration = Duration::from_micros(20);

/// Steps that follow each other, with their buffers.
struct Window<'a> {
    steps: &'a [Step],
    /// Each with its index in the work, in order. The task's spare buffer comes last, if a step needs it.
    leases: Vec<(usize, Lease<'a>)>,
    /// A step that needs any is alone in its window, as is one that prints.
    copies: Vec<Aligned>,
    /// That step's [`Job::starts`].
    starts_with_copies: Vec<usize>,
}

impl Window<'_> {
    /// The memory of the buffer that a step takes for a parameter.
    fn memory(&self, step: &Step, parameter: usize) -> &dyn Memory {
        let at =
            self.leases.binary_search_by_key(&step.buffers[parameter].unwrap_or(SPARE), |(index, _)| *index);
        self.leases[at.expect("each step's buffers are leased")].1.memory()
    }

    fn jobs<'a>(&'a self, mut contexts: &'a mut [u64]) -> Vec<Job<'a>> {
        let memory = |step: &Step, index: usize| {
            let copy = self.copies.iter().find(|copy| copy.parameter == index);
            matches!(step.kernel.info().parameters[index].kind, ParameterKind::Buffer { .. })
                .then(|| copy.map_or_else(|| self.memory(step, index), |copy| &**copy.memory))
        };
        let job = |step: &'a Step| Job {
            kernel: step.kernel,
            arguments: &step.arguments,
            buffers: (0..step.buffers.len()).map(|index| memory(step, index)).collect(),
            starts: if self.copies.is_empty() { &step.starts } else { &self.starts_with_copies },
            context: contexts.split_off_mut(..step.context_words()).expect("each step has a context"),
        };
        self.steps.iter().map(job).collect()
    }
}

impl Engine {
    /// Runs a task until it ends or is stopped.
    pub(super) fn run_windows(&self, run: &Run, measured: &mut Measured) -> Ending {
        let control = self.control(run);
        let mut contexts = lock(&run.task.contexts);
        control.settles.store(run.settles, Ordering::Relaxed);
        *lock(&control.paused) = lock(&run.task.paused).take();
        control.loop_times.begin(self.trace.is_some() || print::is_launch_wanted());
        let ending = self.run_until_stopped(run, &mut contexts, measured);
        *lock(&run.task.paused) = lock(&control.paused).take();
        measured.loop_times = control.loop_times.take();
        print::loop_times(&measured.loop_times);
        ending
    }

    fn run_until_stopped(&self, run: &Run, contexts: &mut Contexts, measured: &mut Measured) -> Ending {
        let work = &*run.work;
        let before =
            contexts.has_begun(work).then(|| (contexts.step, contexts.current(work).map(<[_]>::to_vec)));
        let mut length = if run.is_first { MOST_STEPS } else { RESUMED_STEPS };
        loop {
            let was_beside_victim = self.is_other_slot_busy(run.device, run.slot);
            match self.run_window(run, contexts, length, measured) {
                Ok(()) if contexts.step == work.steps.len() => {
                    return Ending::Done(work.results(&contexts.words));
                }
                Ok(())
                    if (!run.settles || contexts.halves.fault.is_some())
                        && self.control(run).stop.load(Ordering::SeqCst) == 0 => {}
                Ok(()) | Err(Interrupted::Stopped) => break,
                Err(Interrupted::Failed(error @ Error::OutOfMemory { .. })) => {
                    // Of two runs on one device, neither fails for the memory that the other holds.
                    let is_stopped = || self.control(run).stop.load(Ordering::SeqCst) != 0;
                    while self.is_other_slot_busy(run.device, run.slot) && !is_stopped() {
                        std::thread::sleep(NAP);
                    }
                    if self.devices[run.device].has_spare && is_stopped() {
                        break;
                    } else if !was_beside_victim {
                        return Ending::NoRoom(error);
                    }
                }
                Err(Interrupted::Failed(error)) => return Ending::Failed(error),
            }
            length = MOST_STEPS.min(2 * length);
        }
        if measured.run_began.is_none() {
            return Ending::Stopped { progressed: false, in_mid_run: false, progress: None };
        }
        let shown = self.slot_of(run).progress();
        if lock(&self.control(run).paused).is_some() || !contexts.halves.is_empty() {
            let shown = contexts.progress(work).filter(|_| !contexts.halves.is_empty()).unwrap_or(shown);
            return Ending::Stopped { progressed: true, in_mid_run: true, progress: Some(shown) };
        }
        let has_begun = contexts.has_begun(work);
        Ending::Stopped {
            progressed: before.map_or(has_begun, |(step, words)| {
                (step, words.as_deref()) != (contexts.step, contexts.current(work))
            }),
            in_mid_run: has_begun || measured.report.was_reset,
            progress: Some(
                contexts
                    .progress(work)
                    .or(Some(shown).filter(|shown| shown.finished < shown.total))
                    .unwrap_or_default(),
            ),
        }
    }

    fn control(&self, run: &Run) -> &RunControl {
        &self.slot_of(run).control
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
        let alone = steps.iter().position(|step| {
            step.kernel.info().log().is_some() || device.misaligned(work, step).next().is_some()
        });
        let steps = &steps[..alone.map_or(steps.len(), |at| at.max(1))];
        let (begun, end) = (run.task.steps_begun.load(Ordering::SeqCst), contexts.step + steps.len());
        let stands_in = !device.finishes_halves && !contexts.halves.is_empty();
        let place = if stands_in { HOST } else { device.place };
        let window = {
            let _preparing = device.preparing.read().unwrap_or_else(PoisonError::into_inner);
            let window = measured.transferring(|bytes| self.prepare(run, (steps, place), bytes))?;
            // Before the run, as the loss of its device fails the task without waiting for it.
            run.task.steps_begun.fetch_max(end, Ordering::SeqCst);
            window
        };
        print::launch(steps, &device.name, run.slot, run.priority, contexts.has_begun(work));
        measured.run_began.get_or_insert_with(Instant::now);
        let control = self.control(run);
        std::mem::swap(&mut contexts.halves, &mut lock(&control.halves));
        let mut jobs = window.jobs(contexts.rest());
        let attempt = || match stands_in {
            true => self.stand_in.get_or_init(cpu::stand_in).run(0, &mut jobs, control),
            false => device.run(run.slot, &mut jobs, control),
        };
        let report = making_room(&self.heap, place, self.pace(run), attempt);
        std::mem::swap(&mut contexts.halves, &mut lock(&control.halves));
        contexts.skip_done(work);
        self.copy_back(run, &window)?;
        // Earlier iterations of a paused loop have yet to print.
        let is_midway =
            lock(&control.paused).is_some() && control.stop.load(Ordering::SeqCst) != RunControl::ABANDON;
        if let (Some((SPARE, log)), [step], false) = (window.leases.last(), steps, is_midway) {
            let shown = Pace::unstoppable(run.priority, |pace| printed::show(step.kernel, log, pace));
            // A run's own error says more.
            shown.or_else(|error| if report.is_ok() { Err(beyond_retry(error)) } else { Ok(()) })?;
        }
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
        measured.report.cycles += report.cycles;
        measured.report.stop_cycles = report.stop_cycles.or(measured.report.stop_cycles);
        Ok(())
    }

    /// Puts the copies of a window's outputs back in their buffers.
    fn copy_back(&self, run: &Run, window: &Window<'_>) -> Result<(), Error> {
        let device = &self.devices[run.device];
        for (step, copy) in
            window.steps.iter().flat_map(|step| window.copies.iter().map(move |copy| (step, copy)))
        {
            if let ParameterKind::Buffer { mutable: true, .. } =
                step.kernel.info().parameters[copy.parameter].kind
            {
                let attempt = || copy.copy_back(device, window.memory(step, copy.parameter));
                Pace::unstoppable(run.priority, |pace| making_room(&self.heap, device.place, pace, attempt))
                    .map_err(beyond_retry)?;
            }
        }
        Ok(())
    }

    /// Brings the steps' buffers to the device, and makes the other copies of those that will be written stale.
    fn prepare<'a>(
        &self,
        run: &'a Run,
        (steps, place): (&'a [Step], usize),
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
        let lease = |index: usize| (index, Lease::new(&buffers[index].storage, place));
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
        if steps.iter().any(|step| step.absent_bytes().next().is_some()) {
            let bytes = || run.work.steps.iter().flat_map(Step::absent_bytes).max().unwrap_or(0);
            let spare =
                || Storage::new(&self.heap, 1, bytes(), None).expect("an element fits the address space");
            let mut lease = Lease::new(run.task.spare.get_or_init(spare), place);
            lease.fetch(pace)?;
            lease.begin_writing();
            leases.push((SPARE, lease));
        }
        let mut window = Window { steps, leases, copies: Vec::new(), starts_with_copies: Vec::new() };
        for parameter in steps
            .iter()
            .take(usize::from(place == device.place))
            .flat_map(|step| device.misaligned(&run.work, step))
        {
            let copy = || Aligned::new(device, &steps[0], parameter, window.memory(&steps[0], parameter));
            let copy = making_room(&self.heap, device.place, pace, copy)?;
            if window.copies.is_empty() {
                window.starts_with_copies.clone_from(&steps[0].starts);
            }
            window.starts_with_copies[parameter] = 0;
            window.copies.push(copy);
        }
        Ok(window)
    }
}

/// The error of what follows a run. The contexts have moved on, so no other device may take the task.
fn beyond_retry(error: Error) -> Error {
    match error {
        Error::OutOfMemory { device, reason, .. } => Error::Device { device, reason },
        other => other,
    }
}
