//! A task's way from submission to its finish.

use crate::device::{Occupant, Run, StopRequest};
use crate::ready_queue::Entry;
use crate::rule::Rule;
use crate::task::{Standing, Task, TaskIndex};
use crate::{Choice, Command, End, LaunchId, Outcome, Scheduler, StopReason, Submission};
use smallvec::SmallVec;

impl Scheduler {
    pub(crate) fn submit(&mut self, submission: Submission<'_>) {
        self.submitted += 1;
        let task = self.tasks.insert(Task {
            id: submission.task,
            arrival: self.submitted,
            own_priority: submission.priority,
            loans: Default::default(),
            priority: submission.priority,
            chain: None,
            kernel: submission.kernel,
            uses: SmallVec::new(),
            blockers: 0,
            choices: SmallVec::from_slice(submission.choices),
            place: Standing::Held,
            suspended: false,
            is_settling: false,
            cancelled: false,
            was_reset: false,
            fruitless_loads: 0,
        });
        let earlier = self.task_indices.insert(submission.task, task);
        assert!(earlier.is_none(), "{:?} was submitted twice", submission.task);
        self.join_buffers(task, submission.accesses);
        self.advance(task);
    }

    /// Sends a held task on to wherever it now belongs.
    pub(crate) fn advance(&mut self, index: TaskIndex) {
        let task = &self.tasks[index];
        if task.blockers > 0 && self.keeps(Rule::WaitForConflicts) {
            return;
        }
        if task.cancelled {
            self.finish(index, Outcome::Cancelled);
        } else if task.suspended {
            self.commands.push(Command::Suspended { task: task.id, blocked: false });
        } else if task.is_host_work() {
            let launch = self.next_launch();
            self.tasks[index].place = Standing::OnHost(launch);
            self.commands.push(Command::RunOnHost { task: self.tasks[index].id, launch });
        } else if let Some(choice) = task.choices.iter().find(|choice| !self.devices[choice.device].lost) {
            self.enqueue(index, choice.device);
        } else {
            self.finish(index, Outcome::DeviceLost(task.choices[0].device));
        }
    }

    pub(crate) fn enqueue(&mut self, index: TaskIndex, device: usize) {
        let task = &mut self.tasks[index];
        let estimate = task.estimate_on(device);
        let elsewhere =
            task.choices.iter().any(|choice| choice.device != device && choice.estimate.is_some());
        let work = estimate.map_or(0, |estimate| estimate.as_nanos().try_into().unwrap_or(u64::MAX));
        task.place = Standing::Queued { device };
        let entry = Entry { task: index, work, movable: estimate.is_some() && elsewhere };
        self.devices[device].queue.insert(task.rank(), entry);
    }

    /// Takes a task out of its queue or slot.
    pub(crate) fn withdraw(&mut self, index: TaskIndex) {
        let task = &mut self.tasks[index];
        match std::mem::replace(&mut task.place, Standing::Held) {
            Standing::Queued { device } => self.devices[device].queue.remove(task.rank()),
            Standing::InSlot { device, slot } => self.devices[device].slots[slot].occupant = Occupant::Nobody,
            Standing::Held | Standing::OnHost(_) => {}
        }
    }

    pub(crate) fn launch(&mut self, index: TaskIndex, device: usize, slot: usize, after_load: bool) {
        self.withdraw(index);
        let launch = self.next_launch();
        let protected = after_load && self.keeps(Rule::RunAfterLoad);
        let task = &mut self.tasks[index];
        let protection =
            || self.devices[device].minimum_run.saturating_mul(1 << task.fruitless_loads.min(31));
        let protected_until = protected.then(|| self.now.saturating_add(protection()));
        let estimate = task.estimate_on(device);
        let run = Run { task: index, launch, started: self.now, estimate, protected_until, stop: None };
        task.place = Standing::InSlot { device, slot };
        self.devices[device].slots[slot].occupant = Occupant::Running(run);
        self.commands.push(Command::Launch { task: task.id, launch, device, slot });
    }

    /// Asks a task to stop if it is running in a slot, and says whether it is.
    pub(crate) fn request_stop(&mut self, index: TaskIndex, reason: StopReason) -> bool {
        let task = &self.tasks[index];
        let may_reset = task.cancelled || !task.was_reset || !self.keeps(Rule::StopCooperativelyAfterReset);
        let Standing::InSlot { device, slot } = task.place else { return false };
        let Occupant::Running(run) = &mut self.devices[device].slots[slot].occupant else { return false };
        if run.stop.is_none_or(|earlier| may_reset && !earlier.may_reset) {
            run.stop = Some(StopRequest { reason, may_reset });
            self.commands.push(Command::Stop {
                task: task.id,
                launch: run.launch,
                device,
                slot,
                may_reset,
                reason,
            });
        }
        true
    }

    pub(crate) fn end_run(&mut self, index: TaskIndex, launch: LaunchId, end: End) {
        let is_current = |current: LaunchId| current == launch || !self.keeps(Rule::IgnoreStaleEvents);
        let run = match self.tasks[index].place {
            Standing::OnHost(current) if is_current(current) => None,
            Standing::InSlot { device, slot } => match self.devices[device].slots[slot].run() {
                Some(run) if is_current(run.launch) => Some(run),
                _ => return,
            },
            _ => return,
        };
        let reason = run.and_then(|run| run.stop).map(|stop| stop.reason);
        let followed_load = run.is_some_and(|run| run.protected_until.is_some());
        let (progressed, was_reset) = match end {
            End::Done if reason.is_some() && !self.keeps(Rule::DoneBeatsStop) => (true, false),
            End::Done => return self.finish(index, Outcome::Done),
            End::Failed => return self.finish(index, Outcome::Failed),
            End::Stopped { progressed, was_reset } => (progressed, was_reset),
        };

        let for_another = matches!(reason, Some(StopReason::Preempted | StopReason::Reconfiguration));
        let fruitless = followed_load && for_another && self.keeps(Rule::LengthenFruitlessRuns);
        if !self.keeps(Rule::VictimKeepsItsPlace) {
            self.submitted += 1;
            self.tasks[index].arrival = self.submitted;
        }
        let task = &mut self.tasks[index];
        task.was_reset = was_reset || task.was_reset && !progressed;
        task.fruitless_loads =
            if progressed { 0 } else { task.fruitless_loads.saturating_add(fruitless.into()) };

        // Without preemption, a task that made way for a full load gets its slot back, whoever is waiting.
        if let Standing::InSlot { device, slot } = task.place
            && reason == Some(StopReason::Reconfiguration)
            && !(self.policy.preemption || task.cancelled || task.suspended)
            && task.may_run_on(device)
        {
            self.devices[device].slots[slot].occupant = Occupant::Reserved(index);
            return;
        }
        if task.cancelled {
            self.commands.push(Command::Cancelled { task: task.id });
        }
        self.withdraw(index);
        self.advance(index);
    }

    pub(crate) fn finish(&mut self, index: TaskIndex, outcome: Outcome) {
        self.withdraw(index);
        self.leave_buffers(index);
        let task = self.tasks.remove(index).id;
        self.task_indices.remove(&task);
        self.commands.push(Command::Finished { task, outcome });
    }

    pub(crate) fn place(&mut self, index: TaskIndex, choices: &[Choice]) {
        let task = &mut self.tasks[index];
        if task.is_host_work() || choices.is_empty() {
            return;
        }
        task.choices = SmallVec::from_slice(choices);
        let requeue = match task.place {
            Standing::Queued { .. } => true,
            Standing::InSlot { device, .. } => {
                !task.may_run_on(device) && !self.request_stop(index, StopReason::Moved)
            }
            Standing::Held | Standing::OnHost(_) => false,
        };
        if requeue {
            self.withdraw(index);
            self.advance(index);
        }
    }

    pub(crate) fn settle(&mut self, index: TaskIndex, is_settling: bool) {
        let queue =
            if let Standing::Queued { device } = self.tasks[index].place { Some(device) } else { None };
        queue.inspect(|_| self.withdraw(index));
        self.tasks[index].is_settling = is_settling;
        queue.inspect(|&device| self.enqueue(index, device));
    }

    pub(crate) fn suspend(&mut self, index: TaskIndex) {
        let task = &mut self.tasks[index];
        if task.cancelled || task.is_host_work() {
            return;
        }
        task.suspended = true;
        let answer = Command::Suspended { task: task.id, blocked: task.blockers > 0 };
        if !self.request_stop(index, StopReason::Suspended) {
            self.withdraw(index);
            self.commands.push(answer);
        }
    }

    pub(crate) fn resume(&mut self, index: TaskIndex) {
        let task = &mut self.tasks[index];
        if std::mem::take(&mut task.suspended) && task.place == Standing::Held {
            self.advance(index);
        }
    }

    pub(crate) fn cancel(&mut self, index: TaskIndex) {
        if std::mem::replace(&mut self.tasks[index].cancelled, true) {
            return;
        }
        let on_host = matches!(self.tasks[index].place, Standing::OnHost(_));
        if on_host || self.request_stop(index, StopReason::Cancelled) {
            return self.stop_lending(index);
        }
        self.withdraw(index);
        self.stop_lending(index);
        self.commands.push(Command::Cancelled { task: self.tasks[index].id });
        self.advance(index);
    }

    pub(crate) fn lose_device(&mut self, device: usize) {
        self.devices[device].lost = true;
        self.devices[device].load = None;
        let mut waiting: Vec<TaskIndex> = self.devices[device].queue.tasks().collect();
        for slot in 0..self.devices[device].slots.len() {
            match self.devices[device].slots[slot].occupant {
                Occupant::Nobody => {}
                Occupant::Reserved(task) => waiting.push(task),
                Occupant::Running(Run { task, .. }) => self.finish(task, Outcome::DeviceLost(device)),
            }
        }
        for task in waiting {
            self.withdraw(task);
            self.advance(task);
        }
    }
}
