//! Running the whole compiler as the macro and `build.rs` do.

use kernel_compiler::ir::Kernel;
use kernel_compiler::{cpu, front, gpu, resume, verify};

pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = std::thread::Builder::new().stack_size(front::STACK_BYTES);
    let outcome = std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Lowers a kernel for every kind of device, and verifies each form.
pub fn lower_everywhere(kernel: &Kernel) -> Result<(), String> {
    verify::kernel(kernel)?;
    verify::whole(&resume::whole(kernel, Default::default()))?;
    let program = resume::program(kernel);
    verify::program(&program)?;
    cpu::lower(&program).functions.iter().flatten().flatten().try_for_each(verify::function)?;
    verify::gpu_module(&gpu::lower(&program, &kernel_compiler::target::Target::VULKAN.workgroups))
}
