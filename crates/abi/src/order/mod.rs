//! How a parallel loop keeps the plain function's result where its iterations may meet in memory.
//!
//! What the compiler could not prove is left as [`Doubt`]s, which the host tries to settle from the loop's arguments.
//! If one remains, the loop goes on in [`Windows`]. An *inspector*, which only works out indices, marks the elements
//! that a window's iterations would touch, and its [`Verdict`] says how they may run. No mark outlives its window, so
//! a stop leaves nothing to save. A [`Glance`] at all the iterations that are left may spare them that.
//!
//! A loop with *scans*, which are reductions that it also reads, goes in windows too. Each is first summed block by
//! block, and the host folds those sums into the *carries* from which the blocks start.

mod overlap;
mod windows;

pub use overlap::{Digit, Overlap};
pub use windows::{Step, Verdict, Windows, mark};

use crate::LaunchValues;
use crate::context::{LoopLayout, read_scalar};
use crate::guard::Term;
use serde::{Deserialize, Serialize};

/// What is not known of a loop until it runs. The default is that of a loop which is proved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// What the doubts index, in the order of evaluation.
    pub terms: Vec<Term>,
    /// The ways in which iterations may meet.
    pub doubts: Vec<Doubt>,
    /// The inspector's marks: so many for each element of a buffer parameter, or so many in all. Without an inspector
    /// there are none.
    pub marks: Vec<(Option<u32>, u32)>,
    /// What is tried before the inspector.
    pub glance: Option<Glance>,
    /// The indices of the reductions that are scans.
    pub scans: Vec<u32>,
    /// For each lanes loop that checks itself, why.
    pub lanes: Vec<String>,
}

/// A quick check. Any verdict but [`Verdict::Apart`] only says that it could not tell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Glance {
    /// That each iteration's range of elements ends before the next one's starts. It needs no marks.
    Ranges,
    /// That no element is stored to twice. It needs one bit for each of the inspector's marks, all clear.
    Bits,
}

/// The accesses to one block of memory, which keep apart if all of these hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// What users are told if they do not.
    pub reason: String,
    /// Pairs of terms, of which the first must be at most the second.
    pub at_most: Vec<(u32, u32)>,
    /// Each must be impossible. `None` if no arguments settle the doubt.
    pub overlaps: Option<Vec<Overlap<u32>>>,
    /// Whether the inspector or the glance watches this memory.
    pub is_inspected: bool,
}

/// How a loop runs with given arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// Its iterations cannot meet.
    Parallel,
    /// In windows.
    Checked,
    /// One iteration after another.
    InOrder,
}

impl Order {
    /// How the loop must run.
    pub fn mode(&self, values: LaunchValues<'_>) -> Mode {
        self.unsettled(values).map(Doubt::mode).max().unwrap_or(Mode::Parallel)
    }

    /// The number of `u32` marks that the inspector uses.
    pub fn marks(&self, arguments: &[u64]) -> u64 {
        let count = |&(buffer, each): &(Option<u32>, u32)| {
            buffer.map_or(1, |buffer| arguments[buffer as usize]) * u64::from(each)
        };
        self.marks.iter().map(count).sum::<u64>().max(1)
    }

    /// The number of `u32` words that the glance uses.
    pub fn glance_words(&self, arguments: &[u64]) -> u64 {
        if self.glance == Some(Glance::Bits) { self.marks(arguments).div_ceil(32) } else { 0 }
    }

    /// For each block in turn, each scan's value at its start. `sum` gives what a block adds to a scan, by their numbers.
    pub fn carries(
        &self,
        layout: &LoopLayout,
        context: &[u8],
        blocks: usize,
        sum: impl Fn(usize, usize) -> u64,
    ) -> Vec<u64> {
        let mut carries = vec![0; blocks * self.scans.len()];
        for (scan, &index) in self.scans.iter().enumerate() {
            let slot = layout.reductions[index as usize];
            let mut carry = read_scalar(context, slot.offset, slot.ty);
            for block in 0..blocks {
                carries[block * self.scans.len() + scan] = carry;
                carry = slot.op.fold(slot.ty, carry, [sum(block, scan)]);
            }
        }
        carries
    }

    /// What is done about each doubt that remains, and why, as the ends of sentences about the loop.
    pub fn explain(&self, values: LaunchValues<'_>) -> impl Iterator<Item = String> {
        let mode = self.mode(values);
        let verb = if mode == Mode::Checked { "is checked as it runs" } else { "runs in order" };
        let doubts = self.unsettled(values).filter(move |doubt| doubt.mode() == mode);
        let lanes = self.lanes.iter().map(|reason| format!("has lanes that {reason}"));
        doubts.map(move |doubt| format!("{verb}, as {}", doubt.reason)).chain(lanes)
    }

    fn unsettled(&self, values: LaunchValues<'_>) -> impl Iterator<Item = &Doubt> {
        let mut results: Vec<Option<i128>> = Vec::with_capacity(self.terms.len());
        for term in &self.terms {
            let earlier = |index: u32| results[index as usize];
            results.push(term.evaluate(earlier, |source, ty| ty.number(values.get(source, ty))));
        }
        self.doubts.iter().filter(move |doubt| !doubt.is_settled(|term| results[term as usize]))
    }
}

impl Doubt {
    fn mode(&self) -> Mode {
        if self.is_inspected { Mode::Checked } else { Mode::InOrder }
    }

    fn is_settled(&self, value: impl Fn(u32) -> Option<i128>) -> bool {
        let holds =
            |&(low, high): &(u32, u32)| value(low).zip(value(high)).is_some_and(|(low, high)| low <= high);
        let is_impossible = |overlap: &Overlap<u32>| {
            overlap.map(|term| value(term).map(|exact| (exact, exact))).is_some_and(Overlap::is_impossible)
        };
        self.at_most.iter().all(holds)
            && self.overlaps.as_ref().is_some_and(|all| all.iter().all(is_impossible))
    }
}
