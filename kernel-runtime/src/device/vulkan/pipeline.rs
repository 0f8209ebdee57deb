//! Compute pipelines, each with a pipeline cache of its own that holds its compiled code.

use super::device::Device;
use crate::Error;
use crate::device::gpu::driver::{Pipelines, Source};
use ash::vk::{self, Handle};
use kernel_abi::gpu::setting::{MATRIX_SHAPE, SECOND_TRY};
use std::ffi::CString;
use std::sync::Arc;

/// Its handles are null until they have been made.
pub(super) struct Pipeline {
    device: Arc<Device>,
    cache: vk::PipelineCache,
    raw: vk::Pipeline,
}

impl Pipeline {
    pub fn new(device: &Arc<Device>, source: &Source<'_>, saved: Option<&[u8]>) -> Result<Self, Error> {
        match Self::compile(device, source, saved, false) {
            Ok(pipeline) if !device.refuses_first_try => Ok(pipeline),
            Ok(_) | Err(Error::Device { .. }) => Self::compile(device, source, saved, true),
            Err(error) => Err(error),
        }
    }

    fn compile(
        device: &Arc<Device>,
        source: &Source<'_>,
        saved: Option<&[u8]>,
        is_second_try: bool,
    ) -> Result<Self, Error> {
        let [entry] = source.entries else { unreachable!("Vulkan compiles one entry point at a time") };
        let name = CString::new(entry.name.as_str()).expect("entry points are named by identifiers");
        let mut constants = [source.constants, &[(SECOND_TRY, is_second_try.into())]].concat();
        let mut flags = vk::PipelineShaderStageCreateFlags::empty();
        if let Some(&(_, shape)) = device.matrix_shapes.iter().find(|(extra, _)| entry.extra == Some(*extra))
        {
            constants.extend(MATRIX_SHAPE.into_iter().zip(shape));
            flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        let values: Vec<u32> = constants.iter().map(|&(_, value)| value).collect();
        let place = |(&(constant_id, _), index): (&(u32, u32), u32)| vk::SpecializationMapEntry {
            constant_id,
            offset: 4 * index,
            size: 4,
        };
        let places: Vec<_> = constants.iter().zip(0..).map(place).collect();
        let constants =
            vk::SpecializationInfo::default().map_entries(&places).data(bytemuck::cast_slice(&values));
        let code: Vec<u32> = source.module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();

        let api = &device.raw;
        let mut pipeline =
            Self { device: device.clone(), cache: vk::PipelineCache::null(), raw: vk::Pipeline::null() };
        // SAFETY: saved code came from this driver and passed its hash. The module is the compiler's own, and
        // its needs were checked against the device.
        unsafe {
            let info = vk::PipelineCacheCreateInfo::default().initial_data(saved.unwrap_or_default());
            pipeline.cache =
                api.create_pipeline_cache(&info, None).map_err(device.failed("vkCreatePipelineCache"))?;
            let info = vk::ShaderModuleCreateInfo::default().code(&code);
            let module =
                api.create_shader_module(&info, None).map_err(device.failed("vkCreateShaderModule"))?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .flags(flags)
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(&name)
                .specialization_info(&constants);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(device.layout);
            let made = api.create_compute_pipelines(pipeline.cache, &[info], None);
            api.destroy_shader_module(module, None);
            pipeline.raw =
                made.map_err(|(_, result)| match device.failed("vkCreateComputePipelines")(result) {
                    // No eviction helps a compiler that has used up the host's memory.
                    Error::OutOfMemory { device, reason, .. }
                        if result == vk::Result::ERROR_OUT_OF_HOST_MEMORY =>
                    {
                        Error::Device { device, reason }
                    }
                    other => other,
                })?[0];
        }
        Ok(pipeline)
    }
}

impl Pipelines for Pipeline {
    fn handle(&self, _index: usize) -> u64 {
        self.raw.as_raw()
    }

    fn save(&self) -> Option<Vec<u8>> {
        // SAFETY: the cache is alive.
        unsafe { self.device.raw.get_pipeline_cache_data(self.cache) }.ok()
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: no unfinished batch names a pipeline that is dropped, and null handles are ignored.
        unsafe {
            self.device.raw.destroy_pipeline(self.raw, None);
            self.device.raw.destroy_pipeline_cache(self.cache, None);
        }
    }
}
