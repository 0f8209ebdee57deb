//! Choosing which running tasks make way for ready ones.

use crate::device::{Occupant, Run};
use crate::rule::Rule;
use crate::task::{Rank, Task, TaskIndex};
use crate::{Scheduler, StopReason};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::time::Duration;

/// How a slot could come to a ready task, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Opening {
    /// It is vacant or stopping.
    OnItsWay,
    /// Its task is expected to finish, and is waited for until this time.
    NearlyFinished { until: Duration },
    /// Its task can be stopped now.
    Victim { priority: Reverse<u16>, needs_load: bool, rank: Reverse<Rank>, task: TaskIndex },
    /// Its task can be stopped at this time.
    Protected { until: Duration },
}

impl Scheduler {
    /// Finds a slot on its way for each of the most urgent ready tasks, stopping a task where there is none.
    pub(crate) fn preempt(&mut self, device: usize) {
        let Some(first) = self.devices[device].queue.tasks().next() else { return };
        let mut runs = self.devices[device].slots.iter().filter_map(|slot| slot.run());
        if !runs.any(|run| self.may_preempt(&self.tasks[first], run)) {
            return;
        }
        let slots = self.devices[device].slots.len();
        let ready: SmallVec<[TaskIndex; 4]> = self.devices[device].queue.tasks().take(slots).collect();
        let mut unclaimed: SmallVec<[usize; 4]> = (0..slots).collect();
        for task in ready {
            let openings = unclaimed.iter().enumerate();
            let best = openings.filter_map(|(at, &slot)| Some((self.opening(task, device, slot)?, at))).min();
            let Some((opening, at)) = best else { return };
            unclaimed.remove(at);
            match opening {
                Opening::OnItsWay => {}
                Opening::NearlyFinished { until } | Opening::Protected { until } => self.wake_at(until),
                Opening::Victim { task, .. } => {
                    self.request_stop(task, StopReason::Preempted);
                    if self.devices[device].working_slots().count() < slots
                        && self.keeps(Rule::StartBesideVictim)
                    {
                        return self.fill_free_slots(device);
                    }
                }
            }
        }
    }

    fn may_preempt(&self, task: &Task, run: &Run) -> bool {
        let victim = self.tasks[run.task].urgency();
        victim > task.urgency() || victim == task.urgency() && !self.keeps(Rule::VictimIsLessUrgent)
    }

    fn opening(&self, task: TaskIndex, device: usize, slot: usize) -> Option<Opening> {
        let (task, device) = (&self.tasks[task], &self.devices[device]);
        let run = match &device.slots[slot].occupant {
            _ if device.slots[slot].is_spare => return None,
            Occupant::Nobody => return Some(Opening::OnItsWay),
            Occupant::Reserved(_) => return None,
            Occupant::Running(run) => run,
        };
        if run.stop.is_some() {
            return self.keeps(Rule::StoppingSlotIsCapacity).then_some(Opening::OnItsWay);
        }
        let window = self.policy.nearly_finished;
        if let Some(end) = run.expected_end().filter(|end| end.abs_diff(self.now) < window) {
            return Some(Opening::NearlyFinished { until: end.saturating_add(window) });
        }
        let victim = &self.tasks[run.task];
        if !self.may_preempt(task, run) {
            return None;
        }
        Some(match run.protected_until {
            Some(until) if until > self.now => Opening::Protected { until },
            _ => Opening::Victim {
                priority: Reverse(victim.urgency()),
                needs_load: self.policy.prefer_loaded && !device.holds(slot, task.kernel),
                rank: Reverse(victim.rank()),
                task: run.task,
            },
        })
    }
}
