//! The host memory to which a dispatch writes the partial results of its reductions.

use super::block::Block;
use crate::Error;
use std::sync::atomic::Ordering::Relaxed;

/// A word that has not arrived. A result with these bits is only taken later, once its dispatch has ended.
const BLANK: u64 = u64::MAX;

pub(super) struct Partials {
    pub block: Option<Block>,
    /// Whether words are blank until a dispatch writes them, so that the host can tell which have arrived.
    are_watched: bool,
    /// The size of the last block that was made blank. Each is larger than the one before.
    blanked: u64,
    /// How many words the last dispatch may have written, and how many of them are blank again.
    expected: u64,
    taken: u64,
}

impl Partials {
    pub fn new(are_watched: bool) -> Self {
        Self { block: None, are_watched, blanked: 0, expected: 0, taken: 0 }
    }

    fn block(&self) -> &Block {
        self.block.as_ref().expect("the dispatch has partials")
    }

    /// Readies the block for a dispatch that writes this many words. No unfinished one writes any.
    pub fn expect(&mut self, words: u64) {
        let bytes = self.block().bytes;
        let stale = match self.blanked == bytes {
            true if self.taken == self.expected => 0,
            true => self.expected,
            false => bytes / 8,
        };
        if self.are_watched {
            self.block().words(0, stale as usize).iter().for_each(|word| word.store(BLANK, Relaxed));
        }
        (self.blanked, self.expected, self.taken) = (bytes, words, 0);
    }

    pub fn have_arrived(&self, first: u64, count: u32) -> bool {
        self.block().words(8 * first, count as usize).iter().rev().all(|word| word.load(Relaxed) != BLANK)
    }

    /// Reads words that have arrived, or whose dispatch has ended.
    pub fn take(&mut self, first: u64, words: &mut [u64]) -> Result<(), Error> {
        self.taken += words.len() as u64;
        if !self.are_watched {
            return self.block().read(8 * first, bytemuck::cast_slice_mut(words));
        }
        for (shared, word) in self.block().words(8 * first, words.len()).iter().zip(words) {
            *word = shared.load(Relaxed);
            shared.store(BLANK, Relaxed);
        }
        Ok(())
    }
}
