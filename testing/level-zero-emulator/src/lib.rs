//! A Level Zero driver for tests. Intel's loader takes it through `ZE_ENABLE_ALT_DRIVERS`, and it runs modules on an
//! OpenCL runtime for CPUs.
//!
//! Run in order on coherent memory, almost any program would work, so it checks what a GPU would punish. It refuses
//! commands that lack a barrier, launches without indirect access and copies outside an allocation. It ends the
//! process when the host touches device memory, or destroys something that is in use or has children.
//! [`device::MODELS`] lists its devices, some of which fail on purpose.
//!
//! The functions here are called only through the loader's tables. Each is as unsafe as its namesake in the
//! specification, and relies on the validation layer for null pointers, structure types and stale handles.
#![cfg(target_os = "linux")]
#![allow(clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn, reason = "see above")]

mod allocations;
#[rustfmt::skip]
#[path = "../../../kernel-runtime/src/device/level_zero/bindings.rs"]
mod bindings;
mod context;
mod device;
mod list;
mod memory;
mod module;
mod opencl;
mod queue;
mod signal;
mod tables;
#[cfg(test)]
mod tests;

use bindings::ze_result_t as Status;

const SUCCESS: Status = Status::ZE_RESULT_SUCCESS;

/// Says why a call is refused.
fn refuse(status: Status, why: &str) -> Status {
    eprintln!("Level Zero emulator: {why}");
    status
}

/// Ends the process for a mistake in a call whose result nobody reads.
fn fatal(why: &str) -> ! {
    eprintln!("Level Zero emulator: {why}");
    std::process::abort()
}

/// Answers a query for a count, or for that many items.
unsafe fn list<T>(count: &mut u32, items: *mut T, available: usize, fill: impl Fn(usize, &mut T)) -> Status {
    if *count == 0 || items.is_null() {
        *count = available as u32;
    } else {
        *count = (*count).min(available as u32);
        (0..*count as usize).for_each(|index| fill(index, &mut *items.add(index)));
    }
    SUCCESS
}

/// Makes a handle, which is a pointer to a box.
fn create<T>(handle: &mut *mut T, object: T) -> Status {
    *handle = Box::into_raw(Box::new(object));
    SUCCESS
}

unsafe extern "C" fn destroy<T>(handle: *mut T) -> Status {
    drop(Box::from_raw(handle));
    SUCCESS
}
