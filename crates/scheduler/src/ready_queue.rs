//! The tasks that wait for nothing but a slot on one device.

use crate::task::{Rank, TaskIndex};
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct ReadyQueue {
    entries: BTreeMap<Rank, Entry>,
    total_work: u128,
    movable: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub task: TaskIndex,
    /// Its estimate in nanoseconds, or zero.
    pub work: u64,
    /// Whether it has an estimate both here and elsewhere.
    pub movable: bool,
}

/// A queued task, with what stands before it.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub task: TaskIndex,
    pub tasks_ahead: usize,
    /// In nanoseconds.
    pub work_ahead: u128,
}

impl ReadyQueue {
    pub fn insert(&mut self, rank: Rank, entry: Entry) {
        self.total_work += u128::from(entry.work);
        self.movable += usize::from(entry.movable);
        self.entries.insert(rank, entry);
    }

    pub fn remove(&mut self, rank: Rank) {
        let entry = self.entries.remove(&rank).expect("a queued task is in its queue");
        self.total_work -= u128::from(entry.work);
        self.movable -= usize::from(entry.movable);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has_movable(&self) -> bool {
        self.movable > 0
    }

    /// The tasks in order of service.
    pub fn tasks(&self) -> impl Iterator<Item = TaskIndex> {
        self.entries.values().map(|entry| entry.task)
    }

    /// Whether fewer than `count` tasks come before `rank`.
    pub fn has_fewer_ahead(&self, rank: Rank, count: usize) -> bool {
        self.entries.keys().take(count).take_while(|&&other| other < rank).count() < count
    }

    /// The movable tasks among the first and the last `count`: the most urgent, and those with the longest wait.
    pub fn movable_at_ends(&self, count: usize) -> impl Iterator<Item = Position> {
        let front = self.entries.values().take(count).enumerate().scan(0, |work, (tasks_ahead, entry)| {
            let work_ahead = *work;
            *work += u128::from(entry.work);
            Some((entry, tasks_ahead, work_ahead))
        });
        let behind_front = count..self.len();
        let back = behind_front.rev().zip(self.entries.values().rev()).take(count);
        let back = back.scan(self.total_work, |work, (tasks_ahead, entry)| {
            *work -= u128::from(entry.work);
            Some((entry, tasks_ahead, *work))
        });
        front
            .chain(back)
            .filter(|(entry, ..)| entry.movable)
            .map(|(entry, tasks_ahead, work_ahead)| Position { task: entry.task, tasks_ahead, work_ahead })
    }
}
