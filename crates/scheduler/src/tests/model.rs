//! What an observer knows from the events and commands alone. It shares no logic with the scheduler: conflicts are
//! found pair by pair, and priorities are worked out afresh.

use super::workload::Workload;
use crate::{Choice, End, Event, KernelId, LaunchId, Outcome, Policy, Reconfiguration, StopReason};
use std::time::Duration;

pub(super) struct Model<'a> {
    pub workload: &'a Workload,
    pub policy: Policy,
    pub now: Duration,
    pub wake_time: Duration,
    /// The tasks submitted so far.
    pub tasks: Vec<TaskModel>,
    pub devices: Vec<DeviceModel>,
    /// One bit for each task.
    pub unfinished: u32,
}

#[derive(Default)]
pub(super) struct TaskModel {
    /// One bit for each earlier task that it conflicts with.
    pub conflicts: u32,
    pub priority: u8,
    pub choices: Vec<Choice>,
    /// Whether it may be waiting on another device than its first.
    pub may_have_moved: bool,
    pub running: Option<LaunchId>,
    /// The outcome that it must now be given.
    pub due: Option<Outcome>,
    pub finished: bool,
    pub suspended: bool,
    pub is_settling: bool,
    /// What the last `Suspended` said of being blocked.
    pub told_suspended: Option<bool>,
    pub cancelled: bool,
    pub told_cancelled: bool,
    pub was_reset: bool,
    /// Runs after a load that were stopped for another task without progress, in a row: at most, and at least
    /// without a reset.
    pub fruitless: (u32, u32),
}

pub(super) struct DeviceModel {
    pub kernels: Vec<Option<KernelId>>,
    pub runs: Vec<Option<RunModel>>,
    pub load: Option<LoadModel>,
    pub lost: bool,
}

pub(super) struct LoadModel {
    pub launch: LaunchId,
    pub kernels: Vec<(usize, KernelId)>,
    /// One bit for each slot whose kernel it replaces.
    pub changed: u32,
    /// Whether a task has been withdrawn during it, which may have been the one that it is for.
    pub disturbed: bool,
}

#[derive(Clone, Copy)]
pub(super) struct RunModel {
    pub task: usize,
    pub started: Duration,
    pub estimate: Option<Duration>,
    /// Whether it began as a load of its slot ended.
    pub may_follow_load: bool,
    /// Whether that load was certainly made for it.
    pub follows_load: bool,
    pub stop: Option<StopReason>,
}

/// What an event turned out to be.
pub(super) enum News {
    Stale,
    Loaded(usize, LoadModel),
    LoadFailed(usize),
    Other,
}

impl<'a> Model<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        let devices = workload.devices.iter().map(|spec| DeviceModel {
            kernels: vec![spec.loaded; spec.slots],
            runs: vec![None; spec.slots + usize::from(spec.has_spare)],
            load: None,
            lost: false,
        });
        Self {
            workload,
            policy: workload.policy,
            now: Duration::ZERO,
            wake_time: Duration::ZERO,
            tasks: Vec::with_capacity(workload.tasks.len()),
            devices: devices.collect(),
            unfinished: 0,
        }
    }

    pub fn observe(&mut self, event: Event<'_>) -> News {
        match event {
            Event::Submit(new) => {
                let mut task = TaskModel { choices: new.choices.to_vec(), ..TaskModel::default() };
                task.may_have_moved = new.choices.iter().any(|choice| choice.estimate.is_some());
                for (index, earlier) in self.workload.tasks[..self.tasks.len()].iter().enumerate() {
                    let mut pairs =
                        earlier.accesses.iter().flat_map(|a| new.accesses.iter().map(move |b| (a, b)));
                    let conflict = pairs.any(|(a, b)| a.buffer == b.buffer && (a.writes || b.writes));
                    task.conflicts |= u32::from(conflict) << index;
                }
                self.unfinished |= 1 << self.tasks.len();
                self.tasks.push(task);
            }
            Event::Ended { task, launch, end } => return self.observe_end(task.0 as usize, launch, end),
            Event::Loaded { device, launch, succeeded } => {
                return self.observe_load(device, launch, succeeded);
            }
            Event::Place { task, choices } => self.withdraw(task.0, |task| {
                if !task.choices.is_empty() {
                    (task.choices, task.may_have_moved) = (choices.to_vec(), true);
                }
            }),
            Event::Settle { task, is_settling } => {
                self.withdraw(task.0, |task| task.is_settling = is_settling)
            }
            Event::Suspend(task) => self.withdraw(task.0, |task| {
                task.suspended |= !task.cancelled && !task.choices.is_empty();
            }),
            Event::Cancel(task) => {
                self.withdraw(task.0, |task| (task.cancelled, task.suspended) = (true, false))
            }
            Event::Resume(task) => {
                if let Some(task) = self.tasks.get_mut(task.0 as usize) {
                    (task.suspended, task.told_suspended) = (false, None);
                }
            }
            Event::DeviceLost(index) => {
                let device = &mut self.devices[index];
                (device.lost, device.load) = (true, None);
                for run in device.runs.iter_mut().filter_map(Option::take) {
                    self.tasks[run.task].running = None;
                    self.tasks[run.task].due = Some(Outcome::DeviceLost(index));
                }
            }
            Event::Tick => {}
        }
        News::Other
    }

    fn withdraw(&mut self, task: u64, change: impl FnOnce(&mut TaskModel)) {
        self.tasks.get_mut(task as usize).map(change);
        self.devices.iter_mut().flat_map(|device| &mut device.load).for_each(|load| load.disturbed = true);
    }

    fn observe_end(&mut self, index: usize, launch: LaunchId, end: End) -> News {
        let task = &mut self.tasks[index];
        if task.running.take_if(|current| *current == launch).is_none() {
            return News::Stale;
        }
        let mut slots = self.devices.iter_mut().flat_map(|device| &mut device.runs);
        let run = slots.find_map(|slot| slot.take_if(|run| run.task == index));
        match end {
            End::Done => task.due = Some(Outcome::Done),
            End::Failed => task.due = Some(Outcome::Failed),
            End::Stopped { progressed: true, was_reset } => {
                (task.was_reset, task.fruitless) = (was_reset, (0, 0))
            }
            End::Stopped { progressed: false, was_reset } => {
                task.was_reset |= was_reset;
                if let Some(run) = run
                    && matches!(run.stop, Some(StopReason::Preempted | StopReason::Reconfiguration))
                {
                    task.fruitless.0 += u32::from(run.may_follow_load);
                    task.fruitless.1 += u32::from(run.follows_load && !was_reset);
                }
            }
        }
        News::Other
    }

    fn observe_load(&mut self, index: usize, launch: LaunchId, succeeded: bool) -> News {
        let device = &mut self.devices[index];
        let Some(load) = device.load.take_if(|load| load.launch == launch) else { return News::Stale };
        if self.workload.devices[index].reconfiguration == Reconfiguration::Full {
            device.kernels.fill(None);
        }
        for &(slot, kernel) in &load.kernels {
            device.kernels[slot] = succeeded.then_some(kernel);
        }
        if succeeded {
            return News::Loaded(index, load);
        }
        self.tasks.iter_mut().for_each(|task| task.may_have_moved = true);
        News::LoadFailed(index)
    }

    pub fn work_out_priorities(&mut self) {
        for (task, planned) in self.tasks.iter_mut().zip(&self.workload.tasks) {
            task.priority = if task.cancelled { u8::MAX } else { planned.priority };
        }
        for later in members(self.unfinished).rev() {
            for earlier in members(self.tasks[later].conflicts & self.unfinished) {
                self.tasks[earlier].priority = self.tasks[earlier].priority.min(self.tasks[later].priority);
            }
        }
    }

    pub fn urgency(&self, task: usize) -> (u8, bool) {
        (self.tasks[task].priority, !self.tasks[task].is_settling)
    }

    pub fn is_blocked(&self, task: usize) -> bool {
        self.tasks[task].conflicts & self.unfinished != 0
    }

    /// The tasks that wait only for a slot, or for the host.
    pub fn ready(&self) -> impl Iterator<Item = usize> + Clone {
        members(self.unfinished).filter(|&index| {
            let task = &self.tasks[index];
            task.running.is_none() && !task.suspended && !task.cancelled && !self.is_blocked(index)
        })
    }

    /// The devices where a ready task may be waiting.
    pub fn homes(&self, task: usize) -> impl Iterator<Item = usize> {
        let working = self.tasks[task].choices.iter().map(|choice| choice.device);
        let working = working.filter(|&device| !self.devices[device].lost);
        working.take(if self.tasks[task].may_have_moved { usize::MAX } else { 1 })
    }
}

pub(super) fn members(set: u32) -> impl DoubleEndedIterator<Item = usize> + Clone {
    (set.trailing_zeros()..u32::BITS - set.leading_zeros())
        .filter(move |bit| set >> bit & 1 == 1)
        .map(|bit| bit as usize)
}
