//! Buffers: blocks of one physically contiguous pool that the processor and the fabric share, so nothing is copied
//! to run a kernel.

use crate::Error;
use crate::device::backend::Memory;
use memmap2::MmapRaw;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// Blocks share no cache line, and end on a whole word of the fabric's port.
const ALIGNMENT: usize = 64;

/// What differs between a board's pool and the emulator's. Ranges are in the pool, and aligned to cache lines.
pub(super) trait Upkeep: Send + Sync {
    /// Drops what the processor has cached, before it reads or writes.
    fn sync_for_cpu(&self, range: Range<usize>) -> io::Result<()>;

    /// Writes out what the processor has cached, after it has written.
    fn sync_for_device(&self, range: Range<usize>) -> io::Result<()>;

    /// Hears that a block is free.
    fn release(&self, _map: &MmapRaw, _range: Range<usize>) {}
}

pub(super) struct Pool {
    map: MmapRaw,
    /// Where the fabric sees the first byte.
    address: u64,
    /// The start and end of each free range. No two touch.
    free: Mutex<BTreeMap<usize, usize>>,
    upkeep: Box<dyn Upkeep>,
}

/// One buffer.
pub(super) struct Block {
    pool: Arc<Pool>,
    range: Range<usize>,
    device: String,
}

impl Pool {
    pub fn new(map: MmapRaw, address: u64, upkeep: impl Upkeep + 'static) -> Arc<Self> {
        let free = Mutex::new(BTreeMap::from([(0, map.len() / ALIGNMENT * ALIGNMENT)]));
        Arc::new(Self { map, address, free, upkeep: Box::new(upkeep) })
    }

    pub fn bytes(&self) -> usize {
        self.map.len()
    }

    /// Takes the first free range that is large enough.
    pub fn allocate(self: &Arc<Self>, bytes: usize, device: &str) -> Result<Block, Error> {
        let size = bytes.max(1).checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
        let mut free = self.free.lock().unwrap();
        let Some((&start, &end)) = free.iter().find(|&(start, end)| end - start >= size) else {
            let largest = free.iter().map(|(start, end)| end - start).max().unwrap_or(0);
            let total = self.bytes();
            let reason = format!("the largest free block of its {total} bytes (`memory_mib`) has {largest}");
            return Err(Error::OutOfMemory { device: device.into(), bytes: bytes as u64, reason });
        };
        free.remove(&start);
        if start + size < end {
            free.insert(start + size, end);
        }
        Ok(Block { pool: self.clone(), range: start..start + size, device: device.into() })
    }
}

impl Block {
    /// Where the fabric sees the first byte.
    pub fn address(&self) -> u64 {
        self.pool.address + self.range.start as u64
    }

    /// Calls `access` with a pointer to `length` bytes at `offset`, and keeps the caches right around it.
    fn access(
        &self,
        offset: usize,
        length: usize,
        writes: bool,
        access: impl FnOnce(*mut u8),
    ) -> Result<(), Error> {
        assert!(offset.checked_add(length).is_some_and(|end| end <= self.range.len()), "outside the buffer");
        if length == 0 {
            return Ok(());
        }
        let start = self.range.start + offset;
        let lines = start / ALIGNMENT * ALIGNMENT..(start + length).next_multiple_of(ALIGNMENT);
        let failed =
            |error| Error::Device { device: self.device.clone(), reason: format!("cache sync: {error}") };
        // Also before a write, or stale bytes in a line that it only partly covers would be written out with it.
        self.pool.upkeep.sync_for_cpu(lines.clone()).map_err(failed)?;
        access(self.pool.map.as_mut_ptr().wrapping_add(start));
        if writes { self.pool.upkeep.sync_for_device(lines).map_err(failed) } else { Ok(()) }
    }
}

impl Memory for Block {
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: `access` checks the range, and the engine lets nothing else use it meanwhile.
        self.access(offset, bytes.len(), true, |to| unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) })
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: `access` checks the range, and the engine lets nothing write it meanwhile.
        self.access(offset, bytes.len(), false, |from| unsafe {
            from.copy_to(bytes.as_mut_ptr(), bytes.len())
        })
    }

    fn clear(&self) -> Result<(), Error> {
        // SAFETY: as for `write`.
        self.access(0, self.range.len(), true, |to| unsafe { to.write_bytes(0, self.range.len()) })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.pool.upkeep.release(&self.pool.map, self.range.clone());
        let mut free = self.pool.free.lock().unwrap();
        let end = free.remove(&self.range.end).unwrap_or(self.range.end);
        let before = free.range(..self.range.start).next_back().filter(|&(_, &end)| end == self.range.start);
        let start = before.map_or(self.range.start, |(&start, _)| start);
        free.insert(start, end);
    }
}
