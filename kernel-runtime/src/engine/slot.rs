//! A slot's thread: it loads kernels, brings a task's buffers to its device and runs it.

use super::Engine;
use super::accounting::{Ending, Measured};
use super::core::Locked;
use super::orders::{Load, Order};
use super::task_state::Run;
use crate::device::backend::{Job, RunControl};
use crate::memory::{Interrupted, Lease, Pace};
use crate::sync::lock;
use crate::{Error, Progress, print};
use kernel_abi::context;
use kernel_scheduler::{End, Event};
use std::collections::VecDeque;
use std::sync::PoisonError;
use std::time::Instant;

impl Engine {
    /// The body of a slot's thread.
    pub(super) fn serve(&self, slot: usize) {
        loop {
            match self.slots[slot].orders.wait_for(VecDeque::pop_front) {
                Order::Run(run) => self.carry_out(&run),
                Order::Load(load) => self.load(&load),
                Order::Exit => return,
            }
        }
    }

    fn load(&self, &Load { device, launch, ref kernels }: &Load) {
        let began = Instant::now();
        let result = self.devices[device].call(|backend| backend.load(kernels));
        if let Some(trace) = &self.trace {
            let first_slot = self.devices[device].first_slot;
            let slots = kernels.iter().map(|(slot, kernel)| (first_slot + slot, &*kernel.info().name));
            trace.loads(slots, began..Instant::now());
        }
        self.retire_lost_devices();
        self.locked(|locked| {
            let succeeded = result.is_ok();
            if let Err(error) = result {
                locked.core.load_errors[device] = Some(error);
            }
            locked.handle(Event::Loaded { device, launch, succeeded });
        });
    }

    /// Does one launch, and tells the scheduler how it ended.
    pub(super) fn carry_out(&self, run: &Run) {
        let began = Instant::now();
        let waited_since = {
            let mut record = run.task.record.lock();
            let since = record.end_wait(began);
            let waiting = record.stats.waiting;
            record.stats.first_wait.get_or_insert(waiting);
            since.unwrap_or(began)
        };
        let mut measured = Measured::default();
        let ending = self.prepare_and_run(run, &mut measured).unwrap_or_else(Ending::Failed);
        let ended = Instant::now();
        self.account(run, &ending, &measured, [waited_since, began, ended]);
        if matches!(ending, Ending::Failed(_)) {
            self.retire_lost_devices();
        }
        self.locked(|locked| locked.end_launch(run, ending, &measured, ended));
    }

    fn prepare_and_run(&self, run: &Run, measured: &mut Measured) -> Result<Ending, Error> {
        let (device, work) = (&self.devices[run.device], &*run.work);
        let control = &self.slots[device.first_slot + run.slot].control;
        let leases = match self.prepare(run, control, measured) {
            Ok(leases) => leases,
            Err(Interrupted::Stopped) => {
                return Ok(Ending::Stopped { progressed: false, in_mid_run: false, progress: None });
            }
            Err(Interrupted::Failed(error @ Error::OutOfMemory { .. })) => return Ok(Ending::NoRoom(error)),
            Err(Interrupted::Failed(error)) => return Err(error),
        };

        let mut contexts = lock(&run.task.contexts);
        let is_at_start = |contexts: &[u64]| contexts.iter().all(|&word| word == 0);
        let before = (!is_at_start(&contexts)).then(|| contexts.clone());
        print::launch(work, &device.name, run.slot, run.priority, before.is_some());
        let mut rest = &mut contexts[..];
        let mut jobs: Vec<Job<'_>> = (work.steps.iter())
            .map(|step| Job {
                kernel: step.kernel,
                arguments: &step.arguments,
                buffers: step
                    .buffers
                    .iter()
                    .map(|buffer| buffer.map(|index| leases[index].memory()))
                    .collect(),
                context: rest.split_off_mut(..step.context_words()).expect("each step has a context"),
            })
            .collect();
        measured.run_began = Some(Instant::now());
        if !jobs.is_empty() {
            measured.report = device.run(run.slot, &mut jobs, control)?;
        }

        let Some((step, context)) = work.current_step(&contexts) else {
            return Ok(Ending::Done(work.results(&contexts)));
        };
        let layout = &step.kernel.info().context;
        let progress = layout.loop_at(context::position(context)).map(|index| &layout.loops[index]);
        let progress =
            progress.map(|at| Progress { finished: at.finished(context), total: at.total(context) });
        let has_begun = !is_at_start(&contexts);
        Ok(Ending::Stopped {
            progressed: before.map_or(has_begun, |before| before != *contexts),
            in_mid_run: has_begun || measured.report.was_reset,
            progress: Some(progress.unwrap_or_default()),
        })
    }

    /// Brings the buffers to the device, and makes the other copies of those that will be written stale.
    fn prepare<'a>(
        &self,
        run: &'a Run,
        control: &RunControl,
        measured: &mut Measured,
    ) -> Result<Vec<Lease<'a>>, Interrupted> {
        let (device, buffers) = (&self.devices[run.device], &run.work.buffers);
        let _preparing = device.preparing.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = device.place().lost() {
            return Err(error.clone().into());
        }
        let pace = Pace { priority: run.priority, stop: Some(&control.stop) };
        pace.check()?;
        buffers.iter().try_for_each(|used| used.storage.check_poison())?;
        // All are leased before any is fetched, so that none is evicted to make room for another.
        let mut leases: Vec<_> = buffers.iter().map(|used| Lease::new(&used.storage, device.place)).collect();
        for (index, lease) in leases.iter_mut().enumerate().filter(|(_, lease)| !lease.is_ready()) {
            if !run.may_transfer {
                return Err(Error::usage(format!(
                    "buffer `{}` is not on {}, and a low-level launch moves no data; allocate it there and copy in",
                    run.work.buffer_name(index),
                    device.name
                ))
                .into());
            }
            measured.transferred_bytes += lease.fetch(pace)?;
        }
        for (lease, used) in leases.iter().zip(buffers) {
            lease.mark_used();
            if used.writes {
                lease.begin_writing();
            }
        }
        Ok(leases)
    }
}

impl Locked<'_> {
    fn end_launch(&mut self, run: &Run, ending: Ending, measured: &Measured, ended: Instant) {
        let task = run.task.id;
        // A task whose device was lost has already been failed.
        let Some(entry) = self.core.tasks.get_mut(&task) else { return };
        entry.slot = None;
        if let (Some(run_began), Some(_)) = (measured.run_began, entry.shape) {
            entry.spent.add(self.engine.devices[run.device].class, ended - run_began);
        }
        let end = match ending {
            Ending::Done(results) => {
                entry.result = Some(Ok(results));
                End::Done
            }
            Ending::NoRoom(_) if entry.choices.iter().any(|choice| choice.device != run.device) => {
                entry.choices.retain(|choice| choice.device != run.device);
                End::Stopped { progressed: false, was_reset: false }
            }
            Ending::Failed(error) | Ending::NoRoom(error) => {
                entry.result = Some(Err(error));
                End::Failed
            }
            Ending::Stopped { progressed, .. } => {
                End::Stopped { progressed, was_reset: measured.report.was_reset }
            }
        };
        if matches!(end, End::Stopped { .. }) {
            self.place(task);
        }
        self.handle(Event::Ended { task, launch: run.launch, end });
    }
}
