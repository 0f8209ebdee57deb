//! Which cooperative matrices a device has, of those that modules can use.

use super::adapter::{Adapter, Details};
use ash::vk;
use kernel_abi::gpu::Extra;
use std::ffi::{CStr, c_void};

/// `ash` predates this extension.
pub(super) const BFLOAT16: &CStr = c"VK_KHR_shader_bfloat16";
/// Both its component type and the structure type of its features.
const BFLOAT16_NUMBER: i32 = 1_000_141_000;

/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`.
#[repr(C)]
pub(super) struct Bfloat16Features {
    structure: vk::StructureType,
    next: *mut c_void,
    pub has_type: vk::Bool32,
    has_dot_product: vk::Bool32,
    pub has_matrices: vk::Bool32,
}

impl Default for Bfloat16Features {
    fn default() -> Self {
        let structure = vk::StructureType::from_raw(BFLOAT16_NUMBER);
        Self { structure, next: std::ptr::null_mut(), has_type: 0, has_dot_product: 0, has_matrices: 0 }
    }
}

// SAFETY: it has the specification's layout, which names both chains.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Bfloat16Features {}
// SAFETY: as above.
unsafe impl vk::ExtendsDeviceCreateInfo for Bfloat16Features {}

/// A format's matrices, with the values of [`kernel_abi::gpu::setting::MATRIX_SHAPE`].
pub(super) type Shape = (Extra, [u32; 4]);

/// The largest shape of each format that tiles a module's panels. The device has `VK_KHR_cooperative_matrix`.
pub(super) fn shapes(adapter: &Adapter, details: &Details) -> Vec<Shape> {
    let api = ash::khr::cooperative_matrix::Instance::new(adapter.instance.entry, &adapter.instance.raw);
    // SAFETY: a query on a device that has the extension.
    let offered =
        unsafe { api.get_physical_device_cooperative_matrix_properties(adapter.raw) }.unwrap_or_default();
    let formats = [
        (Extra::F16Matrices, vk::ComponentTypeKHR::FLOAT16),
        (Extra::Bf16Matrices, vk::ComponentTypeKHR::from_raw(BFLOAT16_NUMBER)),
    ];
    let largest = |(extra, half)| {
        let single = vk::ComponentTypeKHR::FLOAT32;
        let of_format = offered.iter().filter(|own| {
            [own.a_type, own.b_type, own.c_type, own.result_type] == [half, half, single, single]
                && own.scope == vk::ScopeKHR::SUBGROUP
                && own.saturating_accumulation == vk::FALSE
        });
        let shapes = of_format.map(|own| [own.m_size, own.n_size, own.k_size, details.subgroup_size]);
        Some((extra, shapes.filter(fits).max()?))
    };
    formats.into_iter().filter_map(largest).collect()
}

/// A subgroup has a column for each of its invocations, and 16 rows of sums move at a time. Operands start at multiples of 16 bytes.
fn fits(&[rows, columns, steps, lanes]: &[u32; 4]) -> bool {
    [(rows, 16), (columns, lanes), (steps, 64), (lanes, 64)]
        .iter()
        .all(|&(part, whole)| part >= 8 && whole % part == 0)
}
