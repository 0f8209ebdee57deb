//! Cuts buffers out of large blocks, since drivers round every allocation up and allow only a few thousand.

use super::block::{Allocation, Block, Location, Spot};
use super::driver::Driver;
use crate::Error;
use crate::device::gaps::Gaps;
use crate::sync::lock;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

/// A cache line of a GPU.
const ALIGNMENT: u64 = 128;
const SMALLEST_BLOCK: u64 = 4 << 20;
/// No block that several buffers share is larger, and no empty block is kept once more than this is unused.
const LARGEST_BLOCK: u64 = 56 << 20;

pub(super) struct Heap {
    driver: Arc<dyn Driver>,
    state: Mutex<State>,
}

/// Blocks and gaps are named by device address.
#[derive(Default)]
struct State {
    blocks: BTreeMap<u64, Arc<Block>>,
    /// A gap lies within one block.
    gaps: Gaps,
    /// The blocks that hold no buffer.
    empty: BTreeSet<u64>,
    reserved: u64,
    used: u64,
}

/// A part of a block, which dropping gives back.
pub(super) struct Span {
    pub block: Arc<Block>,
    pub place: Spot,
    pub bytes: u64,
    /// Absent if the block is another library's.
    pub heap: Option<Arc<Heap>>,
}

impl Span {
    /// Memory that the host cannot map, of a driver whose commands name memory by its address alone.
    pub fn borrowed(address: u64, bytes: u64) -> Self {
        struct Theirs;
        impl Allocation for Theirs {}
        let place = Spot { block: address, offset: 0, address };
        // SAFETY: there is no mapping.
        let block = unsafe { Block::new(place, bytes, std::ptr::null_mut(), Box::new(Theirs)) };
        Self { block: Arc::new(block), place, bytes, heap: None }
    }
}

impl Heap {
    pub fn new(driver: Arc<dyn Driver>) -> Arc<Self> {
        Arc::new(Self { driver, state: Mutex::default() })
    }

    pub fn allocate(self: &Arc<Self>, wanted: u64) -> Result<Span, Error> {
        let facts = self.driver.facts();
        let refuse = |reason| Error::OutOfMemory { device: facts.name(), bytes: wanted, reason };
        // A driver's limit may be odd, and rounding a buffer up must not pass it.
        let largest = facts.largest_buffer / ALIGNMENT * ALIGNMENT;
        if wanted > largest {
            return Err(refuse(format!("its largest buffer is {largest} bytes")));
        }
        let bytes = wanted.max(1).next_multiple_of(ALIGNMENT);
        let mut state = lock(&self.state);
        if state.best_gap(bytes).is_none() {
            let used = state.used;
            let usage = format!("buffers hold {used} of its {} bytes", facts.memory_bytes);
            if used + bytes > facts.memory_bytes {
                return Err(refuse(usage));
            }
            let spare = state.take_empty_blocks(0);
            // The driver takes milliseconds, which other threads need not wait for.
            drop(state);
            drop(spare);
            let block = self.new_block(bytes, used).map_err(|error| match error {
                Error::OutOfMemory { reason, .. } => refuse(format!("{reason}; {usage}")),
                other => other,
            })?;
            state = lock(&self.state);
            state.add_block(block);
        }
        let (block, place) = state.take(bytes);
        Ok(Span { block, place, bytes, heap: Some(self.clone()) })
    }

    /// Gives the driver back every empty block if `error` says that it is short of memory, ahead of another try.
    pub fn relieve(&self, error: &Error) {
        if matches!(error, Error::OutOfMemory { .. }) {
            let spare = lock(&self.state).take_empty_blocks(0);
            drop(spare);
        }
    }

    /// A block that grows with the heap, and that buffers of this size fill exactly.
    fn new_block(&self, bytes: u64, used: u64) -> Result<Block, Error> {
        let count = used.clamp(SMALLEST_BLOCK, LARGEST_BLOCK) / bytes;
        if count > 1 {
            match self.driver.allocate(count * bytes, Location::Device) {
                Err(Error::OutOfMemory { .. }) => {}
                outcome => return outcome,
            }
        }
        self.driver.allocate(bytes, Location::Device)
    }

    #[cfg(all(test, feature = "vulkan", feature = "level-zero"))]
    pub fn reserved(&self) -> u64 {
        lock(&self.state).reserved
    }
}

impl State {
    /// The smallest gap that fits, as size and address.
    fn best_gap(&self, bytes: u64) -> Option<(u64, u64)> {
        // A small buffer must not keep a large empty block alive.
        let suits = |&(size, address): &(u64, u64)| {
            !self.empty.contains(&address) || size <= self.used.max(SMALLEST_BLOCK) + bytes
        };
        self.gaps.fitting(bytes).find(suits)
    }

    fn block_at(&self, address: u64) -> &Arc<Block> {
        self.blocks.range(..=address).next_back().expect("every gap lies in a block").1
    }

    fn add_block(&mut self, block: Block) {
        self.reserved += block.bytes;
        let whole = block.place.address..block.place.address + block.bytes;
        self.gaps.give(whole.clone(), whole);
        self.blocks.insert(block.place.address, Arc::new(block));
    }

    fn take(&mut self, bytes: u64) -> (Arc<Block>, Spot) {
        let (_, address) = self.best_gap(bytes).expect("a block was added for it");
        self.gaps.take(address, bytes);
        self.empty.remove(&address);
        self.used += bytes;
        let block = self.block_at(address).clone();
        let place = block.place.advanced(address - block.place.address);
        (block, place)
    }

    fn give_back(&mut self, span: &Span) {
        let (first, last) = (span.block.place.address, span.block.place.address + span.block.bytes);
        let gap = self.gaps.give(span.place.address..span.place.address + span.bytes, first..last);
        self.used -= span.bytes;
        if gap == (first..last) {
            self.empty.insert(first);
        }
    }

    /// Removes empty blocks until at most `unused` bytes are unused, or none is left.
    fn take_empty_blocks(&mut self, unused: u64) -> Vec<Arc<Block>> {
        let mut taken = Vec::new();
        while self.reserved - self.used > unused
            && let Some(address) = self.empty.pop_first()
        {
            self.reserved -= self.gaps.remove(address);
            taken.extend(self.blocks.remove(&address));
        }
        taken
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let Some(heap) = &self.heap else { return };
        let mut state = lock(&heap.state);
        state.give_back(self);
        let spare = state.take_empty_blocks(LARGEST_BLOCK);
        drop(state);
        drop(spare);
    }
}
