//! The driver's devices and their properties.

use crate::bindings::*;
use crate::{SUCCESS, Status, list, opencl, refuse};
use std::ffi::{c_char, c_void};
use std::sync::atomic::AtomicUsize;

/// A device. Its handle is its address.
pub struct Model {
    name: &'static str,
    /// Whether the host may write host memory while a kernel reads it.
    concurrent: bool,
    pub float64: bool,
    /// The device memory that one context really gets, whatever the properties say.
    pub memory_bytes: usize,
    /// With more device memory than this, allocations succeed and launches are refused.
    pub resident_bytes: usize,
    /// The launch that loses a context's device.
    pub fatal_launch: usize,
    /// The contexts that have not been destroyed.
    pub contexts: AtomicUsize,
}

const fn model(name: &'static str) -> Model {
    let contexts = AtomicUsize::new(0);
    Model {
        name,
        concurrent: false,
        float64: true,
        memory_bytes: MEMORY_BYTES,
        resident_bytes: usize::MAX,
        fatal_launch: usize::MAX,
        contexts,
    }
}

/// In the order of `level-zero:INDEX`. The first is as Intel's GPUs are.
pub static MODELS: [Model; 6] = [
    model("Level Zero emulator"),
    Model { concurrent: true, ..model("Level Zero emulator with concurrent access") },
    Model { float64: false, ..model("Level Zero emulator without f64") },
    Model { memory_bytes: 64 << 20, ..model("Level Zero emulator that runs out of memory") },
    Model { fatal_launch: 100, ..model("Level Zero emulator that gets lost") },
    Model { resident_bytes: 16 << 20, ..model("Level Zero emulator that runs out of memory at a launch") },
];

const MEMORY_BYTES: usize = 8 << 30;
/// Above this, an allocation must ask for relaxed limits.
pub const LARGEST_PLAIN_ALLOCATION: usize = 1 << 30;
pub const LARGEST_GROUP: u32 = 1024;
/// Not a tick a nanosecond, so that a wrong unit shows.
pub const TICKS_PER_SECOND: u64 = 12_500_000;
/// So that a timer which wraps shows.
pub const TIMESTAMP_BITS: u32 = 32;
/// The ordinal of the queue group that only copies, and fills only with single bytes.
pub const COPY_GROUP: u32 = 1;

/// The extension for large allocations, and its structure's type: as since version 1.17 if the variable is set.
pub fn relaxed_limits() -> (&'static str, ze_structure_type_t) {
    match std::env::var_os("LEVEL_ZERO_EMULATOR_NEW_NAMES") {
        Some(_) => ("ZE_extension_relaxed_allocation_limits", 0x0001_0016),
        None => (
            "ZE_experimental_relaxed_allocation_limits",
            ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
        ),
    }
}

/// For tests that look for leaks: a context can be destroyed only after all that was made in it.
#[unsafe(no_mangle)]
extern "C" fn level_zero_emulator_open_contexts(index: usize) -> usize {
    MODELS[index].contexts.load(std::sync::atomic::Ordering::SeqCst)
}

fn copy_text(to: &mut [c_char], text: &str) {
    to.iter_mut().zip(text.bytes().chain([0])).for_each(|(to, byte)| *to = byte as c_char);
}

pub extern "C" fn init(_flags: u32) -> Status {
    match opencl::runtime() {
        Ok(_) => SUCCESS,
        Err(why) => refuse(Status::ZE_RESULT_ERROR_UNINITIALIZED, why),
    }
}

pub unsafe extern "C" fn init_drivers(
    count: &mut u32,
    handles: *mut *const c_void,
    _: *const c_void,
) -> Status {
    match init(0) {
        SUCCESS => drivers(count, handles),
        failure => failure,
    }
}

pub unsafe extern "C" fn drivers(count: &mut u32, handles: *mut *const c_void) -> Status {
    static DRIVER: [usize; 8] = [0; 8];
    list(count, handles, 1, |_, handle| *handle = DRIVER.as_ptr().cast())
}

pub extern "C" fn api_version(_: *const c_void, version: &mut u32) -> Status {
    *version = ZE_API_VERSION_1_3;
    SUCCESS
}

pub extern "C" fn driver_properties(_: *const c_void, properties: &mut ze_driver_properties_t) -> Status {
    // Code that one OpenCL runtime compiled is of no use to another.
    properties.uuid.id = opencl::get().identity;
    properties.driverVersion = 1;
    SUCCESS
}

pub unsafe extern "C" fn extensions(
    _: *const c_void,
    count: &mut u32,
    items: *mut ze_driver_extension_properties_t,
) -> Status {
    list(count, items, 1, |_, extension| {
        copy_text(&mut extension.name, relaxed_limits().0);
        extension.version = ZE_API_VERSION_1_0;
    })
}

pub unsafe extern "C" fn devices(_: *const c_void, count: &mut u32, handles: *mut *const Model) -> Status {
    list(count, handles, MODELS.len(), |index, handle| *handle = &MODELS[index])
}

pub extern "C" fn properties(model: &Model, properties: &mut ze_device_properties_t) -> Status {
    let in_ticks = properties.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    *properties = ze_device_properties_t {
        type_: ZE_DEVICE_TYPE_CPU,
        maxMemAllocSize: LARGEST_PLAIN_ALLOCATION as u64,
        numSlices: 1,
        numSubslicesPerSlice: 1,
        numEUsPerSubslice: std::thread::available_parallelism().map_or(1, usize::from).max(4) as u32,
        numThreadsPerEU: 8,
        timerResolution: if in_ticks { TICKS_PER_SECOND } else { 1_000_000_000 / TICKS_PER_SECOND },
        timestampValidBits: TIMESTAMP_BITS,
        ..*properties
    };
    copy_text(&mut properties.name, model.name);
    SUCCESS
}

pub extern "C" fn compute_properties(_: &Model, properties: &mut ze_device_compute_properties_t) -> Status {
    (properties.maxTotalGroupSize, properties.maxGroupSizeX) = (LARGEST_GROUP, LARGEST_GROUP);
    properties.maxGroupCountX = u32::MAX;
    properties.maxSharedLocalMemory = 64 << 10;
    SUCCESS
}

pub extern "C" fn module_properties(model: &Model, properties: &mut ze_device_module_properties_t) -> Status {
    properties.spirvVersionSupported = 0x0001_0002;
    properties.flags =
        ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS | if model.float64 { ZE_DEVICE_MODULE_FLAG_FP64 } else { 0 };
    SUCCESS
}

pub unsafe extern "C" fn queue_groups(
    _: &Model,
    count: &mut u32,
    items: *mut ze_command_queue_group_properties_t,
) -> Status {
    let (compute, copy) =
        (ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE, ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY);
    list(count, items, 2, |index, group| {
        (group.flags, group.maxMemoryFillPatternSize) =
            if index as u32 == COPY_GROUP { (copy, 1) } else { (compute | copy, 16) };
        group.numQueues = 1;
    })
}

pub unsafe extern "C" fn memory_properties(
    _: &Model,
    count: &mut u32,
    items: *mut ze_device_memory_properties_t,
) -> Status {
    list(count, items, 1, |_, memory| memory.totalSize = MEMORY_BYTES as u64)
}

pub extern "C" fn access_properties(
    model: &Model,
    properties: &mut ze_device_memory_access_properties_t,
) -> Status {
    let plain = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    properties.deviceAllocCapabilities = plain;
    properties.hostAllocCapabilities =
        plain | if model.concurrent { ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT } else { 0 };
    SUCCESS
}
