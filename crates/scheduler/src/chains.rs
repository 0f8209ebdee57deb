//! Shortcuts for lent priority, so that a loan made or taken back behind a long line of tasks does not walk it.
//!
//! Task B may *follow* task A if whatever else B waits for, directly or not, either comes before A or waits for A.
//! Until A has finished, only A and those before it can use B's priority, so B lends it straight to A. A chain is a
//! head and tasks that each follow the one before. All its followers lend to the head, whatever lies between.

use crate::Scheduler;
use crate::priorities::{Change, Priorities};
use crate::rule::Rule;
use crate::task::TaskIndex;
use smallvec::SmallVec;
use std::collections::VecDeque;

/// How many waits are looked at in search of a task to follow, besides a few for each of the new task's buffers.
const MOST_WAITS: usize = 64;
/// How many tasks give up the end of a chain to a new one. They were a side branch, if the new one is followed in turn.
const MOST_DISPLACED: usize = 8;

pub(crate) struct Chain {
    /// At least two, in order.
    members: VecDeque<TaskIndex>,
    /// Of its followers.
    pub priorities: Priorities,
}

impl Chain {
    pub fn head(&self) -> TaskIndex {
        self.members[0]
    }
}

/// The tasks that a search has found and not yet looked behind, with their arrivals, earliest first.
type Frontier = SmallVec<[(u64, TaskIndex); 8]>;

impl Scheduler {
    /// The chain that a task is in, unless it is the head.
    pub(crate) fn followed_chain(&mut self, task: TaskIndex) -> Option<&mut Chain> {
        Some(&mut self.chains[self.tasks[task].chain?]).filter(|chain| chain.head() != task)
    }

    /// Has a new task, which has lent nothing yet, follow another if it can.
    pub(crate) fn join_chain(&mut self, task: TaskIndex) {
        let Some(leader) = self.find_leader(task) else { return };
        let chain = *self.tasks[leader].chain.get_or_insert_with(|| {
            self.chains.insert(Chain { members: [leader].into(), priorities: Priorities::default() })
        });
        let mut from_end = self.chains[chain].members.iter().rev().take(MOST_DISPLACED + 1);
        let Some(displaced) = from_end.position(|&member| member == leader) else { return };
        for _ in 0..displaced {
            let last = *self.chains[chain].members.back().expect("the leader stays");
            let priority = self.tasks[last].priority;
            self.lend(last, Change::remove(priority));
            self.chains[chain].members.pop_back();
            self.tasks[last].chain = None;
            self.lend(last, Change::add(priority));
        }
        self.chains[chain].members.push_back(task);
        self.tasks[task].chain = Some(chain);
    }

    /// Makes a finished task's follower the head.
    pub(crate) fn leave_chain(&mut self, task: TaskIndex) {
        let Some(index) = self.tasks[task].chain else { return };
        let chain = &mut self.chains[index];
        chain.members.pop_front();
        let head = chain.head();
        let priority = self.tasks[head].priority;
        chain.priorities.change(Change::remove(priority));
        let lent = chain.priorities.most_urgent();
        if chain.members.len() == 1 {
            self.chains.remove(index);
            self.tasks[head].chain = None;
        }
        self.lend(head, Change::add(priority));
        self.borrow(head, Change::add(lent));
    }

    /// Walks back from a task, latest first, until all its ways have met.
    fn find_leader(&self, task: TaskIndex) -> Option<TaskIndex> {
        let mut budget = MOST_WAITS + 4 * self.tasks[task].uses.len();
        let mut frontier = Frontier::new();
        // Each task walked past waits directly for one that arrived no earlier than this.
        let mut floor = self.look_behind(task, &mut frontier, &mut budget)?;
        loop {
            let (arrival, latest) = frontier.pop()?;
            let chain = self.tasks[latest].chain;
            let comes_before =
                |&(_, other): &(u64, TaskIndex)| chain.is_some() && self.tasks[other].chain == chain;
            if frontier.iter().all(comes_before) && (floor >= arrival || !self.keeps(Rule::FollowOnlyAGate)) {
                return Some(latest);
            }
            floor = floor.min(self.look_behind(latest, &mut frontier, &mut budget)?);
        }
    }

    /// Adds what a task waits for directly, and gives the latest arrival. `None` if there is none, or too much.
    fn look_behind(&self, task: TaskIndex, frontier: &mut Frontier, budget: &mut usize) -> Option<u64> {
        let task = Some(&self.tasks[task]).filter(|task| task.blockers > 0)?;
        *budget = budget.checked_sub(task.uses.len())?;
        let last_awaited = task.uses.iter().filter_map(|&used| self.awaited(used).last());
        let (arrival, latest) =
            last_awaited.map(|last| (self.tasks[last.task()].arrival, last.task())).max()?;
        for &used in &task.uses {
            // What the two wait for together comes before the other anyway.
            if self.previous_in_turn(used) == Some(latest) {
                continue;
            }
            for member in self.awaited(used) {
                self.count_step();
                *budget = budget.checked_sub(1)?;
                let found = (self.tasks[member.task()].arrival, member.task());
                match frontier.binary_search(&found) {
                    Err(_) if frontier.len() == MOST_WAITS => return None,
                    Err(at) => frontier.insert(at, found),
                    Ok(_) => {}
                }
            }
        }
        Some(arrival)
    }
}
