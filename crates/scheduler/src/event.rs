//! What goes into the scheduler.

use crate::{BufferId, KernelId, LaunchId, TaskId};
use std::time::Duration;

/// A task's use of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The buffer.
    pub buffer: BufferId,
    /// Whether the task may change it.
    pub writes: bool,
}

/// A device that a task may run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// The device's index.
    pub device: usize,
    /// How long the rest of the task would occupy a slot there, transfers included.
    pub estimate: Option<Duration>,
}

/// A new task.
#[derive(Clone, Copy, Debug)]
pub struct Submission<'a> {
    /// Its name.
    pub task: TaskId,
    /// 0 is the most urgent.
    pub priority: u8,
    /// What its slot must hold. Ignored by devices that need no reconfiguration.
    pub kernel: KernelId,
    /// Its buffers. One may appear several times.
    pub accesses: &'a [Access],
    /// Its devices, best first. It queues on the first that works, and moves to another only if both have an
    /// estimate. With none, it is host work that needs no slot, such as reading a buffer.
    pub choices: &'a [Choice],
}

/// Something that happened. An event about a finished task or an ended launch is ignored.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Event<'a> {
    /// A task arrived.
    Submit(Submission<'a>),
    /// The run that a `Launch` or `RunOnHost` began is over, and its slot is free.
    Ended { task: TaskId, launch: LaunchId, end: End },
    /// A `Load` is over. If it failed, the task that needed it gives up this device.
    Loaded { device: usize, launch: LaunchId, succeeded: bool },
    /// Replaces a task's devices and estimates. If it runs on a device that is no longer among them, it is stopped
    /// and moves. Send it before `Resume` to resume elsewhere, and before `Ended` with what is left of a preempted
    /// task. Ignored for host work, and if `choices` is empty.
    Place { task: TaskId, choices: &'a [Choice] },
    /// Says whether a task has paused and must run on to a stop point, for which its owner waits. Until then it is more urgent
    /// than the others of its priority, since they might never end.
    Settle { task: TaskId, is_settling: bool },
    /// Holds a task back. The answer is `Suspended`, or `Finished` if it ends first. Ignored for a cancelled task
    /// and for host work.
    Suspend(TaskId),
    /// Undoes `Suspend`, even one that has not been answered yet and now never will be. The task keeps its place.
    Resume(TaskId),
    /// Gives a task up. The answer is `Cancelled` and then `Finished`, or only `Finished` if it ends first.
    Cancel(TaskId),
    /// A device is gone for good. The tasks running on it fail at once; those waiting take their next choice.
    DeviceLost(usize),
    /// The time that `WakeAt` asked for has come. Harmless at any other time.
    Tick,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The task is complete. This beats a requested stop, suspension or cancellation.
    Done,
    /// The task failed.
    Failed,
    /// The task can be resumed. It need not have been asked to stop.
    Stopped {
        /// Whether its context is further on than at the launch.
        progressed: bool,
        /// Whether a reset ended the run.
        was_reset: bool,
    },
}
