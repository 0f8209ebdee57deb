//! Which features a device is opened with, and what modules may therefore not ask for.

use super::adapter::{Adapter, Details};
use super::matrices::{self, BFLOAT16, Bfloat16Features, Shape};
use crate::device::gpu::switches::Switches;
use ash::vk;
use kernel_abi::ScalarType;
use kernel_abi::gpu::{Extra, Need, setting};

/// The features that kernels can use. Others stay off, as some slow every access down.
#[derive(Default)]
pub(super) struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub vulkan11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub vulkan12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub vulkan13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    pub bfloat16: Bfloat16Features,
    pub float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub float_controls: vk::PhysicalDeviceShaderFloatControls2FeaturesKHR<'static>,
    /// As in [`crate::device::gpu::driver::Facts::missing`].
    pub missing: Vec<(Need, String)>,
    pub extras: Vec<Extra>,
    pub settings: Vec<u32>,
    pub matrix_shapes: Vec<Shape>,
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
    ("shaderFloat64", |all| &mut all.core.shader_float64, Need::Floats(64), "f64"),
    ("shaderInt16", |all| &mut all.core.shader_int16, Need::NarrowWorkgroupElements(16), "16-bit integers"),
    ("shaderInt8", |all| &mut all.vulkan12.shader_int8, Need::NarrowWorkgroupElements(8), "8-bit integers"),
    ("storageBuffer16BitAccess", |all| &mut all.vulkan11.storage_buffer16_bit_access, Need::NarrowElements(16), "16-bit elements"),
    ("storageBuffer8BitAccess", |all| &mut all.vulkan12.storage_buffer8_bit_access, Need::NarrowElements(8), "8-bit elements"),
    ("shaderBufferInt64Atomics", |all| &mut all.vulkan12.shader_buffer_int64_atomics, Need::WideAtomics, "64-bit atomics"),
    ("shaderSharedInt64Atomics", |all| &mut all.vulkan12.shader_shared_int64_atomics, Need::WideWorkgroupAtomics, "64-bit atomics in workgroup memory"),
];

/// What cooperative matrices need, all together. Those of `f16` need only the first five.
const FOR_MATRICES: [(&str, Field); 7] = [
    ("cooperativeMatrix", |all| &mut all.matrices.cooperative_matrix),
    ("computeFullSubgroups", |all| &mut all.vulkan13.compute_full_subgroups),
    ("vulkanMemoryModel", |all| &mut all.vulkan12.vulkan_memory_model),
    ("vulkanMemoryModelDeviceScope", |all| &mut all.vulkan12.vulkan_memory_model_device_scope),
    ("shaderFloat16", |all| &mut all.vulkan12.shader_float16),
    ("shaderBFloat16Type", |all| &mut all.bfloat16.has_type),
    ("shaderBFloat16CooperativeMatrix", |all| &mut all.bfloat16.has_matrices),
];

const FLOAT_ATOMICS: [(&str, Field, ScalarType); 2] = [
    (
        "shaderBufferFloat32AtomicAdd",
        |all| &mut all.float_atomics.shader_buffer_float32_atomic_add,
        ScalarType::F32,
    ),
    (
        "shaderBufferFloat64AtomicAdd",
        |all| &mut all.float_atomics.shader_buffer_float64_atomic_add,
        ScalarType::F64,
    ),
];

impl Features {
    pub fn choose(adapter: &Adapter, details: &Details, switches: &Switches) -> Result<Self, String> {
        let mut offered = Self::default();
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut offered.vulkan11)
            .push_next(&mut offered.vulkan12);
        if adapter.offers(ash::khr::shader_float_controls2::NAME) {
            all = all.push_next(&mut offered.float_controls);
        }
        if adapter.properties.api_version >= vk::API_VERSION_1_3
            && adapter.offers(ash::khr::cooperative_matrix::NAME)
        {
            all = all.push_next(&mut offered.vulkan13).push_next(&mut offered.matrices);
        }
        // The extension does not say how they round. These two drivers round to nearest.
        let is_nvidia = details.vulkan12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY;
        if adapter.offers(ash::ext::shader_atomic_float::NAME)
            && (is_nvidia || details.vulkan12.driver_id == vk::DriverId::MESA_LLVMPIPE)
        {
            all = all.push_next(&mut offered.float_atomics);
        }
        if adapter.offers(BFLOAT16) {
            all = all.push_next(&mut offered.bfloat16);
        }
        // SAFETY: the device has Vulkan 1.2, and whatever else it is asked about.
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
        match enable(
            "shaderFloatControls2",
            |all| &mut all.float_controls.shader_float_controls2,
            &mut chosen,
        ) {
            true => chosen.extras.push(Extra::StrictFloats),
            false => chosen.settings.push(setting::LOOSE_FLOATS),
        }
        for (extra, needed) in
            [(Extra::F16Matrices, &FOR_MATRICES[..5]), (Extra::Bf16Matrices, &FOR_MATRICES)]
        {
            if needed.iter().all(|&(name, field)| enable(name, field, &mut Self::default()))
                && let Some(shape) =
                    matrices::shapes(adapter, details).into_iter().find(|shape| shape.0 == extra)
            {
                needed.iter().for_each(|(_, field)| *field(&mut chosen) = vk::TRUE);
                chosen.extras.push(extra);
                chosen.matrix_shapes.push(shape);
            }
        }
        for (name, field, ty) in FLOAT_ATOMICS {
            if !enable(name, field, &mut chosen) {
                break;
            }
            chosen.extras.push(Extra::FloatAtomics(ty.bits()));
            chosen.settings.push(setting::float_atomics(ty));
        }
        if !switches.without.iter().any(|off| off == "shaderDenormPreserve") {
            chosen.extras.extend(kept_subnormals(details, is_nvidia));
        }
        chosen.settings.extend((is_nvidia || switches.as_nvidia).then_some(setting::NVIDIA));
        chosen.settings.extend(adapter.is_software().then_some(setting::LAVAPIPE));
        Ok(chosen)
    }
}

/// NVIDIA's driver says that it cannot keep the subnormals of `f32`, but does when asked. The self-tests see to that.
fn kept_subnormals(details: &Details, is_nvidia: bool) -> impl Iterator<Item = Extra> {
    let floats = &details.vulkan12;
    let single = floats.shader_denorm_preserve_float32 == vk::TRUE || is_nvidia;
    let double = floats.shader_denorm_preserve_float64 == vk::TRUE;
    let may_differ =
        floats.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE || is_nvidia;
    let kept = [(single, 32), (double, 64)]
        .into_iter()
        .filter(move |&(kept, _)| kept && (may_differ || single == double));
    kept.map(|(_, bits)| Extra::KeptSubnormals(bits))
}

fn missing_float_modes(details: &Details) -> impl Iterator<Item = (Need, String)> {
    let floats = &details.vulkan12;
    let specials = |bits| {
        let words = format!("IEEE f{bits} (shaderSignedZeroInfNanPreserveFloat{bits})");
        (Need::Floats(bits), words)
    };
    let rounding = |bits| {
        let words = format!("exact f{bits} rounding (shaderRoundingModeRTEFloat{bits})");
        (Need::NearestRounding(bits), words)
    };
    let all = [
        (floats.shader_signed_zero_inf_nan_preserve_float32, specials(32)),
        (floats.shader_signed_zero_inf_nan_preserve_float64, specials(64)),
        (floats.shader_rounding_mode_rte_float32, rounding(32)),
        (floats.shader_rounding_mode_rte_float64, rounding(64)),
    ];
    all.into_iter().filter(|(present, _)| *present == vk::FALSE).map(|(_, missing)| missing)
}
