//! A region's context RAM: a header, and two copies of the context. Offsets here count 32-bit words.
//!
//! Before each launch the host writes the context to copy 0, and clears the header. The kernel resumes from the
//! copy that [`COMMIT`] names. It saves to the other, waits for its buffer writes to land, and then changes that
//! one word, so that a reset at any moment leaves a whole context. [`STATUS`] is the last word that it writes.

use crate::fault::MAX_OPERANDS;

/// Written by the host: not zero once the kernel should stop.
pub const STOP: u32 = 0;
/// One of [`status`].
pub const STATUS: u32 = 1;
/// The copy that holds the last whole context: 0 or 1.
pub const COMMIT: u32 = 2;
/// Set by the kernel at its polls and as its loops go round, and cleared by the host's watchdog.
pub const ALIVE: u32 = 3;
/// Receives the reads by which the kernel waits for its writes. Its value means nothing.
pub const FENCE: u32 = 4;
/// The finished iterations of the current parallel loop, as of the last poll; the low 32 bits.
pub const FINISHED: u32 = 5;
/// The iterations of the current parallel loop; the low 32 bits.
pub const TOTAL: u32 = 6;
/// As [`crate::Fault::site`].
pub const FAULT_SITE: u32 = 7;
/// As [`crate::Fault::operands`]: two words each, the low one first.
pub const FAULT_OPERANDS: u32 = 8;
/// The size of the header.
pub const HEADER_WORDS: u32 = FAULT_OPERANDS + 2 * MAX_OPERANDS as u32;

/// How a run ended.
pub mod status {
    /// It has not.
    pub const RUNNING: u32 = 0;
    /// It saw the stop word, and committed its context.
    pub const STOPPED: u32 = 1;
    /// It returned, and committed its return value.
    pub const DONE: u32 = 2;
    /// A check failed.
    pub const FAULTED: u32 = 3;
}

/// Where copy 0 or 1 of a context of `context_bytes` starts.
pub fn copy(index: u32, context_bytes: u32) -> u32 {
    HEADER_WORDS + index * (context_bytes / 4)
}

/// The size of the smallest RAM that holds a context of `context_bytes`.
pub fn bytes_needed(context_bytes: u32) -> u64 {
    (4 * u64::from(HEADER_WORDS) + 2 * u64::from(context_bytes)).next_power_of_two()
}
