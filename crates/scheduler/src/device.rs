//! What is known of a device and its slots.

use crate::ready_queue::ReadyQueue;
use crate::task::TaskIndex;
use crate::{DeviceSpec, KernelId, LaunchId, Reconfiguration, StopReason};
use std::time::Duration;

pub(crate) struct Device {
    pub reconfiguration: Reconfiguration,
    pub minimum_run: Duration,
    pub slots: Vec<Slot>,
    pub queue: ReadyQueue,
    /// The load that is using the configuration port.
    pub load: Option<LaunchId>,
    /// When the last load began.
    pub load_began: Duration,
    /// The shortest good load so far. A longer one may have included reading its bitstream.
    pub load_time: Option<Duration>,
    /// Whether a full load has failed since the last good one, so that the slots hold nothing.
    pub blank: bool,
    /// Whether a full load of several new kernels failed, so that they are tried one by one to find the culprit.
    pub one_new_kernel_at_a_time: bool,
    pub lost: bool,
}

#[derive(Clone)]
pub(crate) struct Slot {
    /// What the last good load put here.
    pub kernel: Option<KernelId>,
    /// What the load in progress is putting here.
    pub loading: Option<KernelId>,
    pub occupant: Occupant,
    /// Whether it takes no task, and at most holds one that is stopping.
    pub is_spare: bool,
}

#[derive(Clone)]
pub(crate) enum Occupant {
    Nobody,
    /// A task that will be launched here when a load ends.
    Reserved(TaskIndex),
    Running(Run),
}

#[derive(Clone)]
pub(crate) struct Run {
    pub task: TaskIndex,
    pub launch: LaunchId,
    pub started: Duration,
    pub estimate: Option<Duration>,
    /// For the first run after a load, the time before which no other task may have it stopped.
    pub protected_until: Option<Duration>,
    pub stop: Option<StopRequest>,
}

#[derive(Clone, Copy)]
pub(crate) struct StopRequest {
    pub reason: StopReason,
    pub may_reset: bool,
}

impl Device {
    pub fn new(spec: &DeviceSpec) -> Self {
        assert!(spec.slots > 0, "a device needs at least one slot");
        assert!(
            !spec.has_spare || (spec.slots, spec.reconfiguration) == (1, Reconfiguration::None),
            "a spare goes with one slot that needs no loads"
        );
        let slot = |index| Slot {
            kernel: spec.loaded,
            loading: None,
            occupant: Occupant::Nobody,
            is_spare: index == spec.slots,
        };
        Self {
            reconfiguration: spec.reconfiguration,
            minimum_run: spec.minimum_run,
            slots: (0..spec.slots + usize::from(spec.has_spare)).map(slot).collect(),
            queue: ReadyQueue::default(),
            load: None,
            load_began: Duration::ZERO,
            load_time: None,
            blank: false,
            one_new_kernel_at_a_time: false,
            lost: false,
        }
    }

    pub fn holds(&self, slot: usize, kernel: KernelId) -> bool {
        self.reconfiguration == Reconfiguration::None
            || !self.blank && self.slots[slot].kernel == Some(kernel)
    }

    /// All slots but the spare.
    pub fn working_slots(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| !slot.is_spare)
    }

    /// How many slots have no task: those that are free, or will be after a load.
    pub fn vacancies(&self) -> usize {
        self.working_slots().filter(|slot| matches!(slot.occupant, Occupant::Nobody)).count()
    }
}

impl Slot {
    pub fn is_free(&self) -> bool {
        matches!(self.occupant, Occupant::Nobody) && self.loading.is_none() && !self.is_spare
    }

    pub fn run(&self) -> Option<&Run> {
        match &self.occupant {
            Occupant::Running(run) => Some(run),
            _ => None,
        }
    }
}

impl Run {
    pub fn expected_end(&self) -> Option<Duration> {
        self.estimate.map(|estimate| self.started.saturating_add(estimate))
    }

    /// Without an estimate, or past it, a run is expected to go on for as long again.
    pub fn expected_remainder(&self, now: Duration) -> Duration {
        self.expected_end().unwrap_or(self.started).abs_diff(now)
    }
}
