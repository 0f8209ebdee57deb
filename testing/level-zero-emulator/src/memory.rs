//! Allocating and freeing.

use crate::bindings::*;
use crate::context::Context;
use crate::device::{LARGEST_PLAIN_ALLOCATION, Model, relaxed_limits};
use crate::{SUCCESS, Status, fatal, refuse};
use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_NORESERVE, MAP_PRIVATE, PROT_READ, PROT_WRITE};
use std::ffi::c_void;

/// A new allocation starts with these bytes, not with zeros that a program might come to rely on.
const LITTER: (u8, usize) = (0xa5, 64 << 10);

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
    if device.is_some_and(|model| allocations.device_bytes() + bytes > model.memory_bytes) {
        return Status::ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    let start = libc::mmap(std::ptr::null_mut(), bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if start == MAP_FAILED {
        return Status::ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    start.cast::<u8>().write_bytes(LITTER.0, LITTER.1.min(bytes));
    allocations.add(start as usize, bytes, device.is_some());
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
    if bytes > LARGEST_PLAIN_ALLOCATION && extension != Some(&relaxed_limits().1) {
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
    let Some((bytes, is_in_use)) = context.allocations.lock().unwrap().remove(start as usize) else {
        fatal("memory was freed that this context does not hold")
    };
    if is_in_use && !context.is_lost() {
        fatal("memory was freed while a command list that names it was unfinished");
    }
    libc::munmap(start, bytes);
    SUCCESS
}
