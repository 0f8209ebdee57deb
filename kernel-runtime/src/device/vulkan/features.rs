//! Which features a device is opened with, and what modules may therefore not ask for.

use super::adapter::{Adapter, Details};
use crate::device::gpu::need::Need;
use crate::device::gpu::switches::Switches;
use ash::vk;

/// The features that kernels can use. Others stay off, as some slow every access down.
#[derive(Default)]
pub(super) struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub vulkan11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub vulkan12: vk::PhysicalDeviceVulkan12Features<'static>,
    /// As in [`crate::device::gpu::driver::Facts::missing`].
    pub missing: Vec<(Need, String)>,
}

type Field = fn(&mut Features) -> &mut vk::Bool32;

const REQUIRED: [(&str, Field); 4] = [
    ("bufferDeviceAddress", |all| &mut all.vulkan12.buffer_device_address),
    ("shaderInt64", |all| &mut all.core.shader_int64),
    ("hostQueryReset", |all| &mut all.vulkan12.host_query_reset),
    ("timelineSemaphore", |all| &mut all.vulkan12.timeline_semaphore),
];

#[rustfmt::skip]
const OPTIONAL: [(&str, Field, Need, &str); 7] = [
    ("shaderFloat64", |all| &mut all.core.shader_float64, Need::FLOAT64, "f64"),
    ("shaderInt16", |all| &mut all.core.shader_int16, Need::Capability(22), "16-bit integers"),
    ("shaderInt8", |all| &mut all.vulkan12.shader_int8, Need::Capability(39), "8-bit integers"),
    ("storageBuffer16BitAccess", |all| &mut all.vulkan11.storage_buffer16_bit_access, Need::Capability(4433), "16-bit elements"),
    ("storageBuffer8BitAccess", |all| &mut all.vulkan12.storage_buffer8_bit_access, Need::Capability(4448), "8-bit elements"),
    ("shaderBufferInt64Atomics", |all| &mut all.vulkan12.shader_buffer_int64_atomics, Need::INT64_ATOMICS, "64-bit atomics"),
    ("shaderSharedInt64Atomics", |all| &mut all.vulkan12.shader_shared_int64_atomics, Need::WorkgroupInt64Atomics, "64-bit atomics in workgroup memory"),
];

impl Features {
    pub fn choose(adapter: &Adapter, details: &Details, switches: &Switches) -> Result<Self, String> {
        let mut offered = Self::default();
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut offered.vulkan11)
            .push_next(&mut offered.vulkan12);
        // SAFETY: the device has Vulkan 1.2.
        unsafe { adapter.instance.raw.get_physical_device_features2(adapter.raw, &mut all) };
        offered.core = all.features;

        let mut chosen = Self { missing: missing_float_modes(details).collect(), ..Self::default() };
        let mut enable = |name: &str, field: Field, chosen: &mut Self| {
            let present = *field(&mut offered) == vk::TRUE && !switches.without.iter().any(|off| off == name);
            *field(chosen) = present.into();
            present
        };
        for (name, field) in REQUIRED {
            if !enable(name, field, &mut chosen) {
                return Err(format!("{} lacks the Vulkan feature {name}", adapter.model()));
            }
        }
        for (name, field, need, words) in OPTIONAL {
            if !enable(name, field, &mut chosen) {
                chosen.missing.push((need, format!("{words} ({name})")));
            }
        }
        Ok(chosen)
    }
}

fn missing_float_modes(details: &Details) -> impl Iterator<Item = (Need, String)> {
    const SIGNED_ZERO_INF_NAN_PRESERVE: u32 = 4461;
    const ROUNDING_MODE_RTE: u32 = 4462;
    let floats = &details.vulkan12;
    let specials = |bits| {
        let words = format!("IEEE f{bits} (shaderSignedZeroInfNanPreserveFloat{bits})");
        (Need::FloatMode { mode: SIGNED_ZERO_INF_NAN_PRESERVE, bits }, words)
    };
    let rounding = |bits| {
        let words = format!("exact f{bits} rounding (shaderRoundingModeRTEFloat{bits})");
        (Need::FloatMode { mode: ROUNDING_MODE_RTE, bits }, words)
    };
    let all = [
        (floats.shader_signed_zero_inf_nan_preserve_float32, specials(32)),
        (floats.shader_signed_zero_inf_nan_preserve_float64, specials(64)),
        (floats.shader_rounding_mode_rte_float32, rounding(32)),
        (floats.shader_rounding_mode_rte_float64, rounding(64)),
    ];
    all.into_iter().filter(|(present, _)| *present == vk::FALSE).map(|(_, missing)| missing)
}
