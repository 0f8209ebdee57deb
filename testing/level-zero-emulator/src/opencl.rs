//! The OpenCL runtime that does the work: the first one for CPUs that takes SPIR-V.

use std::ffi::{CStr, c_char, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock};

/// Every OpenCL handle is a pointer that any thread may use.
type Handle = usize;
type Unused = *const c_void;

/// With optimisation, Intel's runtime 2026.2 crashes in LLVM's machine combiner on a 3x3 median's `min` and `max`.
const BUILD_OPTIONS: &CStr = c"-cl-opt-disable";

const DEVICE_TYPE_CPU: u64 = 2;
const DEVICE_NAME: u32 = 0x102b;
const DRIVER_VERSION: u32 = 0x102d;
const DEVICE_IL_VERSION: u32 = 0x105b;
const PROGRAM_BINARY_SIZES: u32 = 0x1165;
const PROGRAM_BINARIES: u32 = 0x1166;
const PROGRAM_BUILD_LOG: u32 = 0x1183;
const KERNEL_NUM_ARGS: u32 = 0x1191;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct Functions {
            $($name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Functions {
            unsafe fn load() -> Result<Self, libloading::Error> {
                let library = Box::leak(Box::new(libloading::Library::new("libOpenCL.so.1")?));
                Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* })
            }
        }
    };
}

functions! {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceInfo(Handle, u32, usize, *mut u8, *mut usize) -> i32;
    clCreateContext(Unused, u32, *const Handle, Unused, Unused, *mut i32) -> Handle;
    clCreateCommandQueueWithProperties(Handle, Handle, Unused, *mut i32) -> Handle;
    clReleaseCommandQueue(Handle) -> i32;
    clCreateProgramWithIL(Handle, *const u8, usize, *mut i32) -> Handle;
    clCreateProgramWithBinary(Handle, u32, *const Handle, *const usize, *const *const u8, *mut i32, *mut i32) -> Handle;
    clSetProgramSpecializationConstant(Handle, u32, usize, *const u32) -> i32;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, Unused, Unused) -> i32;
    clGetProgramBuildInfo(Handle, Handle, u32, usize, *mut u8, *mut usize) -> i32;
    clGetProgramInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clReleaseProgram(Handle) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clGetKernelInfo(Handle, u32, usize, *mut u32, *mut usize) -> i32;
    clSetKernelArg(Handle, u32, usize, *const u64) -> i32;
    clReleaseKernel(Handle) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, Unused, *const usize, *const usize, u32, Unused, Unused) -> i32;
    clFinish(Handle) -> i32;
}

pub struct Runtime {
    cl: Functions,
    device: Handle,
    context: Handle,
    /// A hash of the device's name and the runtime's version.
    pub identity: [u8; 16],
}

pub fn runtime() -> Result<&'static Runtime, &'static str> {
    static RUNTIME: OnceLock<Result<Runtime, String>> = OnceLock::new();
    RUNTIME.get_or_init(|| unsafe { Runtime::find() }).as_ref().map_err(String::as_str)
}

pub fn get() -> &'static Runtime {
    runtime().expect("the driver was initialised")
}

/// Asks for the size of a text and then for the text.
fn text(query: impl Fn(usize, *mut u8, *mut usize) -> i32) -> String {
    let mut size = 0;
    query(0, null_mut(), &mut size);
    let mut bytes = vec![0; size];
    query(size, bytes.as_mut_ptr(), null_mut());
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').into()
}

impl Runtime {
    unsafe fn find() -> Result<Self, String> {
        let cl = Functions::load().map_err(|error| format!("OpenCL cannot be loaded: {error}"))?;
        let about =
            |device, what| text(|size, to, needed| (cl.clGetDeviceInfo)(device, what, size, to, needed));
        let (mut platforms, mut count) = ([0; 16], 0);
        (cl.clGetPlatformIDs)(16, platforms.as_mut_ptr(), &mut count);
        let suitable = |&platform: &Handle| {
            let mut device = 0;
            let found = (cl.clGetDeviceIDs)(platform, DEVICE_TYPE_CPU, 1, &mut device, null_mut()) == 0;
            (found && about(device, DEVICE_IL_VERSION).contains("SPIR-V")).then_some(device)
        };
        let device = platforms.iter().take(count as usize).find_map(suitable);
        let device = device.ok_or("no OpenCL runtime for CPUs takes SPIR-V")?;
        let context = (cl.clCreateContext)(null(), 1, &device, null(), null(), null_mut());
        assert_ne!(context, 0, "clCreateContext");
        let mut hasher = DefaultHasher::new();
        [about(device, DEVICE_NAME), about(device, DRIVER_VERSION)].hash(&mut hasher);
        Ok(Self { cl, device, context, identity: u128::from(hasher.finish()).to_le_bytes() })
    }
}

pub struct Program(Handle);

impl Program {
    pub unsafe fn from_spirv(
        module: &[u8],
        constants: impl Iterator<Item = (u32, u32)>,
    ) -> Result<Self, String> {
        let Runtime { cl, context, .. } = get();
        let program =
            Self::made((cl.clCreateProgramWithIL)(*context, module.as_ptr(), module.len(), null_mut()))?;
        for (id, value) in constants {
            if (cl.clSetProgramSpecializationConstant)(program.0, id, 4, &value) != 0 {
                return Err(format!("the module has no specialisation constant {id}"));
            }
        }
        program.build()
    }

    pub unsafe fn from_binary(code: &[u8]) -> Result<Self, String> {
        let Runtime { cl, context, device, .. } = get();
        let made = (cl.clCreateProgramWithBinary)(
            *context,
            1,
            device,
            &code.len(),
            &code.as_ptr(),
            null_mut(),
            null_mut(),
        );
        Self::made(made)?.build()
    }

    fn made(handle: Handle) -> Result<Self, String> {
        if handle == 0 { Err("OpenCL cannot read the module".into()) } else { Ok(Self(handle)) }
    }

    unsafe fn build(self) -> Result<Self, String> {
        let Runtime { cl, device, .. } = get();
        if (cl.clBuildProgram)(self.0, 1, device, BUILD_OPTIONS.as_ptr(), null(), null()) == 0 {
            return Ok(self);
        }
        Err(text(|size, to, needed| {
            (cl.clGetProgramBuildInfo)(self.0, *device, PROGRAM_BUILD_LOG, size, to, needed)
        }))
    }

    pub unsafe fn binary(&self) -> Vec<u8> {
        let (cl, mut size) = (&get().cl, 0usize);
        (cl.clGetProgramInfo)(
            self.0,
            PROGRAM_BINARY_SIZES,
            size_of::<usize>(),
            (&raw mut size).cast(),
            null_mut(),
        );
        let mut code = vec![0u8; size];
        let mut to = code.as_mut_ptr();
        (cl.clGetProgramInfo)(self.0, PROGRAM_BINARIES, size_of::<usize>(), (&raw mut to).cast(), null_mut());
        code
    }

    pub unsafe fn function(&self, name: &CStr) -> Option<Function> {
        let kernel = (get().cl.clCreateKernel)(self.0, name.as_ptr(), null_mut());
        (kernel != 0).then(|| Function(Mutex::new(kernel)))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        unsafe { (get().cl.clReleaseProgram)(self.0) };
    }
}

/// An OpenCL kernel, locked while its arguments are set.
pub struct Function(Mutex<Handle>);

impl Function {
    pub unsafe fn arguments(&self) -> usize {
        let mut count = 0;
        (get().cl.clGetKernelInfo)(*self.0.lock().unwrap(), KERNEL_NUM_ARGS, 4, &mut count, null_mut());
        count as usize
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        unsafe { (get().cl.clReleaseKernel)(*self.0.get_mut().unwrap()) };
    }
}

/// An OpenCL command queue.
pub struct Engine(Handle);

impl Engine {
    pub fn new() -> Self {
        let Runtime { cl, context, device, .. } = get();
        Self(unsafe { (cl.clCreateCommandQueueWithProperties)(*context, *device, null(), null_mut()) })
    }

    /// Runs a kernel to its end.
    pub unsafe fn run(&self, function: &Function, arguments: &[u64], groups: usize, group_size: usize) {
        let (cl, kernel) = (&get().cl, function.0.lock().unwrap());
        let check = |call, code| {
            if code != 0 {
                crate::fatal(&format!("{call} gave {code}"));
            }
        };
        for (argument, index) in arguments.iter().zip(0..) {
            check("clSetKernelArg", (cl.clSetKernelArg)(*kernel, index, 8, argument));
        }
        let size = groups * group_size;
        let code =
            (cl.clEnqueueNDRangeKernel)(self.0, *kernel, 1, null(), &size, &group_size, 0, null(), null());
        check("clEnqueueNDRangeKernel", code);
        check("clFinish", (cl.clFinish)(self.0));
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        unsafe { (get().cl.clReleaseCommandQueue)(self.0) };
    }
}
