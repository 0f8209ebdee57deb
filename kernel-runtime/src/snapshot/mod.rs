//! Snapshots: a stopped task in a file. `docs/guide/formats.md` describes the format.

mod header;
mod replacement;
mod restore;
mod save;

pub(crate) use restore::restore;
pub(crate) use save::save;

/// Buffers stream through blocks of this size.
const BLOCK_BYTES: usize = 1 << 20;

/// The blocks of a buffer of `bytes` bytes, each as an offset and a length.
fn blocks(bytes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..bytes).step_by(BLOCK_BYTES).map(move |offset| (offset, BLOCK_BYTES.min(bytes - offset)))
}

const GRAPH: &str = "a snapshot holds one kernel, not a graph of several launches";
