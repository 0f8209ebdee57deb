//! Folds the results of claims in the order of their iterations, whatever the order in which they finish.

use crate::sync::lock;
use kernel_abi::context::{ReductionLayout, read_scalar, write_scalar};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex};

/// With more results than this waiting for an earlier claim, threads wait too.
const MOST_WAITING: usize = 1 << 18;

pub(super) struct Partials<'a> {
    reductions: &'a [ReductionLayout],
    state: Mutex<Folded>,
    drained: Condvar,
}

/// The results so far.
#[derive(Default)]
pub(super) struct Folded {
    /// The bits of each reduction, over all iterations before `next`.
    folded: Vec<u64>,
    next: u64,
    /// By first iteration: a claim's end and results.
    waiting: BTreeMap<u64, (u64, Vec<u64>)>,
    waiting_results: usize,
    abandoned: bool,
}

impl<'a> Partials<'a> {
    /// Goes on from the values in `context`, which hold the iterations before `next`.
    pub(super) fn new(reductions: &'a [ReductionLayout], context: &[u8], next: u64) -> Self {
        let folded = reductions.iter().map(|slot| read_scalar(context, slot.offset, slot.ty)).collect();
        let state = Folded { folded, next, waiting: BTreeMap::new(), waiting_results: 0, abandoned: false };
        Self { reductions, state: Mutex::new(state), drained: Condvar::new() }
    }

    /// Takes the results so far, for a pause.
    pub(super) fn take(&self) -> Folded {
        Folded { abandoned: false, ..std::mem::take(&mut *lock(&self.state)) }
    }

    /// Goes on from what [`Self::take`] gave.
    pub(super) fn restore(&self, folded: Folded) {
        *lock(&self.state) = folded;
    }

    /// Takes a claim's results: for each of its blocks in turn, one for each reduction.
    pub(super) fn add(&self, claim: Range<u64>, results: &[u64]) {
        if self.reductions.is_empty() {
            return;
        }
        let mut state = lock(&self.state);
        if claim.start != state.next {
            state.waiting_results += results.len();
            state.waiting.insert(claim.start, (claim.end, results.to_vec()));
            // The thread with the earliest claim never waits, so this ends.
            drop(
                self.drained
                    .wait_while(state, |state| state.waiting_results > MOST_WAITING && !state.abandoned),
            );
            return;
        }
        let was_full = state.waiting_results > MOST_WAITING;
        self.fold(&mut state, claim.end, results);
        while let next = state.next
            && let Some((end, results)) = state.waiting.remove(&next)
        {
            state.waiting_results -= results.len();
            self.fold(&mut state, end, &results);
        }
        if was_full {
            self.drained.notify_all();
        }
    }

    fn fold(&self, state: &mut Folded, end: u64, results: &[u64]) {
        for (index, (reduction, folded)) in self.reductions.iter().zip(&mut state.folded).enumerate() {
            let own = results[index..].iter().step_by(self.reductions.len()).copied();
            *folded = reduction.op.fold(reduction.ty, *folded, own);
        }
        state.next = end;
    }

    /// The bits of one reduction, over the claims that have been folded.
    pub(super) fn so_far(&self, index: u32) -> u64 {
        lock(&self.state).folded[index as usize]
    }

    /// Says that some claim's results will not come in this run.
    pub(super) fn abandon(&self) {
        lock(&self.state).abandoned = true;
        self.drained.notify_all();
    }

    pub(super) fn store(&self, context: &mut [u8]) {
        for (reduction, &bits) in self.reductions.iter().zip(&lock(&self.state).folded) {
            write_scalar(context, reduction.offset, reduction.ty, bits);
        }
    }
}
