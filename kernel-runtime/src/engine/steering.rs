//! What a task's owner can do to it.

use super::Engine;
use super::contexts::Contexts;
use super::core::Locked;
use super::task_state::{Hold, TaskState};
use crate::device::backend::RunControl;
use crate::sync::lock;
use crate::work::Work;
use crate::{Error, Progress};
use kernel_scheduler::{Choice, Event};
use std::sync::Arc;

impl Engine {
    /// Returns once the task has stopped or finished.
    pub(crate) fn suspend(&self, task: &TaskState) {
        let _steering = lock(&task.steering);
        self.hold(task);
    }

    /// Lets the task go on, from now on only on `device` if one is given.
    pub(crate) fn resume(&self, task: &TaskState, device: Option<usize>) -> Result<(), Error> {
        let _steering = lock(&task.steering);
        if let Some(device) = device {
            let Some(work) = self.work_of(task) else { return Ok(()) };
            // Each step is checked only the first time.
            let supported =
                self.locked(|locked| locked.core.tasks.get(&task.id).map(|entry| entry.supported));
            if supported.unwrap_or(0) & 1 << device == 0 || self.devices[device].place().lost().is_some() {
                self.devices[device].check(&work)?;
            }
            self.locked(|locked| {
                if let Some(entry) = locked.core.tasks.get_mut(&task.id) {
                    entry.supported |= 1 << device;
                    entry.choices = vec![Choice { device, estimate: None }];
                    locked.place(task.id);
                }
            });
        }
        self.release(task);
        Ok(())
    }

    pub(crate) fn cancel(&self, task: &TaskState) {
        let cancel = |locked: &mut Locked<'_>| {
            locked.handle(Event::Cancel(task.id));
            if let Some((device, slot)) = locked.core.tasks.get(&task.id).and_then(|entry| entry.slot) {
                locked.stop_slot(device, slot, RunControl::ABANDON);
            }
        };
        let _reading = lock(&task.reading);
        self.locked(cancel);
    }

    /// Lets a task whose handle is gone run to its end.
    pub(crate) fn detach(&self, task: &TaskState) {
        let (is_held, waker) = {
            let mut record = task.record.lock();
            (record.hold != Hold::Free, record.waker.take())
        };
        drop(waker);
        if is_held {
            self.release(task);
        }
    }

    pub(crate) fn progress(&self, task: &TaskState) -> Progress {
        let running = self.locked(|locked| {
            let (device, slot) = locked.core.tasks.get(&task.id)?.slot?;
            Some(self.slots[self.devices[device].first_slot + slot].progress())
        });
        running.filter(|progress| progress.total != 0).unwrap_or_else(|| task.record.lock().progress)
    }

    /// Calls `inspect` while the task is stopped and its buffers are its own, then lets the task go on unless it
    /// was already suspended. Says why if that cannot be.
    pub(crate) fn while_stopped<R>(
        &self,
        task: &TaskState,
        inspect: impl FnOnce(&Work, &Contexts) -> R,
    ) -> Result<R, &'static str> {
        let _steering = lock(&task.steering);
        let was_free = task.record.lock().hold == Hold::Free;
        let mut hold = self.hold(task);
        if hold == Hold::Suspended {
            hold = self.run_to_stop_point(task);
        }
        let reading = lock(&task.reading);
        let result = match (hold, self.work_of(task)) {
            (Hold::Suspended, Some(work)) => Ok(inspect(&work, &lock(&task.contexts))),
            (_, Some(_)) => Err("the task has not begun, as earlier tasks still use its buffers"),
            (_, None) => Err("the task has finished"),
        };
        drop(reading);
        self.retire_lost_devices();
        if was_free {
            self.release(task);
        }
        result
    }

    /// What the task does, unless it is over.
    fn work_of(&self, task: &TaskState) -> Option<Arc<Work>> {
        self.locked(|locked| {
            let entry = locked.core.tasks.get(&task.id).filter(|_| task.record.lock().result.is_none())?;
            entry.work.clone()
        })
    }

    fn hold(&self, task: &TaskState) -> Hold {
        self.locked(|locked| {
            let mut record = task.record.lock();
            if record.hold == Hold::Free {
                record.hold = Hold::Requested;
                drop(record);
                locked.handle(Event::Suspend(task.id));
            }
        });
        task.record.wait_for(|record| {
            (record.hold != Hold::Requested || record.result.is_some()).then_some(record.hold)
        })
    }

    /// Has a suspended task that has paused run on until it is suspended at a stop point.
    fn run_to_stop_point(&self, task: &TaskState) -> Hold {
        self.locked(|locked| {
            if let Some(entry) = locked.core.tasks.get_mut(&task.id).filter(|entry| entry.paused_on.is_some())
            {
                entry.awaits_stop_point = true;
                task.record.lock().hold = Hold::Requested;
                locked.place(task.id);
                locked.handle(Event::Resume(task.id));
            }
        });
        self.hold(task)
    }

    fn release(&self, task: &TaskState) {
        self.locked(|locked| {
            task.record.lock().hold = Hold::Free;
            locked.handle(Event::Resume(task.id));
        });
    }
}
