//! Prints legal IR as SPIR-V. Internal to `kernel-runtime`.
//!
//! Each operation is one of the device's by now. What is left is to spell it, and to fit jumps into SPIR-V's structured
//! control flow.

mod entry;
mod expression;
mod flavour;
mod function;
mod memory;
mod module;
mod statement;
mod variables;

pub use flavour::{Flavour, binding};

use kernel_abi::gpu::ModuleInfo;
use kernel_compiler::legalize::Legal;

/// The bytes of one module, with an entry point for each of the kernel's, and what the runtime is told of it. The
/// kernel was legalised for [`Flavour::target`].
pub fn emit(kernel: &Legal, flavour: Flavour) -> (Vec<u8>, ModuleInfo) {
    let mut module = module::Module::new(&kernel.module, flavour);
    kernel.module.routines.iter().for_each(|routine| entry::routine(&mut module, routine));
    let entries = kernel.module.program.entries.iter().zip(&kernel.module.functions);
    entries.for_each(|(described, function)| {
        entry::entry_point(&mut module, described, function, &kernel.info.needs)
    });
    let (bytes, edits) = module.finish();
    (bytes, ModuleInfo { edits, ..kernel.info.clone() })
}
