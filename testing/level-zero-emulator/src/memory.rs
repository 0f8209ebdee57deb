//! Allocations. Device memory can be reached only while a command runs, so a host access ends in SIGSEGV.

use crate::bindings::*;
use crate::context::Context;
use crate::device::{LARGEST_PLAIN_ALLOCATION, Model};
use crate::{SUCCESS, Status, fatal, refuse};
use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_NORESERVE, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

/// A new allocation starts with these bytes, not with zeros that a program might come to rely on.
const LITTER: (u8, usize) = (0xa5, 64 << 10);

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

unsafe fn allocate(
    context: &Context,
    bytes: usize,
    device: Option<&Model>,
    pointer: &mut *mut c_void,
) -> Status {
    if context.is_lost() {
        return context.status();
    }
    let mut allocations = context.allocations.lock().unwrap();
    let on_device = allocations.by_address.values().filter(|allocation| allocation.on_device);
    let used: usize = on_device.map(|allocation| allocation.bytes).sum();
    if device.is_some_and(|model| used + bytes > model.memory_bytes) {
        return Status::ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    let start = libc::mmap(std::ptr::null_mut(), bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if start == MAP_FAILED {
        return Status::ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    start.cast::<u8>().write_bytes(LITTER.0, LITTER.1.min(bytes));
    allocations
        .by_address
        .insert(start as usize, Allocation { bytes, on_device: device.is_some(), users: Arc::default() });
    allocations.protect(start as usize);
    *pointer = start;
    SUCCESS
}

pub unsafe extern "C" fn allocate_device(
    context: &Context,
    description: &ze_device_mem_alloc_desc_t,
    bytes: usize,
    _alignment: usize,
    model: &'static Model,
    pointer: &mut *mut c_void,
) -> Status {
    context.use_with(model);
    let extension = description.pNext.cast::<ze_structure_type_t>().as_ref();
    if bytes > LARGEST_PLAIN_ALLOCATION
        && extension != Some(&ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC)
    {
        return refuse(
            Status::ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
            "a large allocation did not ask for relaxed limits",
        );
    }
    allocate(context, bytes, Some(model), pointer)
}

pub unsafe extern "C" fn allocate_host(
    context: &Context,
    _: &ze_host_mem_alloc_desc_t,
    bytes: usize,
    _alignment: usize,
    pointer: &mut *mut c_void,
) -> Status {
    allocate(context, bytes, None, pointer)
}

pub unsafe extern "C" fn free(context: &Context, start: *mut c_void) -> Status {
    let Some(allocation) = context.allocations.lock().unwrap().by_address.remove(&(start as usize)) else {
        fatal("memory was freed that this context does not hold")
    };
    if Arc::strong_count(&allocation.users) > 1 && !context.is_lost() {
        fatal("memory was freed while a command list that names it was unfinished");
    }
    libc::munmap(start, allocation.bytes);
    SUCCESS
}
