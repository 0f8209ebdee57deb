//! A Level Zero device, before it is opened: its properties and limits.

use super::bindings::*;
use super::loader::{Failure, call, drivers, list};
use crate::device::gpu::driver::Facts;
use kernel_abi::gpu::Need;
use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

/// A structure for a query to fill in.
macro_rules! blank {
    ($structure:ident, $stype:ident) => {
        $structure { stype: $stype, ..Default::default() }
    };
}

/// Major and minor version, as Level Zero packs both its own and SPIR-V's.
const VERSION_1_2: u32 = 0x0001_0002;

/// One extension under two names, whose structures differ only in their type. The second came with version 1.17,
/// after the header that the bindings are made from.
const RELAXED_LIMITS: [(&str, ze_structure_type_t); 2] = [
    ("ZE_experimental_relaxed_allocation_limits", ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC),
    ("ZE_extension_relaxed_allocation_limits", 0x0001_0016),
];

pub(super) struct Adapter {
    pub loader: &'static Loader,
    pub driver: ze_driver_handle_t,
    pub device: ze_device_handle_t,
    /// Its timer resolution is in ticks a second.
    pub properties: ze_device_properties_t,
}

impl Adapter {
    /// The GPUs, and then the devices that stand in for one on the host's processor.
    pub fn all() -> Result<Vec<Self>, String> {
        let drivers = drivers()?;
        let loader = &drivers.loader;
        let mut adapters = Vec::new();
        for &driver in &drivers.handles {
            // SAFETY: queries on a live driver and its devices, into values of the right type and count.
            unsafe {
                let mut version = 0;
                call!(loader, zeDriverGetApiVersion(driver, &mut version))?;
                if version < VERSION_1_2 {
                    continue;
                }
                for device in
                    list(null_mut(), |count, devices| call!(loader, zeDeviceGet(driver, count, devices)))?
                {
                    let mut properties =
                        blank!(ze_device_properties_t, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2);
                    call!(loader, zeDeviceGetProperties(device, &mut properties))?;
                    adapters.push(Self { loader, driver, device, properties });
                }
            }
        }
        adapters
            .retain(|adapter| matches!(adapter.properties.type_, ZE_DEVICE_TYPE_GPU | ZE_DEVICE_TYPE_CPU));
        adapters.sort_by_key(Self::is_software);
        Ok(adapters)
    }

    pub fn is_software(&self) -> bool {
        self.properties.type_ == ZE_DEVICE_TYPE_CPU
    }

    pub fn hardware_id(&self) -> [u32; 2] {
        [self.properties.vendorId, self.properties.deviceId]
    }

    /// The ordinals of the queue group for dispatches, and of one that only copies if there is one.
    pub fn queue_groups(&self) -> Result<(u32, Option<u32>), String> {
        let blank =
            blank!(ze_command_queue_group_properties_t, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
        // SAFETY: a query into values of the right type and count.
        let groups = list(blank, |count, groups| unsafe {
            call!(self.loader, zeDeviceGetCommandQueueGroupProperties(self.device, count, groups))
        })?;
        let (compute, copy) =
            (ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE, ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY);
        let first = |flags| {
            groups.iter().position(|group| group.flags & (compute | copy) == flags).map(|index| index as u32)
        };
        Ok((first(compute | copy).ok_or("it has no queue that both computes and copies")?, first(copy)))
    }

    /// The type of the structure that allows an allocation above the device's plain limit, if the driver has one.
    pub fn relaxed_limits(&self) -> Result<Option<ze_structure_type_t>, Failure> {
        // SAFETY: a query into values of the right type and count.
        let extensions = list(Default::default(), |count, extensions| unsafe {
            call!(self.loader, zeDriverGetExtensionProperties(self.driver, count, extensions))
        })?;
        let is_offered = |name: &str| extensions.iter().any(|extension| text(&extension.name) == name);
        Ok(RELAXED_LIMITS.into_iter().find(|(name, _)| is_offered(name)).map(|(_, stype)| stype))
    }

    pub fn facts(&self, index: usize) -> Result<Facts, String> {
        let Self { loader, device, properties, .. } = self;
        let mut driver = blank!(ze_driver_properties_t, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
        let mut compute = blank!(ze_device_compute_properties_t, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
        let mut module = blank!(ze_device_module_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
        let mut access =
            blank!(ze_device_memory_access_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
        let memory = blank!(ze_device_memory_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        // SAFETY: queries into values of the right type and count.
        let memories = unsafe {
            call!(loader, zeDriverGetProperties(self.driver, &mut driver))?;
            call!(loader, zeDeviceGetComputeProperties(*device, &mut compute))?;
            call!(loader, zeDeviceGetModuleProperties(*device, &mut module))?;
            call!(loader, zeDeviceGetMemoryAccessProperties(*device, &mut access))?;
            list(memory, |count, memories| {
                call!(loader, zeDeviceGetMemoryProperties(*device, count, memories))
            })?
        };
        let model = text(&properties.name);
        if module.spirvVersionSupported < VERSION_1_2 {
            return Err(format!("{model} does not take SPIR-V 1.2"));
        }
        let memory_bytes = memories.first().ok_or("it has no memory")?.totalSize;
        let relaxed = self.relaxed_limits()?.is_some();
        let features = [
            (module.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0, Need::Floats(64), "f64"),
            (module.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS != 0, Need::WideAtomics, "64-bit atomics"),
        ];
        let threads = [
            properties.numSlices,
            properties.numSubslicesPerSlice,
            properties.numEUsPerSubslice,
            properties.numThreadsPerEU,
        ];
        let identity = (
            self.hardware_id(),
            driver.uuid.id,
            driver.driverVersion,
            module.nativeKernelSupported.id,
            &model,
        );
        Ok(Facts {
            kind: super::KIND,
            index,
            hardware_id: self.hardware_id(),
            cache_identity: kernel_abi::encode(&identity),
            model,
            driver: format!("Level Zero driver {:#x}", driver.driverVersion),
            software: self.is_software(),
            memory_bytes,
            largest_buffer: if relaxed { memory_bytes } else { properties.maxMemAllocSize },
            // A hardware thread runs up to 32 invocations.
            resident_invocations: threads.into_iter().fold(32, u32::saturating_mul),
            largest_group: compute.maxTotalGroupSize.min(compute.maxGroupSizeX),
            workgroup_bytes: compute.maxSharedLocalMemory,
            missing: features
                .into_iter()
                .filter(|(present, ..)| !present)
                .map(|(_, need, words)| (need, words.into()))
                .collect(),
            has_flag_memory: access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0,
            // Level Zero leaves a write by one engine undefined while another reads.
            has_transfer_queue: false,
            has_urgent_queue: false,
            compiles_whole_modules: true,
            promises_exact_division: true,
            // Indirect access keeps every allocation in use until a launch has finished.
            frees_beside_dispatches: false,
            shows_stores_early: false,
            extras: Vec::new(),
            settings: Vec::new(),
        })
    }
}

pub(super) fn text(characters: &[c_char]) -> String {
    CStr::from_bytes_until_nul(bytemuck::cast_slice(characters))
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
