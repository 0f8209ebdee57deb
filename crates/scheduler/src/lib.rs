//! The scheduler: a pure state machine that turns [`Event`]s into [`Command`]s.
//!
//! It has no clock, thread or I/O, so the same code drives devices and runs in virtual time. It replans after every
//! event, and keeps these invariants, which a seeded simulation checks:
//!
//! 1. Each task is in exactly one place, finishes once, and is never launched afterwards.
//! 2. Events carry a launch id, and stale ones are ignored.
//! 3. A launch needs a free slot that holds its kernel, and all earlier conflicting tasks finished.
//! 4. A device has one load at a time, never over a running task.
//! 5. A full reconfiguration stops every slot, and nothing is launched there until it ends.
//! 6. Priority is inherited, transitively.
//! 7. A victim is running and strictly less urgent. A slot that is stopping counts as capacity on its way.
//! 8. Inversion, and idleness while a task is ready, are bounded. Every task finishes once arrivals cease.
//! 9. A task that was reset since its last commit is next stopped cooperatively.
//! 10. A load is followed by its task's launch and some progress, so that reconfiguration cannot thrash for ever.
//! 11. On a device with a spare slot, a task starts beside another exactly if that is stopping and less urgent.
//!
//! With n tasks, an event costs O(log n) for each task whose state or priority it changes. Lent priority
//! skips over lines of waiting tasks, so a loan made or taken back behind one changes only its first.

mod chains;
mod command;
mod configuration;
mod dependencies;
mod device;
mod event;
mod ids;
mod inheritance;
mod lifecycle;
mod loading;
mod migration;
mod preemption;
mod priorities;
mod ready_queue;
mod rule;
mod spare;
mod task;
#[cfg(test)]
mod tests;

pub use command::{Command, Outcome, StopReason};
pub use configuration::{DeviceSpec, Policy, Reconfiguration};
pub use event::{Access, Choice, End, Event, Submission};
pub use ids::{BufferId, KernelId, LaunchId, TaskId};

use chains::Chain;
use dependencies::BufferUsers;
use device::Device;
use rule::Rule;
use rustc_hash::FxHashMap;
use slab::Slab;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;
use task::{Task, TaskIndex};

/// The state machine.
#[derive(Default)]
pub struct Scheduler {
    policy: Policy,
    devices: Vec<Device>,
    tasks: Slab<Task>,
    task_indices: FxHashMap<TaskId, TaskIndex>,
    buffers: Slab<BufferUsers>,
    buffer_indices: FxHashMap<BufferId, usize>,
    chains: Slab<Chain>,
    submitted: u64,
    launches: u64,
    now: Duration,
    /// The time of the `WakeAt` that has not come yet.
    wake_time: Option<Duration>,
    /// The caller's list, for the length of an event.
    commands: Vec<Command>,
    /// Held tasks that may be able to go on. A list and not recursion, since one can release a long chain.
    to_advance: VecDeque<TaskIndex>,
    /// Tasks whose inherited priority may have changed, by arrival.
    to_reprioritize: BinaryHeap<(u64, TaskIndex)>,
    #[cfg(test)]
    removed_rule: Option<Rule>,
    /// The work that lending priority has taken.
    #[cfg(test)]
    steps: std::cell::Cell<u64>,
}

impl Scheduler {
    /// A scheduler with no tasks.
    ///
    /// # Panics
    /// If a device has no slot, or a spare that it may not have.
    pub fn new(devices: &[DeviceSpec], policy: Policy) -> Self {
        Self { policy, devices: devices.iter().map(Device::new).collect(), ..Self::default() }
    }

    /// Takes in what happened at `now`, counted from any fixed moment, and appends what to do about it.
    ///
    /// # Panics
    /// If the event names a device that does not exist, or submits a task under the name of an unfinished one.
    pub fn handle(&mut self, now: Duration, event: Event<'_>, commands: &mut Vec<Command>) {
        std::mem::swap(&mut self.commands, commands);
        self.now = self.now.max(now);
        self.wake_time = self.wake_time.filter(|&time| time > self.now);
        match event {
            Event::Submit(submission) => self.submit(submission),
            Event::Ended { task, launch, end } => {
                self.with_task(task, |this, task| this.end_run(task, launch, end))
            }
            Event::Loaded { device, launch, succeeded } => self.end_load(device, launch, succeeded),
            Event::Place { task, choices } => self.with_task(task, |this, task| this.place(task, choices)),
            Event::Settle { task, is_settling } => {
                self.with_task(task, |this, task| this.settle(task, is_settling))
            }
            Event::Suspend(task) => self.with_task(task, Self::suspend),
            Event::Resume(task) => self.with_task(task, Self::resume),
            Event::Cancel(task) => self.with_task(task, Self::cancel),
            Event::DeviceLost(device) => self.lose_device(device),
            Event::Tick => {}
        }
        while let Some(task) = self.to_advance.pop_front() {
            self.advance(task);
        }
        if self.keeps(Rule::ReplanAfterEveryEvent) || !matches!(event, Event::Loaded { .. }) {
            self.replan();
        }
        std::mem::swap(&mut self.commands, commands);
    }

    /// A task's priority, with what it inherits, if it is unfinished and waits for no other task.
    pub fn priority(&self, task: TaskId) -> Option<u8> {
        let task = &self.tasks[*self.task_indices.get(&task)?];
        (task.blockers == 0).then_some(task.priority)
    }

    /// How many tasks are unfinished.
    pub fn unfinished(&self) -> usize {
        self.tasks.len()
    }

    fn with_task(&mut self, task: TaskId, action: impl FnOnce(&mut Self, TaskIndex)) {
        if let Some(&task) = self.task_indices.get(&task) {
            action(self, task);
        }
    }

    /// Free slots come first and other devices next, since neither interrupts anyone.
    fn replan(&mut self) {
        let devices = 0..self.devices.len();
        devices.clone().for_each(|device| self.fill_free_slots(device));
        if self.policy.migration {
            self.migrate();
        }
        if self.policy.preemption {
            devices.for_each(|device| self.preempt(device));
        }
    }

    fn count_step(&self) {
        #[cfg(test)]
        self.steps.set(self.steps.get() + 1);
    }

    fn next_launch(&mut self) -> LaunchId {
        self.launches += 1;
        LaunchId(self.launches)
    }

    fn wake_at(&mut self, time: Duration) {
        if self.keeps(Rule::WakeWhenAWaitEnds) && self.wake_time.is_none_or(|pending| time < pending) {
            self.wake_time = Some(time);
            self.commands.push(Command::WakeAt(time));
        }
    }
}
