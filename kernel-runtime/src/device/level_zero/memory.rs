//! Device and host allocations.

use super::bindings::*;
use super::context::Context;
use super::loader::call;
use crate::Error;
use crate::device::gpu::block::{Allocation, Block, Location, Spot};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

const ALIGNMENT: usize = 256;

struct Memory {
    context: Arc<Context>,
    place: Spot,
}

impl Allocation for Memory {}

pub(super) fn pointer(place: Spot) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(place.address as usize)
}

pub(super) fn allocate(context: &Arc<Context>, bytes: u64, location: Location) -> Result<Block, Error> {
    let (loader, device) = (context.adapter.loader, context.adapter.device);
    let relaxed = context.relaxed_limits.map(|stype| ze_relaxed_allocation_limits_exp_desc_t {
        stype,
        flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
        ..Default::default()
    });
    let mut on_device =
        ze_device_mem_alloc_desc_t { stype: ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, ..Default::default() };
    if let Some(relaxed) = relaxed.as_ref().filter(|_| bytes > context.adapter.properties.maxMemAllocSize) {
        on_device.pNext = std::ptr::from_ref(relaxed).cast();
    }
    let on_host =
        ze_host_mem_alloc_desc_t { stype: ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, ..Default::default() };
    let (size, mut start) = (bytes as usize, null_mut());
    // SAFETY: the descriptions outlive the calls.
    let outcome = unsafe {
        match location {
            Location::Device => {
                call!(loader, zeMemAllocDevice(context.raw, &on_device, size, ALIGNMENT, device, &mut start))
            }
            _ => call!(loader, zeMemAllocHost(context.raw, &on_host, size, ALIGNMENT, &mut start)),
        }
    };
    outcome.map_err(|failure| match context.error(failure) {
        Error::Device { device, reason } | Error::OutOfMemory { device, reason, .. } => {
            Error::OutOfMemory { device, bytes, reason }
        }
        lost => lost,
    })?;
    let address = start.expose_provenance() as u64;
    let place = Spot { block: address, offset: 0, address };
    let mapping = if location == Location::Device { null_mut() } else { start.cast() };
    // SAFETY: a host allocation is ordinary memory until `Memory` frees it.
    Ok(unsafe { Block::new(place, bytes, mapping, Box::new(Memory { context: context.clone(), place })) })
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: no unfinished batch names a block that is dropped.
        unsafe { self.context.adapter.loader.zeMemFree(self.context.raw, pointer(self.place)) };
    }
}
