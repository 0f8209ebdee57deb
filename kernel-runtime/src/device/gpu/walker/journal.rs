//! Remembers the contexts that the walker has run ahead of, so that it can go back to a dispatch that halted.

use crate::device::backend::Job;
use crate::device::gpu::stream::Homes;
use kernel_abi::gpu::Dispatch;
use std::collections::VecDeque;

/// A dispatch that has not been collected.
pub(super) struct Queued {
    pub serial: u32,
    pub job: usize,
    pub work: Work,
    /// The iterations of the whole parallel loop.
    pub total: u64,
    pub writes_context: bool,
    /// Whether the context cannot move on without its results. Nothing is queued behind it.
    pub awaited: bool,
    pub groups: u32,
    /// Its partial results for each claim.
    pub rows: u32,
    pub homes: Homes,
}

#[derive(Clone)]
pub(super) enum Work {
    Sequential,
    /// With the index of the parallel loop.
    Loop(usize, Dispatch),
}

#[derive(Default)]
pub(super) struct Journal {
    /// Oldest first.
    notes: VecDeque<Note>,
    /// The notes' contexts, end to end.
    words: VecDeque<u64>,
}

/// A job's context was saved, before a dispatch or else before the job's first step.
struct Note {
    job: usize,
    words: usize,
    dispatch: Option<Queued>,
}

impl Journal {
    /// Notes a dispatch, and the context that it starts from.
    pub fn push(&mut self, dispatch: Queued, context: &[u64]) {
        self.words.extend(context);
        self.notes.push_back(Note { job: dispatch.job, words: context.len(), dispatch: Some(dispatch) });
    }

    /// Notes the context of a job that is about to start, if an earlier job may yet halt.
    pub fn enter(&mut self, job: usize, context: &[u64]) {
        if !self.notes.is_empty() {
            self.words.extend(context);
            self.notes.push_back(Note { job, words: context.len(), dispatch: None });
        }
    }

    /// The newest dispatch, if it is awaited.
    pub fn awaited(&self) -> Option<&Queued> {
        self.notes.back().and_then(|note| note.dispatch.as_ref()).filter(|dispatch| dispatch.awaited)
    }

    /// Forgets the oldest dispatch, which has finished.
    pub fn retire(&mut self) -> Queued {
        loop {
            let note = self.notes.pop_front().expect("every dispatch is noted");
            self.words.drain(..note.words);
            if let Some(dispatch) = note.dispatch {
                return dispatch;
            }
        }
    }

    /// Puts every context back as it was before the dispatch with this serial number, and forgets all since.
    pub fn rewind(&mut self, serial: u32, jobs: &mut [Job<'_>]) -> Option<Queued> {
        while let Some(note) = self.notes.pop_back() {
            let saved = self.words.drain(self.words.len() - note.words..);
            jobs[note.job].context.iter_mut().zip(saved).for_each(|(word, saved)| *word = saved);
            if note.dispatch.as_ref().is_some_and(|dispatch| dispatch.serial == serial) {
                return note.dispatch;
            }
        }
        None
    }

    pub fn clear(&mut self) {
        self.notes.clear();
        self.words.clear();
    }
}
