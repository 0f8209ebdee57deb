//! Runs the back ends, and embeds what they give as a `static`.

use crate::gpu_code::{self, GpuCode};
use kernel_compiler::ir::Kernel;
use kernel_compiler::{cpu, resume};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// All that is embedded for one kernel.
pub(crate) struct Embedded {
    info: Vec<u8>,
    ir: String,
    rust: String,
    cpu: Vec<u8>,
    gpus: [GpuCode; 3],
}

impl Embedded {
    pub(crate) fn new(kernel: &Kernel) -> Self {
        let program = resume::program(kernel);
        let module = cpu::lower(&program);
        Self {
            info: kernel_abi::encode(&program.info),
            ir: kernel.to_string(),
            rust: rust_emit::print(&module),
            cpu: kernel_abi::encode(&module.loops),
            gpus: gpu_code::for_each_api(&program),
        }
    }

    /// The items of a module with a `static KERNEL`. `unchecked` is the same for the kernel without debug assertions.
    pub(crate) fn items(&self, file: &str, unchecked: Option<TokenStream>) -> TokenStream {
        let (module, unchecked) = match unchecked {
            Some(items) => (quote!(mod unchecked { #items }), quote!(Some(&unchecked::KERNEL))),
            None => (quote!(), quote!(None)),
        };
        let rust: TokenStream = self.rust.parse().expect("the printer writes Rust");
        let ir = &self.ir;
        let [info, cpu] = [&self.info, &self.cpu].map(|bytes| Literal::byte_string(bytes));
        let [cuda, vulkan, level_zero] = &self.gpus;
        quote! {
            use ::kernel_runtime::__private::{GpuCode, Kernel, KernelCode, cpu::*};
            #rust
            #module
            pub(super) static KERNEL: Kernel = unsafe {
                Kernel::new(KernelCode {
                    info: #info,
                    file: #file,
                    ir: #ir,
                    sequential,
                    cpu: #cpu,
                    loops: LOOPS,
                    cuda: #cuda,
                    vulkan: #vulkan,
                    level_zero: #level_zero,
                    unchecked: #unchecked,
                    artefacts: ::core::option_env!("KERNEL_BUILD_ARTEFACTS"),
                })
            };
            ::kernel_runtime::__private::register_artefacts!(::core::option_env!("KERNEL_BUILD_ARTEFACTS"));
        }
    }
}
