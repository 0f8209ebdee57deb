//! What a task that did not finish leaves on its outputs.

use crate::Error;

/// Why a buffer was poisoned, from [`Buffer::recover`](crate::Buffer::recover).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Poison {
    /// The first failure, which reads and later tasks gave.
    pub error: Error,
    /// Whether a task that did not finish may have changed the contents.
    ///
    /// If not, they are exactly what the last successful task or write left. If so, the task's kernel had begun, and
    /// each element has its earlier value or one that the kernel stored. In a parallel loop, iterations after the
    /// one that failed may have run too. After a failed `write` or `restore` the contents are unspecified.
    pub touched: bool,
}
