//! Modules and kernels.

use crate::bindings::*;
use crate::context::Context;
use crate::device::{LARGEST_GROUP, Model};
use crate::{SUCCESS, Status, create, fatal, opencl, refuse};
use std::ffi::CStr;
use std::sync::{Arc, Weak};

pub struct Module {
    /// Cloned by each of its kernels.
    program: Arc<opencl::Program>,
    context: Context,
}

pub struct Log {
    text: String,
    _context: Context,
}

pub struct Kernel {
    function: Arc<opencl::Function>,
    arguments: Vec<Option<u64>>,
    group_size: u32,
    indirect: u32,
    _program: Arc<opencl::Program>,
    _context: Context,
}

/// A kernel with the arguments that it had when it was appended.
#[derive(Clone)]
pub struct Launch {
    function: Weak<opencl::Function>,
    arguments: Vec<u64>,
    groups: u32,
    group_size: u32,
}

pub unsafe extern "C" fn new(
    context: &Context,
    model: &Model,
    description: &ze_module_desc_t,
    handle: &mut *mut Module,
    log: Option<&mut *mut Log>,
) -> Status {
    if context.is_lost() {
        return context.status();
    }
    let input = std::slice::from_raw_parts(description.pInputModule, description.inputSize);
    let built = if description.format == ZE_MODULE_FORMAT_NATIVE {
        opencl::Program::from_binary(input)
    } else if !model.float64 && declares_float64(input) {
        Err("this device has no f64".into())
    } else {
        let constants = description.pConstants.as_ref().into_iter().flat_map(|constants| {
            let constant =
                |index| (*constants.pConstantIds.add(index), *(*constants.pConstantValues.add(index)).cast());
            (0..constants.numConstants as usize).map(constant)
        });
        opencl::Program::from_spirv(input, constants)
    };
    if let Some(log) = log {
        create(
            log,
            Log { text: built.as_ref().err().cloned().unwrap_or_default(), _context: context.clone() },
        );
    }
    match built {
        Ok(program) => create(handle, Module { program: Arc::new(program), context: context.clone() }),
        Err(why) => refuse(Status::ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, &why),
    }
}

/// Capabilities come first, after a header of five words, and take two words each.
fn declares_float64(module: &[u8]) -> bool {
    let instructions = module[20..].as_chunks::<8>().0.iter().map(|&words| u64::from_le_bytes(words));
    instructions.take_while(|words| *words as u32 == 0x0002_0011).any(|words| words >> 32 == 10)
}

impl Drop for Module {
    fn drop(&mut self) {
        if Arc::strong_count(&self.program) > 1 {
            fatal("a module was destroyed before its kernels");
        }
    }
}

unsafe fn give_bytes(bytes: &[u8], size: &mut usize, to: *mut u8) -> Status {
    if !to.is_null() {
        to.copy_from(bytes.as_ptr(), bytes.len().min(*size));
    }
    *size = bytes.len();
    SUCCESS
}

pub unsafe extern "C" fn native_binary(module: &Module, size: &mut usize, to: *mut u8) -> Status {
    give_bytes(&module.program.binary(), size, to)
}

pub unsafe extern "C" fn log_text(log: &Log, size: &mut usize, to: *mut u8) -> Status {
    give_bytes(format!("{}\0", log.text).as_bytes(), size, to)
}

pub unsafe extern "C" fn new_kernel(
    module: &Module,
    description: &ze_kernel_desc_t,
    handle: &mut *mut Kernel,
) -> Status {
    let Some(function) = module.program.function(CStr::from_ptr(description.pKernelName)) else {
        return refuse(Status::ZE_RESULT_ERROR_INVALID_KERNEL_NAME, "the module has no such kernel");
    };
    let kernel = Kernel {
        arguments: vec![None; function.arguments()],
        function: Arc::new(function),
        group_size: 1,
        indirect: 0,
        _program: module.program.clone(),
        _context: module.context.clone(),
    };
    create(handle, kernel)
}

pub extern "C" fn set_group_size(kernel: &mut Kernel, x: u32, y: u32, z: u32) -> Status {
    kernel.group_size = x;
    if x <= LARGEST_GROUP && (y, z) == (1, 1) {
        SUCCESS
    } else {
        Status::ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION
    }
}

pub unsafe extern "C" fn set_argument(
    kernel: &mut Kernel,
    index: u32,
    size: usize,
    value: *const u64,
) -> Status {
    match kernel.arguments.get_mut(index as usize) {
        None => return Status::ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
        Some(_) if size != 8 => return Status::ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        Some(argument) => *argument = Some(value.read_unaligned()),
    }
    SUCCESS
}

pub extern "C" fn set_indirect_access(kernel: &mut Kernel, flags: u32) -> Status {
    kernel.indirect = flags;
    SUCCESS
}

impl Kernel {
    pub fn launch(&self, groups: &ze_group_count_t) -> Result<Launch, &'static str> {
        let needed = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE;
        if self.indirect & needed != needed {
            return Err("a kernel takes addresses as integers, but lacks indirect access");
        }
        if (groups.groupCountY, groups.groupCountZ) != (1, 1) {
            return Err("launches have one dimension here");
        }
        Ok(Launch {
            function: Arc::downgrade(&self.function),
            arguments: self
                .arguments
                .iter()
                .copied()
                .collect::<Option<_>>()
                .ok_or("an argument was never set")?,
            groups: groups.groupCountX,
            group_size: self.group_size,
        })
    }
}

impl Launch {
    pub unsafe fn run(&self, engine: &opencl::Engine) {
        let function =
            self.function.upgrade().unwrap_or_else(|| fatal("a kernel was destroyed before its launch ran"));
        engine.run(&function, &self.arguments, self.groups as usize, self.group_size as usize);
    }
}
