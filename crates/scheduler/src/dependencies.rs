//! The order among tasks that share buffers.
//!
//! A buffer's users form a line of turns, each one writer or any number of readers. A task may run when its turn is
//! first on all of its buffers. No edges between tasks are stored, so many readers behind many writers cost no more
//! than a chain. Turns leave only at the front: a cancelled task keeps its place until then.

use crate::priorities::{Change, Priorities};
use crate::task::{BufferUse, TaskIndex};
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
    /// In order of arrival, until the turn is first.
    members: SmallVec<[Member; 2]>,
    /// What its members lend to the turn before, while there is one.
    priorities: Priorities,
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    task: u32,
    /// The buffer's position among the task's uses.
    position: u32,
}

impl Member {
    pub fn task(self) -> TaskIndex {
        self.task as TaskIndex
    }
}

impl BufferUsers {
    fn turn(&self, number: u32) -> &Turn {
        match number.wrapping_sub(self.first) {
            0 => &self.current,
            offset => &self.later[offset as usize - 1],
        }
    }

    fn turn_mut(&mut self, number: u32) -> &mut Turn {
        match number.wrapping_sub(self.first) {
            0 => &mut self.current,
            offset => &mut self.later[offset as usize - 1],
        }
    }

    /// Changes what a member of a turn lends, and says how that changes what the turn does.
    pub fn count(&mut self, turn: u32, change: Change) -> Option<Change> {
        if turn == self.first { None } else { self.turn_mut(turn).priorities.change(change) }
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
            members.push(Member { task: task as u32, position: self.tasks[task].uses.len() as u32 });
            self.tasks[task].uses.push(used);
        }
        self.join_chain(task);
        self.lend(task, Change::add(self.tasks[task].priority));
        self.propagate_priorities();
    }

    /// Takes a finished task out of its buffers' lines, and lists the tasks that this unblocks.
    pub(crate) fn leave_buffers(&mut self, task: TaskIndex) {
        for used in std::mem::take(&mut self.tasks[task].uses) {
            let users = &mut self.buffers[used.buffer as usize];
            let turn = users.turn_mut(used.turn);
            turn.members.swap_remove(used.member as usize);
            if let Some(&moved) = turn.members.get(used.member as usize) {
                self.tasks[moved.task()].uses[moved.position as usize].member = used.member;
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
            for member in users.current.members.iter().map(|member| member.task()) {
                self.tasks[member].blockers -= 1;
                if self.tasks[member].blockers == 0 {
                    self.to_advance.push_back(member);
                }
            }
        }
        self.leave_chain(task);
        self.propagate_priorities();
    }

    /// The members of the turn before a task's own.
    pub(crate) fn awaited(&self, used: BufferUse) -> &[Member] {
        let users = &self.buffers[used.buffer as usize];
        if used.turn == users.first { &[] } else { &users.turn(used.turn.wrapping_sub(1)).members }
    }

    /// The member of a task's own turn that stands before it.
    pub(crate) fn previous_in_turn(&self, used: BufferUse) -> Option<TaskIndex> {
        let members = &self.buffers[used.buffer as usize].turn(used.turn).members;
        Some(members[used.member.checked_sub(1)? as usize].task())
    }
}
