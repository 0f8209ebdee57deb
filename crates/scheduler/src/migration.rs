//! Moving a ready task, new or preempted, to another of its devices where it will finish sooner.

use crate::Scheduler;
use crate::device::{Device, Occupant, Slot};
use crate::ready_queue::Position;
use crate::task::{Task, TaskIndex};
use std::time::Duration;

/// How many tasks are looked at, at each end of a queue. It keeps an event's cost apart from the queue's length.
const LOOKAHEAD: usize = 4;

/// The shortest time before a move is weighed again, so that short tasks do not each set a timer.
const SHORTEST_RETRY: Duration = Duration::from_millis(1);

/// What to do with a task that another device could start.
enum Verdict {
    MoveTo(usize),
    /// Its wait would have to look this much longer, as it will if the runs before it become overdue.
    StayFor(Duration),
}

impl Scheduler {
    pub(crate) fn migrate(&mut self) {
        // A move takes up a slot, so there is no use in more moves than slots.
        for _ in 0..self.devices.iter().map(|device| device.slots.len()).sum() {
            let Some((task, home, device)) = self.find_move() else { return };
            self.withdraw(task);
            self.enqueue(task, device);
            self.fill_free_slots(device);
            self.fill_free_slots(home);
        }
    }

    /// A task, the device where it waits, and a better one. If there is none, it asks to be woken when there may be.
    fn find_move(&mut self) -> Option<(TaskIndex, usize, usize)> {
        let mut retry = Duration::MAX;
        for (home, source) in self.devices.iter().enumerate().filter(|(_, device)| device.queue.has_movable())
        {
            for position in source.queue.movable_at_ends(LOOKAHEAD) {
                match self.weigh_move(position, home) {
                    Some(Verdict::MoveTo(device)) => return Some((position.task, home, device)),
                    Some(Verdict::StayFor(time)) => retry = retry.min(time),
                    None => {}
                }
            }
        }
        if retry != Duration::MAX {
            self.wake_at(self.now.saturating_add(retry.max(SHORTEST_RETRY)));
        }
        None
    }

    /// Compares staying with the device that could start the task at once and finish it soonest.
    fn weigh_move(&self, position: Position, home: usize) -> Option<Verdict> {
        let task = &self.tasks[position.task];
        let others = task.choices.iter().filter(|choice| choice.device != home);
        let offers = others.filter_map(|choice| {
            let device = &self.devices[choice.device];
            let must_preempt = device.vacancies() <= device.queue.len();
            let can_start =
                !must_preempt || device.queue.has_fewer_ahead(task.rank(), self.openings(task, device));
            let finish = self.expected_load(task, device) + choice.estimate?.as_nanos();
            (can_start && !device.lost).then_some((finish, must_preempt, choice.device))
        });
        let (finish, must_preempt, device) = offers.min()?;

        let finish_at_home = self.expected_wait(position, &self.devices[home])
            + self.expected_load(task, &self.devices[home])
            + task.estimate_on(home)?.as_nanos();
        let must_preempt_at_home = self.devices[home].vacancies() <= position.tasks_ahead;
        if (finish, must_preempt) < (finish_at_home, must_preempt_at_home) {
            return Some(Verdict::MoveTo(device));
        }
        let shortfall = Duration::from_nanos((finish - finish_at_home).try_into().ok()?);
        (position.tasks_ahead >= self.openings(task, &self.devices[home]))
            .then_some(Verdict::StayFor(shortfall))
    }

    /// In nanoseconds.
    fn expected_wait(&self, position: Position, device: &Device) -> u128 {
        let task = &self.tasks[position.task];
        if position.tasks_ahead < self.openings(task, device) {
            return 0;
        }
        let remainder = |slot: &Slot| match &slot.occupant {
            Occupant::Running(run) if !self.is_open_to(task, slot) => Some(run.expected_remainder(self.now)),
            Occupant::Reserved(_) => None,
            _ => Some(Duration::ZERO),
        };
        let first_free = device.working_slots().filter_map(remainder).min().unwrap_or_default();
        first_free.as_nanos() + position.work_ahead / device.working_slots().count() as u128
    }

    /// In nanoseconds: nothing if a slot that the task could get holds its kernel.
    fn expected_load(&self, task: &Task, device: &Device) -> u128 {
        let Some(load_time) = device.load_time else { return 0 };
        let must_wait = self.openings(task, device) == 0;
        let is_ready =
            |(index, slot)| device.holds(index, task.kernel) && (must_wait || self.is_open_to(task, slot));
        if device.slots.iter().enumerate().any(is_ready) { 0 } else { load_time.as_nanos() }
    }

    /// How many of a device's slots the task could have without waiting for another to finish.
    fn openings(&self, task: &Task, device: &Device) -> usize {
        device.slots.iter().filter(|slot| self.is_open_to(task, slot)).count()
    }

    fn is_open_to(&self, task: &Task, slot: &Slot) -> bool {
        let can_preempt =
            |other: TaskIndex| self.policy.preemption && self.tasks[other].urgency() > task.urgency();
        match &slot.occupant {
            _ if slot.is_spare => false,
            Occupant::Nobody => true,
            Occupant::Reserved(other) => can_preempt(*other),
            Occupant::Running(run) => run.stop.is_some() || can_preempt(run.task),
        }
    }
}
