//! The tables of functions that the loader asks a driver for. Places are those in `ze_ddi.h`, which only grows.

use crate::{SUCCESS, Status, context, destroy, device, list, memory, module, queue, signal};

macro_rules! tables {
    ($($name:ident { $($place:literal: $function:expr),* })*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(_version: u32, _table: *mut *const ()) -> Status {
            $(_table.add($place).write($function as *const ());)*
            SUCCESS
        }
    )*};
}

tables! {
    zeGetGlobalProcAddrTable { 0: device::init, 1: device::init_drivers }
    zeGetDriverProcAddrTable {
        0: device::drivers, 1: device::api_version, 2: device::driver_properties, 4: device::extensions
    }
    zeGetDeviceProcAddrTable {
        0: device::devices, 2: device::properties, 3: device::compute_properties, 4: device::module_properties,
        5: device::queue_groups, 6: device::memory_properties, 7: device::access_properties
    }
    zeGetContextProcAddrTable { 0: context::new, 1: context::destroy }
    zeGetMemProcAddrTable { 1: memory::allocate_device, 2: memory::allocate_host, 3: memory::free }
    zeGetModuleProcAddrTable { 0: module::new, 1: destroy::<module::Module>, 3: module::native_binary }
    zeGetModuleBuildLogProcAddrTable { 0: destroy::<module::Log>, 1: module::log_text }
    zeGetKernelProcAddrTable {
        0: module::new_kernel, 1: destroy::<module::Kernel>, 3: module::set_group_size, 6: module::set_argument,
        7: module::set_indirect_access
    }
    zeGetCommandQueueProcAddrTable {
        0: queue::new, 1: destroy::<queue::Queue>, 2: queue::execute, 3: queue::synchronize
    }
    zeGetCommandListProcAddrTable {
        0: list::new, 2: destroy::<list::List>, 3: list::close, 4: list::reset, 5: list::timestamp,
        6: list::barrier, 8: list::copy, 9: list::fill, 22: list::launch
    }
    zeGetEventPoolProcAddrTable { 0: signal::new_pool, 1: destroy::<signal::Pool> }
    zeGetEventProcAddrTable {
        0: signal::new_event, 1: destroy::<signal::Signal>, 3: signal::wait, 5: signal::reset
    }
    zeGetFenceProcAddrTable {
        0: queue::new_fence, 1: destroy::<signal::Signal>, 2: signal::wait, 4: signal::reset
    }
}

// A loader refuses a driver that lacks any of these.
tables! {
    zeGetImageProcAddrTable {} zeGetPhysicalMemProcAddrTable {} zeGetSamplerProcAddrTable {}
    zeGetVirtualMemProcAddrTable {} zeGetDeviceExpProcAddrTable {} zeGetEventExpProcAddrTable {}
    zeGetImageExpProcAddrTable {} zeGetKernelExpProcAddrTable {} zeGetFabricEdgeExpProcAddrTable {}
    zeGetFabricVertexExpProcAddrTable {} zesGetDeviceProcAddrTable {} zesGetDiagnosticsProcAddrTable {}
    zesGetDriverProcAddrTable {} zesGetEngineProcAddrTable {} zesGetFabricPortProcAddrTable {}
    zesGetFanProcAddrTable {} zesGetFirmwareProcAddrTable {} zesGetFrequencyProcAddrTable {}
    zesGetLedProcAddrTable {} zesGetMemoryProcAddrTable {} zesGetPerformanceFactorProcAddrTable {}
    zesGetPowerProcAddrTable {} zesGetPsuProcAddrTable {} zesGetRasProcAddrTable {}
    zesGetSchedulerProcAddrTable {} zesGetStandbyProcAddrTable {} zesGetTemperatureProcAddrTable {}
    zetGetCommandListProcAddrTable {} zetGetContextProcAddrTable {} zetGetDebugProcAddrTable {}
    zetGetDeviceProcAddrTable {} zetGetKernelProcAddrTable {} zetGetMetricGroupExpProcAddrTable {}
    zetGetMetricGroupProcAddrTable {} zetGetMetricProcAddrTable {} zetGetMetricQueryPoolProcAddrTable {}
    zetGetMetricQueryProcAddrTable {} zetGetMetricStreamerProcAddrTable {} zetGetModuleProcAddrTable {}
    zetGetTracerExpProcAddrTable {}
}
