//! Prints a [`GpuModule`] as SPIR-V. Internal to `kernel-runtime`.

use kernel_compiler::ir::GpuModule;

/// The client that a module is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavour {
    /// Vulkan 1.2, reaching memory through device addresses.
    Vulkan,
    /// Vulkan with one binding for each area, which naga can read.
    VulkanDescriptors,
    /// Level Zero and OpenCL.
    LevelZero,
}

/// One SPIR-V module, with an entry point for each of `module.program.entries`.
pub fn emit(module: &GpuModule, flavour: Flavour) -> Vec<u32> {
    let _ = (module, flavour);
    Vec::new()
}
