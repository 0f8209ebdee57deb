//! A compiled kernel, as the macro embeds it.

use crate::Error;
use crate::artefacts::FOLDERS;
use kernel_abi::cpu::{LoopFn, SequentialFn};
use kernel_abi::fpga::files;
use kernel_abi::{Fault, KernelInfo};
use std::path::Path;
use std::sync::OnceLock;

/// What `#[kernel]` generates for one function.
#[derive(Debug)]
pub struct KernelCode {
    /// An encoded [`KernelInfo`].
    pub info: &'static [u8],
    /// The source file.
    pub file: &'static str,
    /// The source IR, for people to read.
    pub ir: &'static str,
    /// The sequential code, for the CPU and for steering a GPU.
    pub sequential: SequentialFn,
    /// An encoded [`kernel_abi::cpu::CpuLoop`] for each parallel loop.
    pub cpu: &'static [u8],
    /// The general and the fast form of each parallel loop.
    pub loops: &'static [[LoopFn; kernel_abi::cpu::FORMS]],
    /// The PTX.
    pub cuda: GpuCode,
    /// The SPIR-V for Vulkan.
    pub vulkan: GpuCode,
    /// The SPIR-V for Level Zero.
    pub level_zero: GpuCode,
    /// The same kernel without its debug assertions, if that has another identity.
    pub unchecked: Option<&'static Kernel>,
    /// The folder that `kernel_build::compile` wrote for the kernel's package, if its `build.rs` calls it.
    pub artefacts: Option<&'static str>,
}

/// A kernel as one GPU API takes it. Each part is empty without that API's feature.
#[derive(Clone, Copy, Debug, Default)]
pub struct GpuCode {
    /// An encoded [`kernel_abi::gpu::GpuProgram`].
    pub program: &'static [u8],
    /// An encoded [`kernel_abi::gpu::ModuleInfo`].
    pub info: &'static [u8],
    /// The module.
    pub module: &'static [u8],
}

/// A kernel. Each lives in a `static`, so its address identifies it within a process.
#[derive(Debug)]
pub struct Kernel {
    pub(crate) code: KernelCode,
    info: OnceLock<KernelInfo>,
}

impl Kernel {
    /// Wraps generated code.
    ///
    /// # Safety
    ///
    /// All of `code` must come from one run of the compiler on one kernel.
    pub const unsafe fn new(code: KernelCode) -> Self {
        Self { code, info: OnceLock::new() }
    }

    pub(crate) fn info(&self) -> &KernelInfo {
        self.info.get_or_init(|| kernel_abi::decode(self.code.info))
    }

    pub(crate) fn ptx(&self) -> &'static str {
        str::from_utf8(self.code.cuda.module).expect("PTX is text")
    }

    /// The folder that a `build.rs` wrote its files to: that of its package, or else of a package that uses it.
    pub(crate) fn artefacts(&self) -> Option<&'static str> {
        let has =
            |folder: &&str| files::find_kernel(&Path::new(folder).join(files::FOLDER), self.info()).is_ok();
        self.code.artefacts.or_else(|| FOLDERS.lock().unwrap().clone().into_iter().find(has))
    }

    /// Its name within this process.
    pub(crate) fn key(&'static self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }

    /// The error for a fault that `device` reported.
    pub(crate) fn fault_error(&self, fault: &Fault, device: &str) -> Error {
        let kernel = self.info().name.clone();
        match self.info().faults.get(fault.site as usize) {
            Some(site) => {
                let message = site.describe(&fault.operands);
                let file = |own: &Option<String>| own.as_deref().unwrap_or(self.code.file).to_owned();
                let calls = site.calls.iter().map(|call| {
                    format!("in `{}`, called at {}:{}", call.function, file(&call.file), call.line)
                });
                let indexed = site.indexed.iter().map(|name| format!("indexing `{name}`"));
                let notes = indexed.chain(calls).chain(site.describe_iteration(&fault.operands)).collect();
                Error::Fault { kernel, file: file(&site.file), line: site.line, message, notes }
            }
            None => Error::Device {
                device: device.into(),
                reason: format!(
                    "it reported check {} of kernel `{kernel}`, which has no such check",
                    fault.site
                ),
            },
        }
    }
}
