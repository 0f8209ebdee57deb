//! A context's memory. Device memory can be reached only while a command runs, so a host access ends in SIGSEGV.

use libc::{PROT_NONE, PROT_READ, PROT_WRITE};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub struct Allocations {
    by_address: BTreeMap<usize, Allocation>,
    /// The command lists that are running.
    running: usize,
}

struct Allocation {
    bytes: usize,
    on_device: bool,
    /// Cloned by each unfinished command that names it.
    users: Arc<()>,
}

impl Allocations {
    pub fn is_empty(&self) -> bool {
        self.by_address.is_empty()
    }

    pub fn device_bytes(&self) -> usize {
        let on_device = self.by_address.values().filter(|allocation| allocation.on_device);
        on_device.map(|allocation| allocation.bytes).sum()
    }

    pub fn add(&mut self, start: usize, bytes: usize, on_device: bool) {
        self.by_address.insert(start, Allocation { bytes, on_device, users: Arc::default() });
        self.protect(start);
    }

    /// Gives its size, and whether it is in use.
    pub fn remove(&mut self, start: usize) -> Option<(usize, bool)> {
        let allocation = self.by_address.remove(&start)?;
        Some((allocation.bytes, Arc::strong_count(&allocation.users) > 1))
    }

    /// Marks the allocation that holds all these bytes as in use, until the result is dropped.
    pub fn hold(&self, bytes: &Range<usize>) -> Option<Arc<()>> {
        let (start, allocation) = self.by_address.range(..=bytes.start).next_back()?;
        (bytes.end <= start + allocation.bytes).then(|| allocation.users.clone())
    }

    /// Notes that a command list starts or ends.
    pub fn set_running(&mut self, starts: bool) {
        self.running = if starts { self.running + 1 } else { self.running - 1 };
        if self.running == usize::from(starts) {
            self.by_address.keys().for_each(|&start| self.protect(start));
        }
    }

    fn protect(&self, start: usize) {
        let allocation = &self.by_address[&start];
        if allocation.on_device {
            let access = if self.running > 0 { PROT_READ | PROT_WRITE } else { PROT_NONE };
            assert_eq!(unsafe { libc::mprotect(start as *mut c_void, allocation.bytes, access) }, 0);
        }
    }
}
