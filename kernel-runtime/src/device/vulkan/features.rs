//! Which features a device is opened with, and what modules may therefore not ask for.

use super::adapter::{Adapter, Details};
use crate::device::gpu::requirements::Need;
use crate::device::gpu::switches::Switches;
use ash::vk;

/// The features that kernels can use. Others stay off, as some slow every access down.
#[derive(Default)]
pub(super) struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub vulkan11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub vulkan12: vk::PhysicalDeviceVulkan12Features<'static>,
    /// Goes with its extension, if the device has that.
    pub float_atomics: Option<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>>,
}

impl Features {
    pub fn choose(adapter: &Adapter, switches: &Switches) -> Result<Self, String> {
        let mut offered = Self::default();
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut offered.vulkan11)
            .push_next(&mut offered.vulkan12);
        if adapter.offers(ash::ext::shader_atomic_float::NAME) {
            all = all.push_next(offered.float_atomics.insert(Default::default()));
        }
        // SAFETY: the device has Vulkan 1.2, and the extension if its structure is in the chain.
        unsafe { adapter.instance.raw.get_physical_device_features2(adapter.raw, &mut all) };
        let (core, vulkan11, vulkan12) = (all.features, offered.vulkan11, offered.vulkan12);

        for (present, name) in [
            (vulkan12.buffer_device_address, "bufferDeviceAddress"),
            (core.shader_int64, "shaderInt64"),
            (vulkan12.host_query_reset, "hostQueryReset"),
        ] {
            if present == vk::FALSE {
                return Err(format!("{} lacks the Vulkan feature {name}", adapter.model()));
            }
        }
        Ok(Self {
            core: vk::PhysicalDeviceFeatures {
                shader_float64: core.shader_float64 & u32::from(switches.float64),
                shader_int16: core.shader_int16,
                shader_int64: vk::TRUE,
                ..Default::default()
            },
            vulkan11: vk::PhysicalDeviceVulkan11Features {
                storage_buffer16_bit_access: vulkan11.storage_buffer16_bit_access,
                ..Default::default()
            },
            vulkan12: vk::PhysicalDeviceVulkan12Features {
                buffer_device_address: vk::TRUE,
                host_query_reset: vk::TRUE,
                scalar_block_layout: vulkan12.scalar_block_layout,
                shader_buffer_int64_atomics: vulkan12.shader_buffer_int64_atomics,
                shader_int8: vulkan12.shader_int8,
                shader_shared_int64_atomics: vulkan12.shader_shared_int64_atomics,
                shader_subgroup_extended_types: vulkan12.shader_subgroup_extended_types,
                storage_buffer8_bit_access: vulkan12.storage_buffer8_bit_access,
                ..Default::default()
            },
            float_atomics: offered.float_atomics.map(|atomics| {
                vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT { p_next: std::ptr::null_mut(), ..atomics }
            }),
        })
    }

    /// As in [`crate::device::gpu::driver::Facts::missing`].
    #[rustfmt::skip]
    pub fn missing(&self, details: &Details) -> Vec<(Need, &'static str)> {
        use Need::Capability;
        use vk::SubgroupFeatureFlags as Subgroup;
        let (core, vulkan11, vulkan12, floats) = (&self.core, &self.vulkan11, &self.vulkan12, &details.vulkan12);
        let atomics = self.float_atomics.unwrap_or_default();
        let subgroup = |operations| u32::from(details.vulkan11.subgroup_supported_operations.contains(operations));
        let preserve_denormals = |bits| Need::FloatMode { mode: 4459, bits };
        let preserve_specials = |bits| Need::FloatMode { mode: 4461, bits };
        let round_to_even = |bits| Need::FloatMode { mode: 4462, bits };
        let all = [
            (core.shader_float64, Need::FLOAT64, "f64 (shaderFloat64)"),
            (core.shader_int16, Capability(22), "16-bit integers (shaderInt16)"),
            (vulkan12.shader_int8, Capability(39), "8-bit integers (shaderInt8)"),
            (vulkan11.storage_buffer16_bit_access, Capability(4433), "16-bit elements (storageBuffer16BitAccess)"),
            (vulkan12.storage_buffer8_bit_access, Capability(4448), "8-bit elements (storageBuffer8BitAccess)"),
            (vulkan12.shader_buffer_int64_atomics, Need::INT64_ATOMICS, "64-bit atomics (shaderBufferInt64Atomics)"),
            (atomics.shader_buffer_float32_atomic_add, Capability(6033), "f32 atomics (shaderBufferFloat32AtomicAdd)"),
            (atomics.shader_buffer_float64_atomic_add, Capability(6034), "f64 atomics (shaderBufferFloat64AtomicAdd)"),
            (subgroup(Subgroup::VOTE), Capability(62), "subgroup votes"),
            (subgroup(Subgroup::ARITHMETIC), Capability(63), "subgroup arithmetic"),
            (subgroup(Subgroup::BALLOT), Capability(64), "subgroup ballots"),
            (subgroup(Subgroup::SHUFFLE), Capability(65), "subgroup shuffles"),
            (floats.shader_denorm_preserve_float32, preserve_denormals(32), "f32 denormals (shaderDenormPreserveFloat32)"),
            (floats.shader_denorm_preserve_float64, preserve_denormals(64), "f64 denormals (shaderDenormPreserveFloat64)"),
            (floats.shader_signed_zero_inf_nan_preserve_float32, preserve_specials(32), "IEEE f32 (shaderSignedZeroInfNanPreserveFloat32)"),
            (floats.shader_signed_zero_inf_nan_preserve_float64, preserve_specials(64), "IEEE f64 (shaderSignedZeroInfNanPreserveFloat64)"),
            (floats.shader_rounding_mode_rte_float32, round_to_even(32), "exact f32 rounding (shaderRoundingModeRTEFloat32)"),
            (floats.shader_rounding_mode_rte_float64, round_to_even(64), "exact f64 rounding (shaderRoundingModeRTEFloat64)"),
        ];
        all.into_iter().filter(|&(present, ..)| present == vk::FALSE).map(|(_, need, words)| (need, words)).collect()
    }
}
