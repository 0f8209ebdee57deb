//! Lets a loop with scans pass over its memory once. A thread sums its claim, learns here what the claims before it add up
//! to, and runs it while it is still in the cache.
//!
//! A thread waits only for earlier sums, and whoever brings the last of those works out its carries.

use super::signal::Signal;
use crate::sync::lock;
use kernel_abi::context::{ReductionLayout, read_scalar};
use kernel_abi::order::Verdict;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Every claim waits for the slowest before it. That gains on two threads, and on sixteen takes three times as long as two passes.
pub(super) const MOST_THREADS: usize = 2;

pub(super) struct Chain {
    scans: Vec<ReductionLayout>,
    links: Mutex<Links>,
    /// The claims that start before this have their carries.
    reached: AtomicU64,
    /// Those that start here or later never will.
    broken_at: AtomicU64,
    signal: Signal,
}

struct Links {
    /// Each scan's value at `reached`.
    values: Vec<u64>,
    /// By first iteration: the end of each claim whose thread is waiting, and its sums or else its carries.
    claims: BTreeMap<u64, (u64, Vec<u64>)>,
}

impl Chain {
    /// Goes on from the values in `context`, which hold the iterations before `first`.
    pub(super) fn new(scans: Vec<ReductionLayout>, context: &[u8], first: u64) -> Self {
        let values = scans.iter().map(|slot| read_scalar(context, slot.offset, slot.ty)).collect();
        let links = Mutex::new(Links { values, claims: BTreeMap::new() });
        Self { scans, links, reached: first.into(), broken_at: u64::MAX.into(), signal: Signal::default() }
    }

    /// The words for each block: a verdict, and one for each scan.
    pub(super) fn stride(&self) -> usize {
        1 + self.scans.len()
    }

    /// Replaces the sums of a claim's blocks with the values at their starts. Gives `None` if an iteration of this claim or
    /// an earlier one may fail, as the sums then mean nothing.
    pub(super) fn carries(&self, claim: Range<u64>, sums: Vec<u64>) -> Option<Vec<u64>> {
        if sums.iter().step_by(self.stride()).any(|&bits| Verdict::from_bits(bits) == Verdict::Depends) {
            self.break_at(claim.start);
            return None;
        }
        self.add(claim.clone(), sums);
        let has_carries = || self.reached.load(Acquire) > claim.start;
        self.signal.wait_until(|| has_carries() || self.broken_at.load(Acquire) <= claim.start);
        has_carries().then(|| lock(&self.links).claims.remove(&claim.start).expect("it was added").1)
    }

    fn add(&self, claim: Range<u64>, sums: Vec<u64>) {
        let mut links = lock(&self.links);
        let Links { values, claims } = &mut *links;
        claims.insert(claim.start, (claim.end, sums));
        while let Some((end, sums)) = claims.get_mut(&self.reached.load(Relaxed)) {
            for block in sums.chunks_exact_mut(self.stride()) {
                for ((slot, value), word) in self.scans.iter().zip(&mut *values).zip(&mut block[1..]) {
                    *value = slot.op.fold(slot.ty, *value, [std::mem::replace(word, *value)]);
                }
            }
            self.reached.store(*end, Release);
        }
        drop(links);
        self.signal.notify();
    }

    /// Says that the sums of the claim that starts here may never come.
    pub(super) fn break_at(&self, start: u64) {
        self.broken_at.fetch_min(start, Release);
        self.signal.notify();
    }

    /// The end of the claims that were given carries.
    pub(super) fn reached(&self) -> u64 {
        self.reached.load(Acquire)
    }

    pub(super) fn is_broken(&self) -> bool {
        self.broken_at.load(Acquire) != u64::MAX
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kernel_abi::{ReduceOp, ScalarType};

    /// Hands in claims of two blocks from 10 on, the last first, each on its own thread. The total starts as 100.
    fn carries(claims: &[[u64; 4]]) -> (Vec<Option<[u64; 2]>>, u64) {
        let sum = ReductionLayout { offset: 0, ty: ScalarType::U32, op: ReduceOp::Add };
        let chain = &Chain::new(vec![sum], bytemuck::bytes_of(&100_u64), 10);
        let mut found: Vec<_> = std::thread::scope(|scope| {
            let hand_in = |(index, sums): (usize, &[u64; 4])| {
                let (start, sums) = (10 + 2 * index as u64, sums.to_vec());
                scope.spawn(move || chain.carries(start..start + 2, sums).map(|own| [own[1], own[3]]))
            };
            let threads: Vec<_> = claims.iter().enumerate().rev().map(hand_in).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        found.reverse();
        (found, chain.reached())
    }

    #[test]
    fn claims_get_their_carries_in_any_order() {
        let expected = vec![Some([100, 101]), Some([103, 106]), Some([110, 115])];
        assert_eq!(carries(&[[0, 1, 0, 2], [0, 3, 0, 4], [0, 5, 0, 6]]), (expected, 16));
    }

    #[test]
    fn a_claim_that_may_fail_ends_the_chain_and_leaves_no_thread_waiting() {
        let expected = vec![Some([100, 101]), None, None];
        assert_eq!(carries(&[[0, 1, 0, 2], [0, 3, 2, 4], [0, 5, 0, 6]]), (expected, 12));
    }
}
