//! Blocks of device memory that one run has finished with, kept for the next.
//!
//! A driver takes milliseconds to make or free a large block, and on Vulkan an urgent task's launch waits meanwhile.

use super::block::{Block, Location};
use super::driver::Driver;
use crate::Error;
use crate::sync::lock;
use std::sync::{Arc, Mutex};

/// They take at most this part of the device's memory, or else so many bytes.
const ALLOWANCE: (u64, u64) = (64, 128 << 20);
/// A block serves for no less than this part of its size.
const LOOSEST_FIT: u64 = 4;

pub(super) struct Spares {
    pub driver: Arc<dyn Driver>,
    /// The oldest is first.
    blocks: Mutex<Vec<Block>>,
}

impl Spares {
    pub fn new(driver: Arc<dyn Driver>) -> Arc<Self> {
        Arc::new(Self { driver, blocks: Mutex::default() })
    }

    /// A block of at least this size, with any contents.
    pub fn take(&self, bytes: u64, location: Location) -> Result<Block, Error> {
        let mut blocks = lock(&self.blocks);
        let fits = |&at: &usize| {
            location == Location::Device && (bytes..=LOOSEST_FIT * bytes).contains(&blocks[at].bytes)
        };
        if let Some(best) = (0..blocks.len()).filter(fits).min_by_key(|&at| blocks[at].bytes) {
            return Ok(blocks.remove(best));
        }
        drop(blocks);
        self.making_room(|| self.driver.allocate(bytes, location))
    }

    /// Takes blocks of device memory that no batch will touch again.
    pub fn keep(&self, given: impl IntoIterator<Item = Block>) {
        let most = (self.driver.facts().memory_bytes / ALLOWANCE.0).max(ALLOWANCE.1);
        for block in given.into_iter().filter(|block| block.bytes <= most) {
            let (mut blocks, mut freed) = (lock(&self.blocks), Vec::new());
            blocks.push(block);
            while blocks.iter().map(|block| block.bytes).sum::<u64>() > most {
                freed.push(blocks.remove(0));
            }
            // Other threads need not wait for the driver.
            drop(blocks);
        }
    }

    /// Frees them all if memory has run out. Returns whether there were any.
    pub fn relieve(&self, error: &Error) -> bool {
        let freed =
            matches!(error, Error::OutOfMemory { .. }).then(|| std::mem::take(&mut *lock(&self.blocks)));
        freed.is_some_and(|freed| !freed.is_empty())
    }

    /// Allocates, and does so again without them if that fails.
    pub fn making_room<T>(&self, allocate: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
        allocate().or_else(|error| if self.relieve(&error) { allocate() } else { Err(error) })
    }
}
