//! The priority that tasks lend to those they wait for.
//!
//! A turn lends its most urgent member's priority to each member of the turn before it. A [chain](crate::chains)'s
//! followers lend to its head instead, so only a task that waits for no other is sure to have all that is due to it.

use crate::Scheduler;
use crate::priorities::{Change, NONE};
use crate::rule::Rule;
use crate::task::{Standing, TaskIndex};

impl Scheduler {
    /// Takes back what a cancelled task lent. It still passes on what is lent to it.
    pub(crate) fn stop_lending(&mut self, task: TaskIndex) {
        if self.keeps(Rule::ReturnLentPriority) {
            self.tasks[task].own_priority = NONE;
            self.to_reprioritize.push((self.tasks[task].arrival, task));
            self.propagate_priorities();
        }
    }

    /// Changes what a task lends.
    pub(crate) fn lend(&mut self, task: TaskIndex, change: Change) {
        if self.tasks[task].blockers == 0 {
            return;
        }
        if let Some(chain) = self.followed_chain(task) {
            let head = chain.head();
            if let Some(change) = chain.priorities.change(change) {
                self.borrow(head, change);
            }
            return;
        }
        for position in 0..self.tasks[task].uses.len() {
            self.count_step();
            let used = self.tasks[task].uses[position];
            let Some(change) = self.buffers[used.buffer as usize].count(used.turn, change) else { continue };
            for member in 0..self.awaited(used).len() {
                self.borrow(self.awaited(used)[member].task(), change);
            }
        }
    }

    /// Changes one of the loans that a task has.
    pub(crate) fn borrow(&mut self, task: TaskIndex, change: Change) {
        self.count_step();
        if self.tasks[task].loans.change(change).is_some() {
            self.to_reprioritize.push((self.tasks[task].arrival, task));
        }
    }

    /// Priority flows only to earlier tasks, so taking the latest first changes each task once.
    pub(crate) fn propagate_priorities(&mut self) {
        while let Some((_, index)) = self.to_reprioritize.pop() {
            let task = &self.tasks[index];
            let change = Change { from: task.priority, to: task.own_priority.min(task.loans.most_urgent()) };
            if change.to == change.from {
                continue;
            }
            if let Standing::Queued { device } = task.place {
                self.withdraw(index);
                self.tasks[index].priority = change.to;
                self.enqueue(index, device);
            } else {
                self.tasks[index].priority = change.to;
            }
            if self.keeps(Rule::InheritTransitively) {
                self.lend(index, change);
            }
        }
    }
}
