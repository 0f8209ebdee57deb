//! The free parts of an address space, for the allocators of GPUs and FPGAs. No operation walks them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub(super) struct Gaps {
    /// The size of the gap at each address.
    by_address: BTreeMap<u64, u64>,
    /// The same gaps, as size and address.
    by_size: BTreeSet<(u64, u64)>,
}

impl Gaps {
    /// The size and address of each gap of at least `bytes`, the smallest first.
    pub fn fitting(&self, bytes: u64) -> impl DoubleEndedIterator<Item = (u64, u64)> {
        self.by_size.range((bytes, 0)..).copied()
    }

    /// Takes the first `bytes` of the gap at `address`.
    pub fn take(&mut self, address: u64, bytes: u64) {
        let size = self.remove(address);
        self.insert(address + bytes, size - bytes);
    }

    /// Makes a range free, joins it with the gaps that it touches inside `block`, and gives the whole gap.
    pub fn give(&mut self, range: Range<u64>, block: Range<u64>) -> Range<u64> {
        let Range { mut start, mut end } = range;
        if end < block.end {
            end += self.remove(end);
        }
        if let Some((&before, &size)) = self.by_address.range(block.start..start).next_back()
            && before + size == start
        {
            start -= self.remove(before);
        }
        self.insert(start, end - start);
        start..end
    }

    /// Removes the gap at `address`, and gives its size, which is zero if there is none.
    pub fn remove(&mut self, address: u64) -> u64 {
        let size = self.by_address.remove(&address).unwrap_or(0);
        self.by_size.remove(&(size, address));
        size
    }

    fn insert(&mut self, address: u64, size: u64) {
        if size > 0 {
            self.by_address.insert(address, size);
            self.by_size.insert((size, address));
        }
    }
}
