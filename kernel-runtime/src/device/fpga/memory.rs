//! Buffers: blocks of one physically contiguous pool that the processor and the fabric share, so nothing is copied
//! to run a kernel.

use crate::Error;
use crate::device::backend::Memory;
use crate::device::gaps::Gaps;
use memmap2::MmapRaw;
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
    /// By their offsets in the pool.
    free: Mutex<Gaps>,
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
        let (mut free, whole) = (Gaps::default(), 0..(map.len() / ALIGNMENT * ALIGNMENT) as u64);
        free.give(whole.clone(), whole);
        Arc::new(Self { map, address, free: Mutex::new(free), upkeep: Box::new(upkeep) })
    }

    pub fn bytes(&self) -> usize {
        self.map.len()
    }

    /// Takes the smallest free range that is large enough.
    pub fn allocate(self: &Arc<Self>, bytes: usize, device: &str) -> Result<Block, Error> {
        let size = bytes.max(1).checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
        let mut free = self.free.lock().unwrap();
        let Some((_, start)) = free.fitting(size as u64).next() else {
            let largest = free.fitting(0).next_back().map_or(0, |(size, _)| size);
            let total = self.bytes();
            let reason = format!("the largest free block of its {total} bytes (`memory_mib`) has {largest}");
            return Err(Error::OutOfMemory { device: device.into(), bytes: bytes as u64, reason });
        };
        free.take(start, size as u64);
        let start = start as usize;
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
        let range = self.range.start as u64..self.range.end as u64;
        self.pool.free.lock().unwrap().give(range, 0..self.pool.bytes() as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Coherent;

    impl Upkeep for Coherent {
        fn sync_for_cpu(&self, _: Range<usize>) -> io::Result<()> {
            Ok(())
        }

        fn sync_for_device(&self, _: Range<usize>) -> io::Result<()> {
            Ok(())
        }
    }

    /// At this size, an allocator that walked the gaps would take a minute.
    #[test]
    fn blocks_pass_over_small_gaps_fill_them_and_join_up_again() {
        const COUNT: usize = 50_000;
        let (bytes, lines) = (2 * COUNT * ALIGNMENT, |count: usize| count * ALIGNMENT);
        let pool = Pool::new(memmap2::MmapMut::map_anon(bytes).unwrap().into(), 0, Coherent);
        let allocate =
            |count, size| (0..count).map(|_| pool.allocate(size, "fpga").unwrap()).collect::<Vec<_>>();
        let starts =
            |blocks: &[Block]| blocks.iter().map(|block| block.address() as usize).collect::<Vec<_>>();
        let refusal = |size| pool.allocate(size, "fpga").err().unwrap().to_string();

        let kept: Vec<_> = allocate(COUNT, 1).into_iter().skip(1).step_by(2).collect();
        let large = allocate(COUNT / 2, lines(2));
        assert!(starts(&large).into_iter().eq((lines(COUNT)..bytes).step_by(lines(2))));
        assert!(refusal(lines(2)).contains("has 64"));
        let small = allocate(COUNT / 2, lines(1));
        assert!(starts(&small).into_iter().eq((0..lines(COUNT)).step_by(lines(2))));
        assert!(refusal(0).contains("has 0"));
        drop((kept, large, small));
        assert_eq!(starts(&allocate(1, bytes)), [0]);
    }
}
