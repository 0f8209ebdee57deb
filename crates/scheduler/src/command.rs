//! What comes out of the scheduler.

use crate::{KernelId, LaunchId, TaskId};
use std::time::Duration;

/// Something that the caller must do. Commands are to be taken in order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Command {
    /// Bring the task's buffers to the device and run it from its context in this free slot. Answer with `Ended`.
    Launch { task: TaskId, launch: LaunchId, device: usize, slot: usize },
    /// It is the turn of a task that needs no slot. Answer with `Ended`.
    RunOnHost { task: TaskId, launch: LaunchId },
    /// Ask a run to stop. It is repeated only to allow a reset that was at first forbidden.
    Stop { task: TaskId, launch: LaunchId, device: usize, slot: usize, may_reset: bool, reason: StopReason },
    /// Put kernels into slots: one under partial reconfiguration, and every slot that should hold one under full
    /// reconfiguration. None of them is running. Answer with `Loaded`.
    Load { device: usize, launch: LaunchId, kernels: Vec<(usize, KernelId)> },
    /// The task is not running, and will not until `Resume`. While `blocked`, earlier tasks still use its buffers;
    /// the command comes again, without it, once they have finished.
    Suspended { task: TaskId, blocked: bool },
    /// The task is not running and never will, so its owner can be told. It keeps its place among its buffers'
    /// users until `Finished`.
    Cancelled { task: TaskId },
    /// The last word on a task, given exactly once: after that of each earlier task that it conflicts with, and
    /// before any later one starts. So this is the moment to poison its outputs.
    Finished { task: TaskId, outcome: Outcome },
    /// Send `Tick` at this time. It replaces any earlier request.
    WakeAt(Duration),
}

/// Why a run is stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// A more urgent task needs the slot.
    Preempted,
    /// The whole device is about to be loaded.
    Reconfiguration,
    /// The task was suspended.
    Suspended,
    /// The task was placed elsewhere.
    Moved,
    /// The task was cancelled.
    Cancelled,
}

/// How a task finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its run ended with `Done`.
    Done,
    /// Its run ended with `Failed`.
    Failed,
    /// It was cancelled.
    Cancelled,
    /// Its kernel could not be loaded on the device of this index, and it had no other.
    LoadFailed(usize),
    /// The device of this index was lost, and the task was running there or had no other.
    DeviceLost(usize),
}
