//! Prints a [`GpuModule`] as SPIR-V. Internal to `kernel-runtime`.
//!
//! Claims, stops, reductions and faults are ordinary IR by now. What is left to do here is to give every operator
//! Rust's meaning where SPIR-V's is looser, and to fit jumps into SPIR-V's structured control flow.

mod arrays;
mod descriptors;
mod disguise;
mod entry;
mod expression;
mod float;
mod integer;
mod library;
mod memory;
mod packing;
mod speculation;
mod statement;
mod structure;
mod variables;
mod wide;
mod writer;

pub use descriptors::binding;
pub use library::error_bound;

use kernel_compiler::ir::GpuModule;

/// The client that a module is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavour {
    /// Vulkan 1.2, reaching memory through device addresses.
    Vulkan,
    /// Vulkan with one [`binding`] for each area, which naga can read. All inputs are read from `Area::Inputs`.
    VulkanDescriptors,
    /// Level Zero and OpenCL.
    LevelZero,
}

/// One SPIR-V module, with an entry point for each of `module.program.entries`.
pub fn emit(module: &GpuModule, flavour: Flavour) -> Vec<u32> {
    let mut writer = writer::Writer::new(module, flavour);
    let entries = module.program.entries.iter().zip(&module.functions);
    let entries: Vec<_> = entries.map(|(entry, function)| writer.entry_function(entry, function)).collect();
    writer.library_functions();
    entries.into_iter().for_each(|entry| writer.declare_entry_point(entry));
    writer.finish()
}
