//! A slot's thread: it loads kernels, and carries out launches.

use super::Engine;
use super::accounting::{Ending, Measured};
use super::core::Locked;
use super::orders::{Load, Order, Slot};
use super::task_state::Run;
use crate::sync::lock;
use kernel_scheduler::{End, Event};
use std::sync::atomic::Ordering;
use std::time::Instant;

impl Engine {
    /// The body of a slot's thread.
    pub(super) fn serve(&self, slot: usize) {
        let mut offers = 0;
        loop {
            match self.next_order(slot, &mut offers) {
                Order::Run(run) => self.carry_out(&run),
                Order::Load(load) => self.load(&load),
                Order::StandBy => self.stand_by(slot),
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

    pub(super) fn slot_of(&self, run: &Run) -> &Slot {
        &self.slots[self.devices[run.device].first_slot + run.slot]
    }

    /// Whether a device has a spare slot, and the other than this one is in use. The earlier of two runs is stopping.
    pub(super) fn is_other_slot_busy(&self, device: usize, slot: usize) -> bool {
        let device = &self.devices[device];
        device.has_spare && self.slots[device.first_slot + 1 - slot].is_busy.load(Ordering::SeqCst)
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
        let ending = self.run_windows(run, &mut measured);
        self.slot_of(run).is_busy.store(false, Ordering::SeqCst);
        let ended = Instant::now();
        self.account(run, &ending, &measured, [waited_since, began, ended]);
        if matches!(ending, Ending::Failed(_)) {
            self.retire_lost_devices();
        }
        self.locked(|locked| {
            locked.end_launch(run, ending, &measured, ended);
            if run.has_victim {
                locked.note_overlap(run.device);
            }
        });
    }
}

impl Locked<'_> {
    fn end_launch(&mut self, run: &Run, ending: Ending, measured: &Measured, ended: Instant) {
        let task = run.task.id;
        // A task whose device was lost has already been failed.
        let Some(entry) = self.core.tasks.get_mut(&task) else { return };
        entry.slot = None;
        let is_midway = lock(&run.task.paused).is_some() || lock(&run.task.contexts).halves.fault.is_some();
        entry.paused_on = is_midway.then_some(run.device);
        let is_free = entry.paused_on.is_none();
        let has_arrived = is_free && std::mem::take(&mut entry.awaits_stop_point);
        if measured.run_began.is_some() && entry.shape.is_some() {
            entry.spent.add(self.engine.devices[run.device].class, measured.run_time(ended));
        }
        let end = match ending {
            Ending::Done(results) => {
                entry.result = Some(Ok(results));
                End::Done
            }
            Ending::NoRoom(_)
                if is_free && entry.choices.iter().any(|choice| choice.device != run.device) =>
            {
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
            if has_arrived {
                self.handle(Event::Suspend(task));
            }
        }
        self.handle(Event::Ended { task, launch: run.launch, end });
    }
}
