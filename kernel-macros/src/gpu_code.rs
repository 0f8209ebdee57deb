//! Prints a kernel for each GPU API that is enabled.

use kernel_abi::gpu::ModuleInfo;
use kernel_compiler::gpu::Lowerings;
use kernel_compiler::ir::Program;
use kernel_compiler::legalize::{Legal, legalize};
use kernel_compiler::target::Target;
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

/// The parts of the runtime's `GpuCode`. They are empty for an API that is not enabled.
#[derive(Default)]
pub(crate) struct GpuCode([Vec<u8>; 3]);

type Printer = Option<fn(&Legal) -> (Vec<u8>, ModuleInfo)>;

const CUDA: Printer = cfg_select! {
    feature = "cuda" => Some(ptx_emit::emit),
    _ => None,
};
const VULKAN: Printer = cfg_select! {
    feature = "vulkan" => Some(|kernel| spirv_emit::emit(kernel, spirv_emit::Flavour::Vulkan)),
    _ => None,
};
const LEVEL_ZERO: Printer = cfg_select! {
    feature = "level-zero" => Some(|kernel| spirv_emit::emit(kernel, spirv_emit::Flavour::LevelZero)),
    _ => None,
};

/// For CUDA, Vulkan and Level Zero.
pub(crate) fn for_each_api(program: &Program) -> [GpuCode; 3] {
    let mut lowerings = Lowerings::new(program);
    [(CUDA, Target::CUDA), (VULKAN, Target::VULKAN), (LEVEL_ZERO, Target::LEVEL_ZERO)].map(
        |(print, target)| {
            let Some(print) = print else { return GpuCode::default() };
            let module = lowerings.get(&target.workgroups);
            let (bytes, info) = print(&legalize(module, &target.instructions));
            GpuCode([kernel_abi::encode(&module.program), kernel_abi::encode(&info), bytes])
        },
    )
}

impl ToTokens for GpuCode {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let [program, info, module] = self.0.each_ref().map(|bytes| Literal::byte_string(bytes));
        tokens.extend(quote!(GpuCode { program: #program, info: #info, module: #module }));
    }
}
