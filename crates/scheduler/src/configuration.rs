//! What a scheduler is told once: its devices and its policy.

use crate::KernelId;
use std::time::Duration;

/// A device. Events and commands name it by its index in the list given to [`crate::Scheduler::new`].
#[derive(Clone, Copy, Debug)]
pub struct DeviceSpec {
    /// How many tasks it runs at once: at least one.
    pub slots: usize,
    /// What it takes for a slot to run another kernel.
    pub reconfiguration: Reconfiguration,
    /// The kernel that every slot holds at the start.
    pub loaded: Option<KernelId>,
    /// How long a task runs after a load before another may have it stopped. For a task that makes no progress in
    /// that time, it doubles.
    pub minimum_run: Duration,
    /// Whether it has one slot more, so that a task can start while a less urgent one is still stopping. Only a device
    /// with one slot and no reconfiguration may.
    pub has_spare: bool,
}

impl DeviceSpec {
    /// A device with empty slots, which lets a task run for 1 ms after a load.
    pub fn new(slots: usize, reconfiguration: Reconfiguration) -> Self {
        Self { slots, reconfiguration, loaded: None, minimum_run: Duration::from_millis(1), has_spare: false }
    }
}

/// What it takes for a slot to run another kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reconfiguration {
    /// Nothing.
    None,
    /// A load of that slot, through the device's one port.
    Partial,
    /// A load of the whole device, which stops every slot.
    Full,
}

/// The choices left to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// Whether a task may have a less urgent one stopped. On by default.
    pub preemption: bool,
    /// Whether to prefer, among free slots or equally urgent victims, a slot that already holds the kernel. On by
    /// default.
    pub prefer_loaded: bool,
    /// A task waits for one that is expected to finish within this time, rather than preempt. If that one is as
    /// much overdue, the wait ends. Zero, the default, turns this off.
    pub nearly_finished: Duration,
    /// Whether a waiting task moves to another of its devices when its estimates say that it will finish sooner
    /// there. On by default.
    pub migration: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { preemption: true, prefer_loaded: true, nearly_finished: Duration::ZERO, migration: true }
    }
}
