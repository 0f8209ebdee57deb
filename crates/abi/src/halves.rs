//! Parallel iterations that have stopped at a checkpoint in their body, many at once.
//!
//! A loop's counters count such an iteration as finished, and its *record* says where it stands. That is a context at the
//! checkpoint, in which only the loop's counters and the slots that are not live at the loop's head mean anything. A device
//! runs the records to their ends before it goes on with the loop.
//!
//! Code reaches them in [`crate::gpu::Area::Halves`]: a `u32` count in the first 8 bytes, and then the records. The form that
//! finishes iterations takes record `n` as its iteration `n`. While the count is below [`crate::gpu::Input::Halting`], an iteration
//! of any form that comes to a checkpoint adds a record and ends.

use crate::context::{self, LoopLayout};
use crate::{ContextLayout, Fault, ScalarType};

/// The most bytes of records that one pass adds. Iterations that find no room run to their ends.
const MOST_BYTES: u64 = 128 << 20;

/// The records of the loop at whose head a context stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Halves {
    /// End to end, by rising iteration.
    pub records: Vec<u8>,
    /// That of a later iteration, which counts unless one of these fails. While there is one, the task cannot be saved.
    pub fault: Option<Fault>,
}

/// How a pass ended, in its own numbering of iterations.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    /// All before this have finished or added a record.
    Before(u64),
    /// With this fault. No iteration after this one came before it.
    Failed(Fault, u64),
}

impl ContextLayout {
    /// Whether a position is a checkpoint in the body of the loop with this index.
    pub fn is_within(&self, index: usize, position: u32) -> bool {
        let counter = self.loops[index].axes[0].counter;
        let point = position.checked_sub(1).and_then(|point| self.points.get(point as usize));
        point.is_some_and(|point| {
            point.parallel_loop.is_none()
                && point.live.iter().any(|&slot| self.slots[slot as usize].offset == counter)
        })
    }

    /// The slots that a record at this position of the loop with this index holds.
    pub fn own_slots(&self, index: usize, position: u32) -> impl Iterator<Item = u32> + '_ {
        let head = self
            .points
            .iter()
            .find(|point| point.parallel_loop == Some(index as u32))
            .expect("a loop has a head");
        let is_counter = move |slot: u32| {
            self.loops[index].axes.iter().any(|axis| axis.counter == self.slots[slot as usize].offset)
        };
        let live = self.points[position as usize - 1].live.iter().copied();
        live.filter(move |&slot| !head.live.contains(&slot) || is_counter(slot))
    }
}

impl LoopLayout {
    /// The number of a record's iteration.
    pub fn iteration(&self, context: &[u8], record: &[u8]) -> u64 {
        self.axes.iter().zip(self.counts(context)).fold(0, |outer: u64, (axis, count)| {
            outer.saturating_mul(count).saturating_add(context::read_scalar(
                record,
                axis.counter,
                ScalarType::U64,
            ))
        })
    }
}

/// The records that a pass added to its area, whose first `capacity` have room, after `given` others.
pub fn added(count: u32, given: u64, capacity: u32, record_bytes: usize) -> std::ops::Range<usize> {
    8 + given as usize * record_bytes..8 + count.min(capacity) as usize * record_bytes
}

impl Halves {
    /// Whether there is no record.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The number of records.
    pub fn count(&self, context: &[u8]) -> u64 {
        (self.records.len() / context.len()) as u64
    }

    /// For a pass in which so many iterations may stop: the first bytes of its area, and the records that this has room for.
    pub fn area(&self, context: &[u8], iterations: u64) -> (Vec<u8>, u32) {
        let (count, most) = (self.count(context), MOST_BYTES / context.len() as u64);
        ([&count.to_le_bytes()[..], &self.records].concat(), (count + iterations.min(most)) as u32)
    }

    /// Takes in a pass: one over these records if there are any, and else one of the loop. Gives a fault once no record is left
    /// that could fail before it.
    pub fn absorb(
        &mut self,
        layout: &LoopLayout,
        context: &[u8],
        added: &[u8],
        ending: Ending,
    ) -> Result<(), Fault> {
        let (given, iteration) =
            (self.records.chunks(context.len()), |record: &[u8]| layout.iteration(context, record));
        let mut records: Vec<_> = added.chunks(context.len()).collect();
        match ending {
            Ending::Before(end) => records.extend(given.skip(end.try_into().unwrap_or(usize::MAX))),
            Ending::Failed(fault, last) => {
                let last = given.clone().nth(last as usize).map_or(last, iteration);
                records.retain(|record| iteration(record) <= last);
                self.fault = Some(fault);
            }
        }
        records.sort_by_cached_key(|record| iteration(record));
        self.records = records.concat();
        self.fault.take_if(|_| self.records.is_empty()).map_or(Ok(()), Err)
    }
}
