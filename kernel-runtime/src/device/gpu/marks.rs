//! The device memory in which an inspector marks what iterations would touch.

use super::block::Block;
use kernel_abi::order::mark;

/// It lasts for one run.
#[derive(Default)]
pub(super) struct Marks {
    pub block: Option<Block>,
    /// That of the last inspection.
    pub epoch: u32,
    /// The size of the block that was last cleared, and how many of its bytes were.
    cleared: (u64, u64),
    /// The bytes that the open batch clears.
    pub clearing: Option<u64>,
}

impl Marks {
    /// Takes the next epoch for an inspection of this many bytes, and says whether they must first be cleared.
    pub fn advance(&mut self, bytes: u64) -> bool {
        let size = self.block.as_ref().expect("the block has been made").bytes;
        self.epoch = self.epoch.wrapping_add(mark::EPOCH);
        let is_stale = self.epoch == 0 || self.cleared.0 != size || self.cleared.1 < bytes;
        if is_stale {
            (self.epoch, self.cleared, self.clearing) = (mark::EPOCH, (size, bytes), Some(bytes));
        }
        is_stale
    }

    /// Forgets what the open batch would have cleared.
    pub fn discard(&mut self) {
        if self.clearing.take().is_some() {
            self.cleared = (0, 0);
        }
    }
}
