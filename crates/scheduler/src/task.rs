//! What is known of an unfinished task.

use crate::priorities::Priorities;
use crate::{Choice, KernelId, LaunchId, TaskId};
use smallvec::SmallVec;
use std::time::Duration;

/// A task's key in the scheduler's table. It is reused once the task has finished.
pub(crate) type TaskIndex = usize;

pub(crate) struct Task {
    pub id: TaskId,
    /// Its place in the order of submission.
    pub arrival: u64,
    pub own_priority: u8,
    /// What the tasks that wait for it lend.
    pub loans: Priorities,
    /// The most urgent of its own priority and its loans.
    pub priority: u8,
    /// The key of its chain, if it is in one.
    pub chain: Option<usize>,
    pub kernel: KernelId,
    pub uses: SmallVec<[BufferUse; 3]>,
    /// On how many of its buffers it is not yet its turn.
    pub blockers: u32,
    /// Empty for host work.
    pub choices: SmallVec<[Choice; 2]>,
    pub place: Standing,
    pub suspended: bool,
    /// As in [`crate::Event::Settle`].
    pub is_settling: bool,
    pub cancelled: bool,
    /// Whether a reset has stopped it, and no cooperative stop has committed progress since.
    pub was_reset: bool,
    /// How many times in a row it was stopped after a load without having made progress.
    pub fruitless_loads: u8,
}

/// A task's place among a buffer's users.
#[derive(Clone, Copy)]
pub(crate) struct BufferUse {
    pub buffer: u32,
    pub turn: u32,
    pub member: u32,
}

/// The one place where a task is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Blocked by earlier tasks, suspended, or about to be advanced.
    Held,
    /// In a device's ready queue.
    Queued {
        device: usize,
    },
    /// Running in a slot, or holding it through a load.
    InSlot {
        device: usize,
        slot: usize,
    },
    OnHost(LaunchId),
}

/// The order of service: by urgency, then first come, first served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(u64);

impl Task {
    pub fn rank(&self) -> Rank {
        Rank(u64::from(self.urgency()) << 55 | self.arrival)
    }

    /// The least comes first, and preempts any greater.
    pub fn urgency(&self) -> u16 {
        2 * u16::from(self.priority) + u16::from(!self.is_settling)
    }

    pub fn is_host_work(&self) -> bool {
        self.choices.is_empty()
    }

    pub fn may_run_on(&self, device: usize) -> bool {
        self.choices.iter().any(|choice| choice.device == device)
    }

    pub fn estimate_on(&self, device: usize) -> Option<Duration> {
        self.choices.iter().find(|choice| choice.device == device)?.estimate
    }
}
