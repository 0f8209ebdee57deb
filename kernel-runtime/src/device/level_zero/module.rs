//! A built module, with a kernel handle for each entry point.

use super::adapter::text;
use super::bindings::*;
use super::context::{Context, Owned};
use super::loader::{Failure, call};
use crate::Error;
use crate::device::gpu::driver::{Pipelines, Source};
use kernel_abi::gpu::Entry;
use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub(super) struct Module {
    kernels: Vec<Owned<_ze_kernel_handle_t>>,
    module: Owned<_ze_module_handle_t>,
    loader: &'static Loader,
}

impl Module {
    pub fn new(context: &Arc<Context>, source: &Source<'_>, saved: Option<&[u8]>) -> Result<Self, Error> {
        let module = build(context, source, saved)?;
        let kernels: Result<_, _> =
            source.entries.iter().map(|entry| kernel(context, &module, entry)).collect();
        Ok(Self {
            kernels: kernels.map_err(|failure| context.error(failure))?,
            module,
            loader: context.adapter.loader,
        })
    }
}

fn build(
    context: &Arc<Context>,
    source: &Source<'_>,
    saved: Option<&[u8]>,
) -> Result<Owned<_ze_module_handle_t>, Error> {
    let (loader, device) = (context.adapter.loader, context.adapter.device);
    // Intel's driver reads eight bytes of every value, whatever the constant's size.
    let (ids, values): (Vec<u32>, Vec<[u32; 2]>) =
        source.constants.iter().map(|&(id, value)| (id, [value, 0])).unzip();
    let mut places: Vec<*const c_void> = values.iter().map(|value| value.as_ptr().cast()).collect();
    let constants = ze_module_constants_t {
        numConstants: ids.len() as u32,
        pConstantIds: ids.as_ptr(),
        pConstantValues: places.as_mut_ptr(),
    };
    let input = saved.unwrap_or(source.module);
    let description = ze_module_desc_t {
        stype: ZE_STRUCTURE_TYPE_MODULE_DESC,
        pNext: null(),
        format: if saved.is_some() { ZE_MODULE_FORMAT_NATIVE } else { ZE_MODULE_FORMAT_IL_SPIRV },
        inputSize: input.len(),
        pInputModule: input.as_ptr(),
        pBuildFlags: c"-ze-opt-greater-than-4GB-buffer-required".as_ptr(),
        pConstants: if saved.is_some() || ids.is_empty() { null() } else { &constants },
    };
    let mut log = null_mut();
    // SAFETY: the description and all that it points to outlive the call. The log is ours to destroy.
    unsafe {
        let create =
            |module| call!(loader, zeModuleCreate(context.raw, device, &description, module, &mut log));
        let built = Owned::new(context, loader.zeModuleDestroy, create).map_err(|failure| {
            match context.error(failure) {
                Error::Device { device, reason } if !log.is_null() => {
                    let said = sized(|size, text| call!(loader, zeModuleBuildLogGetString(log, size, text)));
                    Error::Device { device, reason: format!("{reason}\n{}", text(&said.unwrap_or_default())) }
                }
                // No eviction helps a compiler that has used up the host's memory.
                Error::OutOfMemory { device, reason, .. }
                    if failure.result == ze_result_t::ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY =>
                {
                    Error::Device { device, reason }
                }
                other => other,
            }
        });
        if !log.is_null() {
            loader.zeModuleBuildLogDestroy(log);
        }
        built
    }
}

fn kernel(
    context: &Arc<Context>,
    module: &Owned<_ze_module_handle_t>,
    entry: &Entry,
) -> Result<Owned<_ze_kernel_handle_t>, Failure> {
    let loader = context.adapter.loader;
    let name = CString::new(entry.name.as_str()).expect("entry points are named by identifiers");
    let description = ze_kernel_desc_t {
        stype: ZE_STRUCTURE_TYPE_KERNEL_DESC,
        pKernelName: name.as_ptr(),
        ..Default::default()
    };
    // Addresses arrive as integers, so the driver cannot tell which memory a launch needs.
    let indirect = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE;
    // SAFETY: the module is alive, and no other thread has the new handle.
    unsafe {
        let create = |kernel| call!(loader, zeKernelCreate(module.raw, &description, kernel));
        let kernel = Owned::new(context, loader.zeKernelDestroy, create)?;
        call!(loader, zeKernelSetGroupSize(kernel.raw, entry.group_size, 1, 1))?;
        call!(loader, zeKernelSetIndirectAccess(kernel.raw, indirect))?;
        Ok(kernel)
    }
}

/// Asks for a size and then for that many bytes.
fn sized<T: Clone + Default>(query: impl Fn(*mut usize, *mut T) -> Result<(), Failure>) -> Option<Vec<T>> {
    let mut size = 0;
    query(&mut size, null_mut()).ok()?;
    let mut bytes = vec![T::default(); size];
    (size > 0 && query(&mut size, bytes.as_mut_ptr()).is_ok()).then_some(bytes)
}

impl Pipelines for Module {
    fn handle(&self, index: usize) -> u64 {
        self.kernels[index].raw.expose_provenance() as u64
    }

    fn save(&self) -> Option<Vec<u8>> {
        // SAFETY: the module is alive, and the bytes are as many as it asked for.
        sized(|size, bytes| unsafe {
            call!(self.loader, zeModuleGetNativeBinary(self.module.raw, size, bytes))
        })
    }
}
