//! Prints legal IR as SPIR-V. Internal to `kernel-runtime`.
//!
//! Each operation is one of the device's by now. What is left is to spell it, and to fit jumps into SPIR-V's structured
//! control flow.

mod entry;
mod expression;
mod flavour;
mod function;
mod matrices;
mod memory;
mod module;
mod statement;
mod variables;

pub use flavour::{Flavour, binding};

use kernel_abi::gpu::{Change, Edit, ModuleInfo};
use kernel_compiler::legalize::Legal;

/// The bytes of one module, with an entry point for each of the kernel's, and what the runtime is told of it. The
/// kernel was legalised for [`Flavour::target`].
///
/// An entry point with cooperative matrices needs another memory model, so it is a module of its own, in an edit.
pub fn emit(kernel: &Legal, flavour: Flavour) -> (Vec<u8>, ModuleInfo) {
    let entries = &kernel.module.program.entries;
    let (plain, apart): (Vec<_>, Vec<_>) =
        (0..entries.len() as u32).partition(|&index| entries[index as usize].extra.is_none());
    let (bytes, edits) = module_of(kernel, flavour, &plain);
    let own = |index| Edit {
        range: 0..bytes.len() as u32,
        change: Change::Alone(index, module_of(kernel, flavour, &[index]).0),
    };
    let edits = apart.into_iter().map(own).chain(edits).collect();
    (bytes, ModuleInfo { edits, ..kernel.info.clone() })
}

fn module_of(kernel: &Legal, flavour: Flavour, indices: &[u32]) -> (Vec<u8>, Vec<Edit>) {
    let (source, mut module) = (&kernel.module, module::Module::new(&kernel.module, flavour));
    if indices.iter().any(|&index| source.program.entries[index as usize].extra.is_some()) {
        matrices::declare(&mut module);
    }
    source.routines.iter().for_each(|routine| entry::routine(&mut module, routine));
    for &index in indices {
        module.begin_entry(index);
        let (described, function) =
            (&source.program.entries[index as usize], &source.functions[index as usize]);
        entry::entry_point(&mut module, described, function, &kernel.info.needs);
    }
    module.finish()
}
