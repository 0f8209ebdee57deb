//! The order among tasks that share buffers, and the priority that they lend each other.
//!
//! A buffer's users form a line of turns, each one writer or any number of readers. A task may run when its turn is
//! first on all of its buffers. No edges between tasks are stored, so many readers behind many writers cost no more
//! than a chain. Turns leave only at the front: a cancelled task keeps its place until then.

use crate::rule::Rule;
use crate::task::{BufferUse, Place, TaskIndex};
use crate::{Access, BufferId, Scheduler};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// The unfinished users of one buffer.
pub(crate) struct BufferUsers {
    id: BufferId,
    /// The number of the first turn. Numbers wrap.
    first: u32,
    /// Inline, because most buffers have a single turn, and then cost no allocation.
    current: Turn,
    later: VecDeque<Turn>,
}

#[derive(Default)]
struct Turn {
    writes: bool,
    members: SmallVec<[TaskIndex; 2]>,
    /// How many members have each priority, most urgent first.
    priorities: SmallVec<[(u8, u32); 2]>,
}

impl BufferUsers {
    fn turn(&self, number: u32) -> Option<&Turn> {
        match number.wrapping_sub(self.first) {
            0 => Some(&self.current),
            offset => self.later.get(offset as usize - 1),
        }
    }

    fn turn_mut(&mut self, number: u32) -> &mut Turn {
        match number.wrapping_sub(self.first) {
            0 => &mut self.current,
            offset => &mut self.later[offset as usize - 1],
        }
    }

    /// The number of the turn that a new user joins.
    fn turn_for(&mut self, writes: bool) -> u32 {
        let last = self.later.back().unwrap_or(&self.current);
        if last.members.is_empty() {
            self.current.writes = writes;
        } else if writes || last.writes {
            self.later.push_back(Turn { writes, ..Turn::default() });
        }
        self.first.wrapping_add(self.later.len() as u32)
    }
}

impl Turn {
    fn most_urgent(&self) -> u8 {
        self.priorities.first().map_or(u8::MAX, |&(priority, _)| priority)
    }

    fn least_urgent(&self) -> u8 {
        self.priorities.last().map_or(0, |&(priority, _)| priority)
    }

    fn count(&mut self, priority: u8) {
        match self.priorities.binary_search_by_key(&priority, |&(priority, _)| priority) {
            Ok(at) => self.priorities[at].1 += 1,
            Err(at) => self.priorities.insert(at, (priority, 1)),
        }
    }

    fn discount(&mut self, priority: u8) {
        let at = self.priorities.partition_point(|&(other, _)| other < priority);
        self.priorities[at].1 -= 1;
        if self.priorities[at].1 == 0 {
            self.priorities.remove(at);
        }
    }
}

impl Scheduler {
    /// Puts a new task at the end of each of its buffers' lines.
    pub(crate) fn join_buffers(&mut self, task: TaskIndex, accesses: &[Access]) {
        let mut accesses = SmallVec::<[Access; 8]>::from_slice(accesses);
        accesses.sort_unstable_by_key(|access| (access.buffer, !access.writes));
        accesses.dedup_by_key(|access| access.buffer);
        for Access { buffer: id, writes } in accesses {
            let buffer = *self.buffer_indices.entry(id).or_insert_with(|| {
                self.buffers.insert(BufferUsers {
                    id,
                    first: 0,
                    current: Turn::default(),
                    later: VecDeque::new(),
                })
            });
            let users = &mut self.buffers[buffer];
            let turn = users.turn_for(writes);
            self.tasks[task].blockers += u32::from(turn != users.first);
            let members = &mut users.turn_mut(turn).members;
            let used = BufferUse { buffer: buffer as u32, turn, member: members.len() as u32 };
            members.push(task);
            self.tasks[task].uses.push(used);
            self.recount(used, None, self.tasks[task].priority);
        }
        self.propagate_priorities();
    }

    /// Takes a finished task out of its buffers' lines, and lists the tasks that this unblocks.
    pub(crate) fn leave_buffers(&mut self, task: TaskIndex) {
        for used in std::mem::take(&mut self.tasks[task].uses) {
            let users = &mut self.buffers[used.buffer as usize];
            let turn = users.turn_mut(used.turn);
            turn.discount(self.tasks[task].priority);
            turn.members.swap_remove(used.member as usize);
            if let Some(&moved) = turn.members.get(used.member as usize) {
                let mut uses = self.tasks[moved].uses.iter_mut();
                uses.find(|other| other.buffer == used.buffer).expect("a member uses its buffer").member =
                    used.member;
            }
            if !users.current.members.is_empty() {
                continue;
            }
            let Some(next) = users.later.pop_front() else {
                self.buffer_indices.remove(&self.buffers.remove(used.buffer as usize).id);
                continue;
            };
            users.first = users.first.wrapping_add(1);
            users.current = next;
            for &member in &users.current.members {
                self.tasks[member].blockers -= 1;
                if self.tasks[member].blockers == 0 {
                    self.to_advance.push_back(member);
                }
            }
        }
    }

    /// Takes back what a cancelled task lent. It still passes on what is lent to it.
    pub(crate) fn stop_lending(&mut self, task: TaskIndex) {
        if self.keeps(Rule::ReturnLentPriority) {
            self.tasks[task].own_priority = u8::MAX;
            self.to_reprioritize.push((self.tasks[task].arrival, task));
            self.propagate_priorities();
        }
    }

    /// Changes a member's priority in its turn's count, and lists the members of the turn before if that matters.
    fn recount(&mut self, used: BufferUse, old: Option<u8>, new: u8) {
        let transitive = self.keeps(Rule::InheritTransitively);
        let users = &mut self.buffers[used.buffer as usize];
        let turn = users.turn_mut(used.turn);
        let lent_before = turn.most_urgent();
        if let Some(old) = old {
            turn.discount(old);
        }
        turn.count(new);
        let lent = turn.most_urgent();
        if lent == lent_before || used.turn == users.first || old.is_some() && !transitive {
            return;
        }
        let earlier = users.turn_mut(used.turn.wrapping_sub(1));
        let least_urgent = earlier.least_urgent();
        if if lent < lent_before { lent < least_urgent } else { lent_before <= least_urgent } {
            self.to_reprioritize.extend(earlier.members.iter().map(|&task| (self.tasks[task].arrival, task)));
        }
    }

    /// Priority flows only to earlier tasks, so taking the latest first changes each task once.
    fn propagate_priorities(&mut self) {
        while let Some((_, index)) = self.to_reprioritize.pop() {
            let task = &self.tasks[index];
            let waiting =
                |used: &BufferUse| self.buffers[used.buffer as usize].turn(used.turn.wrapping_add(1));
            let new =
                task.uses.iter().filter_map(waiting).map(Turn::most_urgent).fold(task.own_priority, u8::min);
            let (old, place) = (task.priority, task.place);
            if new == old {
                continue;
            }
            if let Place::Queued { device } = place {
                self.withdraw(index);
                self.tasks[index].priority = new;
                self.enqueue(index, device);
            } else {
                self.tasks[index].priority = new;
            }
            for position in 0..self.tasks[index].uses.len() {
                self.recount(self.tasks[index].uses[position], Some(old), new);
            }
        }
    }
}
