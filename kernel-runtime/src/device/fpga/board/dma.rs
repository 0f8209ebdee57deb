//! Contiguous memory from u-dma-buf. It is mapped with caching, and the fabric's ports bypass the caches.

use super::sysfs;
use crate::device::fpga::memory::{Pool, Upkeep};
use kernel_abi::fpga::registers::MEMORY_NAME;
use memmap2::MmapOptions;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Linux's `DMA_TO_DEVICE`.
const TO_DEVICE: usize = 1;
/// Linux's `DMA_FROM_DEVICE`.
const FROM_DEVICE: usize = 2;

struct Caches {
    attributes: PathBuf,
}

pub(super) fn open(root: &Path) -> io::Result<Arc<Pool>> {
    let attributes = root.join("sys/class/u-dma-buf").join(MEMORY_NAME);
    if !attributes.is_dir() {
        return Err(io::Error::other(format!(
            "no u-dma-buf device is named `{MEMORY_NAME}`; load that module and apply the overlay shell/shell.dts"
        )));
    }
    let address = sysfs::read_number(&attributes.join("phys_addr"))?;
    let size = u32::try_from(sysfs::read_number(&attributes.join("size"))?).map_err(io::Error::other)?;
    let path = root.join("dev").join(MEMORY_NAME);
    let map = sysfs::at(&path, MmapOptions::new().len(size as usize).map_raw(&sysfs::open_device(&path)?))?;
    Ok(Pool::new(map, address, Caches { attributes }))
}

impl Caches {
    /// Uses the form that has the range and direction in one write, so that threads cannot mix theirs up.
    fn sync(&self, attribute: &str, range: Range<usize>, direction: usize) -> io::Result<()> {
        let command = format!("0x{:08X}{:08X}", range.start, range.len() | direction << 2 | 1);
        sysfs::write(&self.attributes.join(attribute), &command)
    }
}

impl Upkeep for Caches {
    fn sync_for_cpu(&self, range: Range<usize>) -> io::Result<()> {
        self.sync("sync_for_cpu", range, FROM_DEVICE)
    }

    fn sync_for_device(&self, range: Range<usize>) -> io::Result<()> {
        self.sync("sync_for_device", range, TO_DEVICE)
    }
}
