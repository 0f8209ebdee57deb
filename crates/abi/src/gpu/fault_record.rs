//! The records in [`super::Area::Faults`], one for each invocation of a dispatch. All start as zero.
//!
//! Many invocations may fail, and none can wait for another. So each notes the earliest failure that it met, with its
//! place in the sequential run, and the host picks the first of all.

use crate::Fault;
use crate::fault::MAX_OPERANDS;

/// One more than the site of the fault; zero if there was none.
pub const SITE: u32 = 0;
/// A number below 2<sup>31</sup> that rises with the iteration.
pub const ITERATION: u32 = 1;
/// A number that rises at each start and end of a lanes loop within the iteration.
pub const PHASE: u32 = 2;
/// The fault's operands, two words each, low word first.
pub const OPERANDS: u32 = 3;
/// The size of a record, in `u32` words.
pub const WORDS: u32 = OPERANDS + 2 * MAX_OPERANDS as u32;

/// The record of the fault that the plain function meets, with its index. The lanes of one phase lie in their order.
pub fn earliest(records: &[u32]) -> Option<(usize, &[u32])> {
    let failed =
        records.chunks_exact(WORDS as usize).enumerate().filter(|(_, record)| record[SITE as usize] != 0);
    failed.min_by_key(|(_, record)| [ITERATION, PHASE].map(|word| record[word as usize]))
}

/// That fault.
pub fn first(records: &[u32]) -> Option<Fault> {
    let (_, record) = earliest(records)?;
    let half = |index: usize| u64::from(record[OPERANDS as usize + index]);
    let operands = std::array::from_fn(|index| half(2 * index) | half(2 * index + 1) << 32);
    Some(Fault { site: record[SITE as usize] - 1, operands })
}
