//! An open Vulkan device, which every other handle keeps alive.

use super::adapter::{Adapter, choose_families, text};
use super::features::Features;
use super::matrices::{BFLOAT16, Shape};
use super::memory_types::MemoryTypes;
use crate::Error;
use crate::device::gpu::block::Location;
use crate::device::gpu::driver::{Facts, Purpose};
use crate::device::gpu::switches::Switches;
use ash::vk;
use kernel_abi::gpu::DIRECT_INPUT_BYTES;
use std::sync::Mutex;

pub(super) struct Device {
    pub raw: ash::Device,
    pub adapter: Adapter,
    pub facts: Facts,
    pub memory_types: MemoryTypes,
    /// Of every pipeline: push constants and nothing else.
    pub layout: vk::PipelineLayout,
    /// The compute family, and the transfer family if one is used.
    pub families: Vec<u32>,
    /// Up to two compute queues, then up to two transfer queues.
    engines: Vec<Engine>,
    pub timestamps: bool,
    pub matrix_shapes: Vec<Shape>,
    /// See [`Switches::refuse`].
    pub refuses_first_try: bool,
}

/// A `VkQueue`.
pub(super) struct Engine {
    pub family: u32,
    pub queue: Mutex<vk::Queue>,
}

impl Device {
    pub fn new(adapter: Adapter, index: usize, switches: &Switches) -> Result<Self, String> {
        let details = adapter.details()?;
        let mut features = Features::choose(&adapter, &details, switches)?;
        let (compute, transfer) =
            choose_families(&adapter.families).ok_or("it has no queue for compute work")?;
        let transfer = transfer.filter(|_| !switches.one_queue);
        let memory_types = MemoryTypes::new(adapter.memory, adapter.is_discrete(), switches);

        let (properties, limits) = (&adapter.properties, &adapter.properties.limits);
        let versions = [properties.vendor_id, properties.device_id, properties.driver_version];
        let driver = [details.vulkan12.driver_name_as_c_str(), details.vulkan12.driver_info_as_c_str()]
            .map(text)
            .join(" ");
        let facts = Facts {
            kind: super::KIND,
            index,
            hardware_id: [properties.vendor_id, properties.device_id],
            model: adapter.model(),
            cache_identity: kernel_abi::encode(&(
                versions,
                properties.pipeline_cache_uuid,
                &driver,
                usize::BITS,
            )),
            driver,
            software: adapter.is_software(),
            memory_bytes: memory_types.device_bytes(),
            largest_buffer: details.largest_buffer.min(memory_types.device_bytes()),
            resident_invocations: details.resident_invocations,
            largest_group: limits
                .max_compute_work_group_invocations
                .min(limits.max_compute_work_group_size[0]),
            workgroup_bytes: limits.max_compute_shared_memory_size,
            missing: features.missing,
            extras: features.extras,
            settings: features.settings,
            has_flag_memory: memory_types.choose(Location::Flag, u32::MAX).is_some(),
            has_transfer_queue: transfer.is_some(),
            has_urgent_queue: true,
            compiles_whole_modules: false,
            promises_exact_division: false,
            frees_beside_dispatches: true,
            shows_stores_early: switches.fold_early,
        };

        let most = if switches.one_queue { 1 } else { 2 };
        let counted = |family| (family, adapter.families[family as usize].queue_count.min(most));
        let counts: Vec<(u32, u32)> = [compute].into_iter().chain(transfer).map(counted).collect();
        let queue_info = |&(family, count): &(u32, u32)| {
            vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(
                if family == compute && count == 2 { &[0.5, 1.0] } else { &[1.0; 2][..count as usize] },
            )
        };
        let queues: Vec<_> = counts.iter().map(queue_info).collect();
        // A device that has the portability subset must be told that its user knows.
        let portability = ash::khr::portability_subset::NAME;
        let has_float_controls = features.float_controls.shader_float_controls2 == vk::TRUE;
        let has_float_atomics = features.float_atomics.shader_buffer_float32_atomic_add == vk::TRUE;
        let (has_matrices, has_bfloat16) =
            (!features.matrix_shapes.is_empty(), features.bfloat16.has_type == vk::TRUE);
        let extensions = [
            (ash::khr::cooperative_matrix::NAME, has_matrices),
            (BFLOAT16, has_bfloat16),
            (ash::ext::shader_atomic_float::NAME, has_float_atomics),
            (portability, adapter.offers(portability)),
            (ash::khr::shader_float_controls2::NAME, has_float_controls),
        ];
        let extensions: Vec<_> =
            extensions.iter().filter(|(_, is_wanted)| *is_wanted).map(|(name, _)| name.as_ptr()).collect();
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features.core)
            .push_next(&mut features.vulkan11)
            .push_next(&mut features.vulkan12);
        if has_float_controls {
            info = info.push_next(&mut features.float_controls);
        }
        if has_float_atomics {
            info = info.push_next(&mut features.float_atomics);
        }
        if has_matrices {
            info = info.push_next(&mut features.vulkan13).push_next(&mut features.matrices);
        }
        if has_bfloat16 {
            info = info.push_next(&mut features.bfloat16);
        }
        // SAFETY: only offered queues, extensions and features are asked for.
        let raw = unsafe { adapter.instance.raw.create_device(adapter.raw, &info, None) }
            .map_err(|result| format!("vkCreateDevice gave {result:?}"))?;

        let places = counts.iter().flat_map(|&(family, count)| (0..count).map(move |index| (family, index)));
        let engine = |(family, index)| Engine {
            family,
            // SAFETY: the device was made with these queues.
            queue: Mutex::new(unsafe { raw.get_device_queue(family, index) }),
        };
        let mut device = Self {
            engines: places.map(engine).collect(),
            families: counts.iter().map(|&(family, _)| family).collect(),
            timestamps: switches.timestamps && adapter.families[compute as usize].timestamp_valid_bits > 0,
            matrix_shapes: features.matrix_shapes,
            refuses_first_try: switches.refuse,
            layout: vk::PipelineLayout::null(),
            raw,
            adapter,
            facts,
            memory_types,
        };
        let inputs = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size: DIRECT_INPUT_BYTES,
        }];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&inputs);
        // SAFETY: every device has 128 bytes of push constants.
        device.layout = unsafe { device.raw.create_pipeline_layout(&info, None) }
            .map_err(|result| format!("vkCreatePipelineLayout gave {result:?}"))?;
        Ok(device)
    }

    /// The purpose's own queue, or else the first of its family, or else the first of all.
    pub fn engine(&self, purpose: Purpose) -> &Engine {
        let (family, index) = match purpose {
            Purpose::Compute => (0, 0),
            Purpose::Urgent => (0, 1),
            Purpose::Transfer => (1, 0),
            Purpose::Stop => (1, 1),
        };
        let of_family =
            self.engines.iter().filter(|engine| self.families.get(family) == Some(&engine.family));
        of_family.take(index + 1).last().unwrap_or(&self.engines[0])
    }

    /// Turns the failure of the named call into an error.
    pub fn failed<'a>(&'a self, call: &'a str) -> impl Fn(vk::Result) -> Error + 'a {
        move |result| {
            let (device, reason) = (self.facts.name(), format!("{call} gave {result:?}"));
            match result {
                vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost { device, reason },
                // A submit that gives either has had no effect.
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                    Error::OutOfMemory { device, bytes: 0, reason }
                }
                _ => Error::Device { device, reason },
            }
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: every queue, block and pipeline holds the device, so none is left.
        unsafe {
            self.raw.destroy_pipeline_layout(self.layout, None);
            self.raw.destroy_device(None);
        }
    }
}
