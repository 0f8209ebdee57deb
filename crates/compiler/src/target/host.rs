//! The processor of the host. An FPGA's polls start from the same measure, and `resume::thin` spaces them further.

use super::{Costs, Polling};

pub(crate) const COSTS: Costs = Costs { function: 32, exact_function: 1, division: 8, cast: 1, atomic: 8 };
/// A body with more operations than this is not held back by the latency of one accumulator.
pub(crate) const VECTORISABLE: u64 = 256;
/// The most iterations that go through their inner loop together, and the most variables that each may carry. Their
/// arrays stay in the first-level cache.
pub(crate) const STRIP: u32 = 512;
pub(crate) const STRIP_VARIABLES: usize = 12;
/// Fewer iterations run one by one, with their variables in registers.
pub(crate) const SHORTEST_STRIP: u32 = 8;
/// The most that go together through a loop that each leaves in its own time.
pub(crate) const MASKED_STRIP: u32 = 32;
/// The iterations that go through an inner loop side by side. So many sums keep two adders busy.
pub(crate) const ABREAST: u32 = 8;
/// A tile's accumulators take twelve of AVX2's sixteen registers, or as many of AVX-512's.
pub(crate) const TILES: Tiles = Tiles {
    rows: 6,
    row_bytes: 64,
    block: [192, 256, 128],
    fewest_steps: 1 << 21,
    polling: Polling { operations: 1 << 20, ..POLLING },
};

/// How a contraction is cut up.
pub(crate) struct Tiles {
    /// The rows of a tile, and the accumulators in each. Together they fill 12 of 16 vector registers.
    pub rows: u32,
    pub row_bytes: u32,
    /// The rows, columns and steps whose operands are copied at a time. The copies stay in the second-level cache.
    pub block: [u32; 3],
    /// The fewest steps in all of a loop's iterations, for which it pays to set up those copies.
    pub fewest_steps: u32,
    /// Most of what counts as an operation is an index, or one lane of a vector.
    pub polling: Polling,
}

/// A block's copies stay in the first-level cache.
pub(crate) const TRANSPOSES: Transposes =
    Transposes { side: 64, shortest_side: 16, fewest_iterations: 1 << 16 };

/// How a loop is cut up whose accesses lie both ways.
pub(crate) struct Transposes {
    /// The rows and columns of a block.
    pub side: u32,
    /// A loop with a shorter side, or with fewer iterations, uses its cache lines well as it is.
    pub shortest_side: u32,
    pub fewest_iterations: u32,
}

/// About how many operations may run between two polls.
pub(crate) const OPERATIONS_BETWEEN_POLLS: u64 = 4096;
/// The same for pauses. Were every load to miss the cache, a thread would still poll each half millisecond.
pub(crate) const POLLING: Polling =
    Polling { costs: COSTS, access: 8, operations: 1 << 15, shared_operations: 0 };
/// The most iterations between two polls.
pub(crate) const LONGEST_PERIOD: u64 = 512;
