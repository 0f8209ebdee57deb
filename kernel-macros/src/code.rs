//! Runs the back ends, and embeds what they give as a `static`.

use kernel_compiler::ir::{Kernel, Program};
use kernel_compiler::{cpu, resume};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// All that is embedded for one kernel.
pub(crate) struct Code {
    info: Vec<u8>,
    ir: String,
    rust: String,
    cpu: Vec<u8>,
    gpu: GpuCode,
}

/// Each part is empty where no device that needs it is enabled.
#[derive(Default)]
struct GpuCode {
    program: Vec<u8>,
    vulkan: Vec<u8>,
    level_zero: Vec<u8>,
}

/// Whether GPU code looks for stops. Only the benchmark omits that, to measure its cost.
#[derive(Clone, Copy)]
pub(crate) enum Polls {
    Kept,
    Omitted,
}

impl Code {
    pub(crate) fn new(kernel: &Kernel, polls: Polls) -> Self {
        let program = resume::program(kernel);
        let module = cpu::lower(&program);
        Self {
            info: kernel_abi::encode(&program.info),
            ir: kernel.to_string(),
            rust: rust_emit::print(&module),
            cpu: kernel_abi::encode(&module.loops),
            gpu: gpu_code(&program, polls),
        }
    }

    /// The items of a module with a `static KERNEL`.
    pub(crate) fn items(&self, file: &str) -> TokenStream {
        let rust: TokenStream = self.rust.parse().expect("the printer writes Rust");
        let ir = &self.ir;
        let [info, cpu, gpu, vulkan, level_zero] =
            [&self.info, &self.cpu, &self.gpu.program, &self.gpu.vulkan, &self.gpu.level_zero]
                .map(|bytes| Literal::byte_string(bytes));
        quote! {
            use ::kernel_runtime::__private::{Kernel, KernelCode, cpu::*};
            #rust
            pub(super) static KERNEL: Kernel = unsafe {
                Kernel::new(KernelCode {
                    info: #info,
                    file: #file,
                    ir: #ir,
                    sequential,
                    cpu: #cpu,
                    loops: LOOPS,
                    gpu: #gpu,
                    vulkan: #vulkan,
                    level_zero: #level_zero,
                    artefacts: ::core::option_env!("KERNEL_BUILD_ARTEFACTS"),
                })
            };
            ::kernel_runtime::__private::register_artefacts!(::core::option_env!("KERNEL_BUILD_ARTEFACTS"));
        }
    }
}

#[cfg(any(feature = "vulkan", feature = "level-zero"))]
fn gpu_code(program: &Program, polls: Polls) -> GpuCode {
    use spirv_emit::Flavour;
    let module = match polls {
        Polls::Kept => kernel_compiler::gpu::lower(program),
        Polls::Omitted => kernel_compiler::gpu::lower_without_polls(program),
    };
    let emit = |enabled: bool, flavour| {
        let words = if enabled { spirv_emit::emit(&module, flavour) } else { Vec::new() };
        words.into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened()
    };
    GpuCode {
        program: kernel_abi::encode(&module.program),
        vulkan: emit(cfg!(feature = "vulkan"), Flavour::Vulkan),
        level_zero: emit(cfg!(feature = "level-zero"), Flavour::LevelZero),
    }
}

#[cfg(not(any(feature = "vulkan", feature = "level-zero")))]
fn gpu_code(_: &Program, _: Polls) -> GpuCode {
    GpuCode::default()
}
