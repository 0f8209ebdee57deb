//! The iterations that one thread has taken, and what is kept of a pass while some of those are paused.

use super::parallel::Failure;
use super::partials::Folded;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Claim {
    pub iterations: Range<u64>,
    /// Where its next call starts, or the one that has paused.
    pub next: u64,
    /// Whether it runs in the general form, as it is no whole granule.
    pub is_ragged: bool,
    /// Those of each call before that one.
    pub results: Vec<u64>,
    /// As in [`kernel_abi::cpu::Frame::paused`].
    pub state: Vec<u32>,
}

impl Claim {
    /// Makes it a new claim, and keeps its memory.
    pub fn renew(&mut self, iterations: Range<u64>) {
        (self.next, self.iterations, self.is_ragged) = (iterations.start, iterations, false);
        self.results.clear();
    }
}

impl PausedPass {
    /// The most iterations that are left to its claims.
    pub fn iterations(&self) -> u64 {
        self.claims.iter().map(|claim| claim.iterations.end - claim.next).sum()
    }
}

/// All iterations before `next` have finished, failed or given up, but for those of `claims`.
pub(super) struct PausedPass {
    pub next: u64,
    pub claims: Vec<Claim>,
    pub folded: Folded,
    pub findings: Option<BTreeMap<u64, Vec<u64>>>,
    /// The earliest so far.
    pub fault: Option<Failure>,
    pub finished: u64,
}
