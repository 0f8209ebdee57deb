//! The scheduler: a pure state machine that turns [`Event`]s into [`Command`]s.

mod command;
mod configuration;
mod event;

pub use command::{Command, Outcome, StopReason};
pub use configuration::{DeviceSpec, Policy, Reconfiguration};
pub use event::{Access, BufferId, Choice, End, Event, KernelId, LaunchId, Submission, TaskId};
use std::time::Duration;

/// The state machine.
pub struct Scheduler;

impl Scheduler {
    /// A scheduler with no tasks.
    pub fn new(_devices: &[DeviceSpec], _policy: Policy) -> Self {
        Self
    }
    /// Takes in what happened at `now`, counted from any fixed moment, and appends what to do about it.
    pub fn handle(&mut self, _now: Duration, _event: Event<'_>, _commands: &mut Vec<Command>) {
        todo!()
    }
    /// An unfinished task's priority, with what it inherits.
    pub fn priority(&self, _task: TaskId) -> Option<u8> {
        todo!()
    }
    /// How many tasks are unfinished.
    pub fn unfinished(&self) -> usize {
        todo!()
    }
}
