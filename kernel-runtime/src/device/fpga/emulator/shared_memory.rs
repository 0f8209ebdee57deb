//! The memory that the emulator shares with its regions' processes: one nameless file that holds the buffers' pool
//! and then each context RAM.

use crate::device::fpga::memory::{Pool, Upkeep};
use kernel_abi::fpga::Shell;
use kernel_abi::fpga::registers::MAX_CONTEXT_BYTES;
use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::FromRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// Where the fabric sees the pool. It is above 4 GiB, so that both words of an address matter.
const POOL_ADDRESS: u64 = 0x1_1000_0000;
/// A multiple of every page size.
const LARGE_PAGE: usize = 0x1_0000;

pub(in crate::device::fpga) struct SharedMemory {
    pub file: File,
    pool_bytes: u64,
    ram_bytes: u32,
    /// One for each region.
    rams: Vec<MmapRaw>,
}

/// Both sides share the processor's caches.
struct Coherent;

impl SharedMemory {
    pub fn new(shell: &Shell, pool_mib: u32) -> io::Result<(Self, Arc<Pool>)> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"fpga-emu".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        let pool_bytes = u64::from(pool_mib) << 20;
        let mut memory = Self { file, pool_bytes, ram_bytes: shell.context_bytes, rams: Vec::new() };
        memory.file.set_len(memory.ram_offset(shell.regions as usize))?;
        for region in 0..shell.regions as usize {
            let (offset, length) = (memory.ram_offset(region), shell.context_bytes as usize);
            memory.rams.push(MmapOptions::new().offset(offset).len(length).map_raw(&memory.file)?);
        }
        let map = MmapOptions::new().len(pool_bytes as usize).map_raw(&memory.file)?;
        Ok((memory, Pool::new(map, POOL_ADDRESS, Coherent)))
    }

    fn ram_offset(&self, region: usize) -> u64 {
        self.pool_bytes + region as u64 * u64::from(MAX_CONTEXT_BYTES)
    }

    /// What a region's process is told: the pool's address and size, and the offset of its context RAM.
    pub fn describe(&self, region: usize) -> [u64; 3] {
        [POOL_ADDRESS, self.pool_bytes, self.ram_offset(region)]
    }

    pub fn ram_word(&self, region: usize, offset: u32) -> Option<&AtomicU32> {
        let ram = self.rams.get(region).filter(|_| offset < self.ram_bytes && offset.is_multiple_of(4))?;
        // SAFETY: the word is aligned and in the mapping, and this process only accesses it atomically.
        Some(unsafe { AtomicU32::from_ptr(ram.as_mut_ptr().add(offset as usize).cast()) })
    }

    /// A full load loses what the context RAMs held.
    pub fn clear_rams(&self) {
        for region in 0..self.rams.len() {
            let words = (0..self.ram_bytes).step_by(4).filter_map(|offset| self.ram_word(region, offset));
            words.for_each(|word| word.store(0, Ordering::Relaxed));
        }
    }
}

impl Upkeep for Coherent {
    fn sync_for_cpu(&self, _range: Range<usize>) -> io::Result<()> {
        Ok(())
    }

    fn sync_for_device(&self, _range: Range<usize>) -> io::Result<()> {
        Ok(())
    }

    /// Gives the block's whole pages back to the system. If that fails they merely stay.
    fn release(&self, map: &MmapRaw, range: Range<usize>) {
        let (start, end) = (range.start.next_multiple_of(LARGE_PAGE), range.end / LARGE_PAGE * LARGE_PAGE);
        if start < end {
            // SAFETY: the pages lie within a block that is being freed, so nothing reads them.
            drop(unsafe { map.unchecked_advise_range(UncheckedAdvice::Remove, start, end - start) });
        }
    }
}
