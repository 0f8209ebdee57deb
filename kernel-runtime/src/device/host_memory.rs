//! Memory in this process. A buffer's host copy is also what the CPU device works on, so neither is copied.

use super::backend::Memory;
use crate::Error;
use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// A cache line, so that vector loads do not straddle two.
const ALIGNMENT: usize = 64;

/// Bytes that start as zero. Whoever orders a buffer's users keeps conflicting accesses apart.
#[derive(Debug)]
pub(crate) struct HostMemory {
    /// Absent if the bytes are borrowed.
    block: Option<(NonNull<u8>, Layout)>,
    start: *mut u8,
    bytes: usize,
}

// SAFETY: it owns its block, and the contract of `Memory` rules out conflicting accesses.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub(crate) fn new(bytes: usize) -> Result<Self, Error> {
        let refused = || Error::OutOfMemory {
            device: "the host".into(),
            bytes: bytes as u64,
            reason: "the allocator refused".into(),
        };
        // Aligned by hand, as only a block of ordinary alignment gets untouched zero pages from the system.
        let layout = Layout::from_size_align(bytes.saturating_add(ALIGNMENT), 1).map_err(|_| refused())?;
        // SAFETY: the layout is not empty.
        let block = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(refused)?;
        let start = block.as_ptr().wrapping_add(block.addr().get().wrapping_neg() % ALIGNMENT);
        Ok(Self { block: Some((block, layout)), start, bytes })
    }

    /// # Safety
    ///
    /// The bytes are valid, and nothing else uses them in a conflicting way, for as long as the result is used.
    pub(crate) unsafe fn borrowed(start: *mut u8, bytes: usize) -> Self {
        Self { block: None, start, bytes }
    }

    /// The first byte, aligned to 64 unless it is borrowed.
    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    /// The address of `length` bytes at `offset`, which must lie inside.
    pub(crate) fn range(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(offset <= self.bytes && length <= self.bytes - offset, "a copy reaches outside its buffer");
        self.start.wrapping_add(offset)
    }
}

impl Memory for HostMemory {
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: the range is inside the block, and nothing else uses it now.
        unsafe { self.range(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the range is inside the block, and nothing writes it now.
        unsafe { self.range(offset, bytes.len()).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn clear(&self) -> Result<(), Error> {
        // SAFETY: the range is inside the block, and nothing else uses it now.
        unsafe { self.start.write_bytes(0, self.bytes) };
        Ok(())
    }

    fn address(&self) -> Option<u64> {
        Some(self.start.expose_provenance() as u64)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some((block, layout)) = self.block {
            // SAFETY: the block was allocated with this layout.
            unsafe { alloc::dealloc(block.as_ptr(), layout) };
        }
    }
}
