//! Invariant 8. Whenever a task waits beside an idle slot or a less urgent task, something that will end must be
//! under way: a load, a stop, or a wait with a wake-up.

use super::checker::{Violation, require};
use super::model::{Model, RunModel};
use crate::{Command, Reconfiguration};

impl Model<'_> {
    pub fn check_promptness(&self, commands: &[Command]) -> Result<(), Violation> {
        for task in self.ready() {
            require(
                self.homes(task).any(|device| self.may_wait(task, device)),
                8,
                "a task waits without cause",
            )?;
            let could_overlap = |device: usize| {
                let runs: Vec<_> = self.devices[device].runs.iter().flatten().collect();
                self.workload.devices[device].has_spare
                    && matches!(runs[..], [run] if self.gives_way(run, task))
            };
            require(
                self.homes(task).next().is_none() || !self.homes(task).all(could_overlap),
                11,
                "a task waits for a stop",
            )?;
        }
        for command in commands {
            if let Command::Launch { task, device, slot, .. } = *command
                && self.workload.devices[device].reconfiguration != Reconfiguration::Full
                && self.devices[device].load.is_none()
                && self.devices[device].runs[slot].is_some_and(|run| !run.may_follow_load)
            {
                require(self.waiting_ahead(task.0 as usize, device) == 0, 8, "a task was overtaken")?;
            }
        }
        for (device, run) in self.devices.iter().enumerate().flat_map(|(index, device)| {
            device.runs.iter().flatten().filter(|run| run.stop.is_none()).map(move |run| (index, run))
        }) {
            let task = &self.tasks[run.task];
            let belongs =
                !task.suspended && !task.cancelled && task.choices.iter().any(|it| it.device == device);
            require(belongs, 8, "a task that should stop was not asked to")?;
        }
        Ok(())
    }

    /// Whether `task` may start beside `run`.
    pub fn gives_way(&self, run: &RunModel, task: usize) -> bool {
        run.stop.is_some() && self.urgency(task) < self.urgency(run.task)
    }

    /// How many tasks that come before `task` are certainly waiting for `device`.
    fn waiting_ahead(&self, task: usize, device: usize) -> usize {
        let rank = |task: usize| (self.urgency(task), task);
        self.ready().filter(|&other| rank(other) < rank(task) && self.homes(other).eq([device])).count()
    }

    fn may_wait(&self, task: usize, index: usize) -> bool {
        let (device, spec) = (&self.devices[index], &self.workload.devices[index]);
        let will_wake = self.wake_time > self.now;
        let is_protected = |run: &RunModel| {
            let protection = spec.minimum_run * (1 << self.tasks[run.task].fruitless.0);
            will_wake && run.may_follow_load && self.now < run.started + protection
        };
        let is_nearly_finished = |run: &RunModel| {
            let distance = run.estimate.map(|estimate| (run.started + estimate).abs_diff(self.now));
            will_wake && distance.is_some_and(|distance| distance < self.policy.nearly_finished)
        };
        let mut runs: Vec<_> = device.runs.iter().flatten().collect();
        runs.sort_by_key(|run| run.stop.is_some());
        // Any other is stopping in the spare.
        let mut runs = runs.into_iter().take(spec.slots);

        let idle = spec.slots - runs.clone().count();
        if idle > 0 && device.load.is_none() {
            let all_stopping = idle < spec.slots && runs.clone().all(|run| run.stop.is_some());
            if spec.reconfiguration != Reconfiguration::Full
                || !(all_stopping || runs.clone().any(is_protected))
            {
                return false;
            }
        }
        let is_on_its_way = |run: &RunModel| run.stop.is_some() || is_nearly_finished(run);
        let on_their_way = idle + runs.clone().filter(|run| is_on_its_way(run)).count();
        let is_less_urgent = |run: &RunModel| self.urgency(run.task) > self.urgency(task);
        let has_victim = runs.any(|run| is_less_urgent(run) && !is_on_its_way(run) && !is_protected(run));
        !self.policy.preemption || !has_victim || self.waiting_ahead(task, index) < on_their_way
    }
}
