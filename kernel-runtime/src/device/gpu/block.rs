//! A driver's allocations, and the host's access to those that are mapped.

use crate::Error;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    /// The fastest for kernels. It is mapped only where it is ordinary host memory as well.
    Device,
    /// Mapped, and fast for the host to read.
    Host,
    /// Mapped so that a running kernel may see what the host writes.
    Flag,
}

/// A byte of memory, as commands and kernels name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spot {
    /// The driver's handle for the block.
    pub block: u64,
    pub offset: u64,
    /// The byte's device address.
    pub address: u64,
}

impl Spot {
    pub fn advanced(self, bytes: u64) -> Self {
        Self { block: self.block, offset: self.offset + bytes, address: self.address + bytes }
    }
}

/// The driver's side of a [`Block`]. Dropping it frees the memory.
pub(crate) trait Allocation: Send + Sync {
    /// Makes the host's writes visible to later batches.
    fn flush(&self, _bytes: Range<u64>) -> Result<(), Error> {
        Ok(())
    }

    /// Makes the writes of finished batches visible to the host.
    fn invalidate(&self, _bytes: Range<u64>) -> Result<(), Error> {
        Ok(())
    }
}

/// One allocation of the driver's.
pub(crate) struct Block {
    pub place: Spot,
    pub bytes: u64,
    mapping: Option<NonNull<u8>>,
    allocation: Box<dyn Allocation>,
}

// SAFETY: a mapping belongs to no thread, and its users keep conflicting accesses apart.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// # Safety
    ///
    /// `mapping` is null, or aligned and valid for `bytes` bytes while `allocation` lives.
    pub unsafe fn new(place: Spot, bytes: u64, mapping: *mut u8, allocation: Box<dyn Allocation>) -> Self {
        Self { place, bytes, mapping: NonNull::new(mapping), allocation }
    }

    pub fn is_mapped(&self) -> bool {
        self.mapping.is_some()
    }

    fn pointer(&self, offset: u64, length: usize) -> *mut u8 {
        assert!(offset + length as u64 <= self.bytes, "an access lies within its block");
        self.mapping.expect("the host touches only mapped blocks").as_ptr().wrapping_add(offset as usize)
    }

    /// Copies into bytes that no unfinished batch and no other thread uses.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: `pointer` checks the range, and no plain reference into a mapping is ever made.
        unsafe { self.pointer(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.allocation.flush(offset..offset + bytes.len() as u64)
    }

    /// Sets bytes to zero, as [`Self::write`] would.
    pub fn zero(&self, offset: u64, length: usize) -> Result<(), Error> {
        // SAFETY: as in `write`.
        unsafe { self.pointer(offset, length).write_bytes(0, length) };
        self.allocation.flush(offset..offset + length as u64)
    }

    /// Copies from bytes that no unfinished batch and no other thread writes.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Error> {
        self.allocation.invalidate(offset..offset + bytes.len() as u64)?;
        // SAFETY: as in `write`.
        unsafe { self.pointer(offset, bytes.len()).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Words of a coherent block, which a running dispatch may be writing.
    pub fn words(&self, offset: u64, count: usize) -> &[AtomicU64] {
        assert!(offset.is_multiple_of(8));
        // SAFETY: `pointer` checks the range, a mapping is aligned, and atomics may change under a reference.
        unsafe { std::slice::from_raw_parts(self.pointer(offset, 8 * count).cast(), count) }
    }

    /// Stores the first word of a [`Location::Flag`] block, which a kernel may be reading.
    pub fn publish(&self, value: u32) {
        // SAFETY: `pointer` checks the range, and a mapping is aligned.
        unsafe { self.pointer(0, 4).cast::<u32>().write_volatile(value) };
        // Mapped device memory is write-combined: only a full fence sends the word on its way.
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    }
}
