//! Checks each command against the invariants, by their numbers in the crate's documentation.

use super::model::{LoadModel, Model, News, RunModel, members};
use super::workload::micros;
use crate::{Command, Event, KernelId, LaunchId, Outcome, Reconfiguration, StopReason, TaskId};
use std::time::Duration;

#[derive(Debug)]
pub(super) struct Violation {
    pub invariant: u8,
    #[expect(dead_code, reason = "it is printed")]
    pub what: &'static str,
}

pub(super) fn require(holds: bool, invariant: u8, what: &'static str) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation { invariant, what }) }
}

impl Model<'_> {
    pub fn check(
        &mut self,
        now: Duration,
        event: Event<'_>,
        commands: &[Command],
        priority: impl Fn(TaskId) -> Option<u8>,
    ) -> Result<(), Violation> {
        self.now = now;
        let news = self.observe(event);
        for command in commands {
            let verdict = self.check_command(command, &news);
            let is_stale = matches!(news, News::Stale);
            verdict.map_err(|found| if is_stale { Violation { invariant: 2, ..found } } else { found })?;
        }

        self.work_out_priorities();
        for index in members(self.unfinished) {
            let task = &self.tasks[index];
            require(task.due.is_none(), 1, "a task that ended was not finished")?;
            let expected = (!self.is_blocked(index)).then_some(task.priority);
            require(priority(TaskId(index as u64)) == expected, 6, "a wrong priority")?;
            require(
                task.fruitless.1 <= self.most_fruitless_loads(),
                10,
                "loads keep ending without progress",
            )?;
            if task.running.is_none() {
                let told = task.told_suspended == Some(self.is_blocked(index));
                require(told || !task.suspended, 1, "a suspension was not answered")?;
                require(task.told_cancelled == task.cancelled, 1, "a cancellation was not answered")?;
                require(self.is_blocked(index) || !task.cancelled, 8, "a cancelled task holds its buffers")?;
            }
        }
        if let News::Loaded(device, load) = &news {
            let launched = load.kernels.iter().any(|&(slot, _)| self.devices[*device].runs[slot].is_some());
            require(launched || load.disturbed, 10, "a load was not followed by a launch")?;
        }
        self.check_promptness(commands)
    }

    /// How often the shortest protected run can double before it outlasts the start-up.
    fn most_fruitless_loads(&self) -> u32 {
        let shortest = self.workload.devices.iter().map(|device| device.minimum_run).min().unwrap();
        (0..).find(|doublings| shortest * (1 << doublings) > micros(self.workload.start_up)).unwrap()
    }

    fn check_command(&mut self, command: &Command, news: &News) -> Result<(), Violation> {
        match *command {
            Command::Launch { task, launch, device, slot } => {
                self.check_start(task.0 as usize, launch)?;
                self.check_launch(task.0 as usize, device, slot, news)
            }
            Command::RunOnHost { task, launch } => {
                require(self.tasks[task.0 as usize].choices.is_empty(), 3, "a kernel was run on the host")?;
                self.check_start(task.0 as usize, launch)
            }
            Command::Stop { task, launch, device, slot, may_reset, reason } => {
                let (index, task) = (task.0 as usize, &self.tasks[task.0 as usize]);
                let is_there = self.devices[device].runs[slot].is_some_and(|run| run.task == index);
                require(
                    is_there && task.running == Some(launch),
                    7,
                    "a task that is not running was stopped",
                )?;
                require(!may_reset || !task.was_reset || task.cancelled, 9, "a task was reset twice")?;
                self.check_stop_reason(index, device, reason)?;
                self.devices[device].runs[slot].as_mut().unwrap().stop = Some(reason);
                Ok(())
            }
            Command::Load { device, launch, ref kernels } => self.check_load(device, launch, kernels),
            Command::Suspended { task, blocked } => {
                let task = &mut self.tasks[task.0 as usize];
                task.told_suspended = Some(blocked);
                require(task.suspended && task.running.is_none(), 1, "a task is wrongly called suspended")
            }
            Command::Cancelled { task } => {
                let task = &mut self.tasks[task.0 as usize];
                let repeated = std::mem::replace(&mut task.told_cancelled, true);
                require(
                    task.cancelled && task.running.is_none() && !repeated,
                    1,
                    "a task is wrongly called cancelled",
                )
            }
            Command::Finished { task, outcome } => self.check_finish(task.0 as usize, outcome, news),
            Command::WakeAt(time) => {
                self.wake_time = time;
                require(time > self.now, 8, "a wake-up in the past")
            }
        }
    }

    fn check_start(&mut self, index: usize, launch: LaunchId) -> Result<(), Violation> {
        let task = &self.tasks[index];
        require(!task.finished && task.due.is_none(), 1, "a finished task was launched")?;
        require(task.running.is_none() && !task.suspended && !task.cancelled, 1, "a task is in two places")?;
        require(
            !self.is_blocked(index),
            3,
            "a task was launched before one that it conflicts with finished",
        )?;
        self.tasks[index].running = Some(launch);
        Ok(())
    }

    fn check_launch(&mut self, task: usize, index: usize, slot: usize, news: &News) -> Result<(), Violation> {
        require(self.homes(task).any(|home| home == index), 3, "a task was launched on the wrong device")?;
        if self.workload.devices[index].has_spare {
            self.work_out_priorities();
            let mut others = self.devices[index].runs.iter().flatten();
            require(
                others.all(|run| self.gives_way(run, task)),
                11,
                "a launch beside a task that comes first",
            )?;
        }
        let (device, kind) = (&mut self.devices[index], self.workload.devices[index].reconfiguration);
        let includes_slot = |load: &LoadModel| load.kernels.iter().any(|&(loaded, _)| loaded == slot);
        require(kind != Reconfiguration::Full || device.load.is_none(), 5, "a launch during a full load")?;
        require(!device.load.as_ref().is_some_and(includes_slot), 3, "a launch in a slot that is loading")?;
        require(device.runs[slot].is_none(), 3, "a launch in a busy slot")?;
        let holds =
            kind == Reconfiguration::None || device.kernels[slot] == Some(self.workload.tasks[task].kernel);
        require(holds, 3, "a launch in a slot that lacks the kernel")?;

        let follows_load =
            matches!(news, News::Loaded(loaded, load) if *loaded == index && includes_slot(load));
        // A full load keeps the kernels of idle slots, which tasks that came later may then use.
        let is_certain =
            matches!(news, News::Loaded(_, load) if !load.disturbed && load.changed >> slot & 1 == 1);
        let estimate =
            self.tasks[task].choices.iter().find(|choice| choice.device == index).unwrap().estimate;
        device.runs[slot] = Some(RunModel {
            task,
            started: self.now,
            estimate,
            may_follow_load: follows_load,
            follows_load: follows_load && is_certain,
            stop: None,
        });
        Ok(())
    }

    fn check_stop_reason(
        &mut self,
        index: usize,
        device: usize,
        reason: StopReason,
    ) -> Result<(), Violation> {
        self.work_out_priorities();
        let task = &self.tasks[index];
        let waiting = self.ready().filter(|&other| self.homes(other).any(|home| home == device));
        let justified = match reason {
            StopReason::Suspended => task.suspended,
            StopReason::Cancelled => task.cancelled,
            StopReason::Moved => task.choices.iter().all(|choice| choice.device != device),
            StopReason::Reconfiguration => {
                self.workload.devices[device].reconfiguration == Reconfiguration::Full && waiting.count() > 0
            }
            StopReason::Preempted => {
                let more_urgent = waiting.filter(|&other| self.urgency(other) < self.urgency(index)).count();
                let stopping =
                    self.devices[device].runs.iter().flatten().filter(|run| run.stop.is_some()).count();
                // A task that is stopping in a spare frees no slot.
                self.policy.preemption
                    && more_urgent > if self.workload.devices[device].has_spare { 0 } else { stopping }
            }
        };
        require(justified, 7, "a task was stopped without need")
    }

    fn check_load(
        &mut self,
        index: usize,
        launch: LaunchId,
        kernels: &[(usize, KernelId)],
    ) -> Result<(), Violation> {
        let device = &mut self.devices[index];
        require(device.load.is_none() && !device.lost, 4, "the port is not available")?;
        match self.workload.devices[index].reconfiguration {
            Reconfiguration::None => require(false, 4, "a load on a device that needs none")?,
            Reconfiguration::Partial => {
                require(
                    kernels.len() == 1 && device.runs[kernels[0].0].is_none(),
                    4,
                    "a load over a running task",
                )?;
            }
            Reconfiguration::Full => {
                require(device.runs.iter().all(Option::is_none), 5, "a full load while a task runs")?;
            }
        }
        let is_new =
            |&&(slot, kernel): &&(usize, KernelId)| device.kernels[slot].is_some_and(|old| old != kernel);
        let changed = kernels.iter().filter(is_new).map(|(slot, _)| 1 << slot).sum();
        device.load = Some(LoadModel { launch, kernels: kernels.to_vec(), changed, disturbed: false });
        Ok(())
    }

    fn check_finish(&mut self, index: usize, outcome: Outcome, news: &News) -> Result<(), Violation> {
        let task = &self.tasks[index];
        require(!task.finished && task.running.is_none(), 1, "a task finished twice, or while running")?;
        require(!self.is_blocked(index), 3, "a task finished out of order")?;
        let kernel = self.workload.tasks[index].kernel;
        let could_not_load = self.workload.flaky_loads || self.workload.bad_kernel == Some(kernel);
        let justified = match (task.due, outcome) {
            (Some(due), _) => outcome == due,
            (None, Outcome::Done | Outcome::Failed) => false,
            (None, Outcome::Cancelled) => task.told_cancelled,
            (None, Outcome::LoadFailed(device)) => {
                could_not_load && matches!(news, News::LoadFailed(failed) if *failed == device)
            }
            (None, Outcome::DeviceLost(device)) => {
                self.devices[device].lost && (could_not_load || self.homes(index).count() == 0)
            }
        };
        self.tasks[index].finished = true;
        self.unfinished &= !(1 << index);
        require(justified, 1, "a wrong outcome")
    }
}
