//! A physical device, before it is opened: its limits, memory and queue families.

use super::instance::{Instance, offers};
use ash::vk;
use std::ffi::{CStr, FromBytesUntilNulError};
use std::sync::Arc;

pub(super) struct Adapter {
    pub instance: Arc<Instance>,
    pub raw: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub families: Vec<vk::QueueFamilyProperties>,
    extensions: Vec<vk::ExtensionProperties>,
}

/// The properties that need Vulkan 1.2.
pub(super) struct Details {
    pub vulkan12: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub uuid: [u8; 16],
    pub largest_buffer: u64,
    pub resident_invocations: u32,
    pub subgroup_size: u32,
}

impl Adapter {
    /// All of them, the best kind first.
    pub fn all(instance: Arc<Instance>) -> Result<Vec<Self>, String> {
        let api = &instance.raw;
        // SAFETY: a query on a live instance.
        let devices = match unsafe { api.enumerate_physical_devices() } {
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
            outcome => outcome.map_err(|result| format!("vkEnumeratePhysicalDevices gave {result:?}"))?,
        };
        // SAFETY: queries on the instance's own devices.
        let describe = |raw| unsafe {
            Self {
                instance: instance.clone(),
                raw,
                properties: api.get_physical_device_properties(raw),
                memory: api.get_physical_device_memory_properties(raw),
                families: api.get_physical_device_queue_family_properties(raw),
                extensions: api.enumerate_device_extension_properties(raw).unwrap_or_default(),
            }
        };
        let mut adapters: Vec<_> = devices.into_iter().map(describe).collect();
        adapters.sort_by_key(|adapter| (adapter.is_software(), !adapter.is_discrete()));
        Ok(adapters)
    }

    pub fn is_software(&self) -> bool {
        self.properties.device_type == vk::PhysicalDeviceType::CPU
    }

    pub fn is_discrete(&self) -> bool {
        self.properties.device_type == vk::PhysicalDeviceType::DISCRETE_GPU
    }

    pub fn offers(&self, extension: &CStr) -> bool {
        offers(&self.extensions, extension)
    }

    pub fn model(&self) -> String {
        text(self.properties.device_name_as_c_str())
    }

    pub fn details(&self) -> Result<Details, String> {
        let version = self.properties.api_version;
        if version < vk::API_VERSION_1_2 {
            let minor = vk::api_version_minor(version);
            return Err(format!("{} has Vulkan 1.{minor}, and 1.2 is needed", self.model()));
        }
        let mut vulkan11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut vulkan12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut vulkan13 = vk::PhysicalDeviceVulkan13Properties::default().max_buffer_size(u64::MAX);
        let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
        let mut amd = vk::PhysicalDeviceShaderCorePropertiesAMD::default();
        let mut all =
            vk::PhysicalDeviceProperties2::default().push_next(&mut vulkan11).push_next(&mut vulkan12);
        if version >= vk::API_VERSION_1_3 {
            all = all.push_next(&mut vulkan13);
        }
        if self.offers(ash::nv::shader_sm_builtins::NAME) {
            all = all.push_next(&mut nvidia);
        }
        if self.offers(ash::amd::shader_core_properties::NAME) {
            all = all.push_next(&mut amd);
        }
        // SAFETY: the chain holds only structures that the device knows.
        unsafe { self.instance.raw.get_physical_device_properties2(self.raw, &mut all) };

        let amd_units =
            amd.shader_engine_count * amd.shader_arrays_per_engine_count * amd.compute_units_per_shader_array;
        let resident_invocations = if nvidia.shader_sm_count > 0 {
            nvidia.shader_sm_count * nvidia.shader_warps_per_sm * vulkan11.subgroup_size
        } else if amd_units > 0 {
            amd_units * 2048
        } else if self.is_software() {
            std::thread::available_parallelism().map_or(1, usize::from).max(4) as u32 * 256
        } else {
            // Vulkan has no portable count of cores. Too many groups cost far less than too few.
            if self.is_discrete() { 512 * 256 } else { 128 * 256 }
        };
        // A GPU's driver may grant more than the size that it promises, so there the allocation itself decides.
        let promised = if self.is_software() { vulkan11.max_memory_allocation_size } else { u64::MAX };
        Ok(Details {
            vulkan12,
            uuid: vulkan11.device_uuid,
            largest_buffer: vulkan13.max_buffer_size.min(promised),
            resident_invocations,
            subgroup_size: vulkan11.subgroup_size,
        })
    }
}

pub(super) fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The queue family for dispatches, and one that does nothing but transfers if there is one.
pub(super) fn choose_families(families: &[vk::QueueFamilyProperties]) -> Option<(u32, Option<u32>)> {
    let first = |suits: fn(vk::QueueFlags) -> bool| {
        families.iter().zip(0..).find(|(family, _)| suits(family.queue_flags)).map(|(_, index)| index)
    };
    let transfer = first(|flags| {
        flags & !(vk::QueueFlags::SPARSE_BINDING | vk::QueueFlags::PROTECTED) == vk::QueueFlags::TRANSFER
    });
    // A family without graphics starts a batch sooner, and does not hold up a desktop's drawing.
    let compute =
        first(|flags| flags.contains(vk::QueueFlags::COMPUTE) && !flags.contains(vk::QueueFlags::GRAPHICS))
            .or_else(|| first(|flags| flags.contains(vk::QueueFlags::COMPUTE)))?;
    Some((compute, transfer))
}

#[cfg(test)]
mod tests {
    use super::*;
    use vk::QueueFlags as Flags;

    #[test]
    fn dispatches_and_transfers_go_to_the_narrowest_families() {
        let choose = |flags: &[Flags]| {
            let family = |&queue_flags| vk::QueueFamilyProperties {
                queue_flags,
                queue_count: 1,
                ..Default::default()
            };
            choose_families(&flags.iter().map(family).collect::<Vec<_>>())
        };
        let general = Flags::GRAPHICS | Flags::COMPUTE | Flags::TRANSFER;
        let video = Flags::TRANSFER | Flags::VIDEO_DECODE_KHR;
        assert_eq!(choose(&[general]), Some((0, None)));
        assert_eq!(choose(&[video, Flags::COMPUTE]), Some((1, None)));
        assert_eq!(choose(&[general, video, Flags::TRANSFER | Flags::SPARSE_BINDING]), Some((0, Some(2))));
        assert_eq!(choose(&[general, Flags::TRANSFER, Flags::COMPUTE | Flags::TRANSFER]), Some((2, Some(1))));
        assert_eq!(choose(&[Flags::TRANSFER]), None);
    }
}
