//! Finding the Level Zero loader and its drivers, and making calls.

use super::bindings::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// A call that did not succeed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failure {
    pub call: &'static str,
    pub result: ze_result_t,
}

/// Calls a function of the loader, and gives `Result<(), Failure>`.
macro_rules! call {
    ($loader:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match $loader.$function($($argument),*) {
            ze_result_t::ZE_RESULT_SUCCESS => Ok(()),
            result => Err($crate::device::level_zero::loader::Failure { call: stringify!($function), result }),
        }
    };
}
pub(super) use call;

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let meaning = match self.result {
            ze_result_t::ZE_RESULT_ERROR_DEVICE_LOST => " (device lost)",
            ze_result_t::ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET => " (the device needs a reset)",
            ze_result_t::ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY => " (out of host memory)",
            ze_result_t::ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY => " (out of device memory)",
            ze_result_t::ZE_RESULT_ERROR_MODULE_BUILD_FAILURE => " (the build failed)",
            ze_result_t::ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS => " (no permission)",
            ze_result_t::ZE_RESULT_ERROR_UNSUPPORTED_SIZE => " (unsupported size)",
            ze_result_t::ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION => " (too many lanes for this kernel)",
            _ => "",
        };
        write!(formatter, "{} gave {:#x}{meaning}", self.call, self.result.0)
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.to_string()
    }
}

/// Asks for a count and then for that many items, each of which starts as `blank`.
pub(super) fn list<T: Clone>(
    blank: T,
    query: impl Fn(*mut u32, *mut T) -> Result<(), Failure>,
) -> Result<Vec<T>, Failure> {
    let mut count = 0;
    query(&mut count, null_mut())?;
    let mut items = vec![blank; count as usize];
    if count > 0 {
        query(&mut count, items.as_mut_ptr())?;
    }
    items.truncate(count as usize);
    Ok(items)
}

pub(super) struct Drivers {
    pub loader: Loader,
    pub handles: Vec<ze_driver_handle_t>,
}

// SAFETY: driver handles belong to no thread.
unsafe impl Send for Drivers {}
// SAFETY: every call on a driver handle is free-threaded.
unsafe impl Sync for Drivers {}

/// Level Zero has no way to shut down, so it is loaded once and for good.
pub(super) fn drivers() -> Result<&'static Drivers, String> {
    static DRIVERS: OnceLock<Result<Drivers, String>> = OnceLock::new();
    DRIVERS.get_or_init(load).as_ref().map_err(String::clone)
}

/// `ze_init_driver_type_desc_t`, which came with version 1.10, after the header that the bindings are made from.
#[repr(C)]
struct InitDriverTypes {
    stype: ze_structure_type_t,
    next: *const c_void,
    flags: u32,
}

const INIT_DRIVER_TYPE_DESC: ze_structure_type_t = 0x0002_0021;
const INIT_DRIVER_TYPE_GPU: u32 = 1;
type InitDrivers =
    unsafe extern "C" fn(*mut u32, *mut ze_driver_handle_t, *const InitDriverTypes) -> ze_result_t;

fn load() -> Result<Drivers, String> {
    let name = if cfg!(windows) { "ze_loader.dll" } else { "libze_loader.so.1" };
    // SAFETY: the system's loader is trusted, its functions have the types of its specification, and every
    // pointer is to a live value of the right type or count.
    unsafe {
        let library = libloading::Library::new(name)
            .map_err(|error| format!("no Level Zero loader is installed ({error})"))?;
        let init_drivers = library.get::<InitDrivers>(b"zeInitDrivers").map(|symbol| *symbol);
        let loader = Loader::from_library(library)
            .map_err(|error| format!("the Level Zero loader is too old ({error})"))?;
        let types =
            InitDriverTypes { stype: INIT_DRIVER_TYPE_DESC, next: null(), flags: INIT_DRIVER_TYPE_GPU };
        let newer = init_drivers.ok().and_then(|init| {
            let query = |count, handles| match init(count, handles, &types) {
                ze_result_t::ZE_RESULT_SUCCESS => Ok(()),
                result => Err(Failure { call: "zeInitDrivers", result }),
            };
            list(null_mut(), query).ok().filter(|handles| !handles.is_empty())
        });
        let older = || {
            call!(loader, zeInit(0))?;
            list(null_mut(), |count, handles| call!(loader, zeDriverGet(count, handles)))
        };
        let handles = newer.map_or_else(older, Ok).map_err(|failure| match failure.result {
            ze_result_t::ZE_RESULT_ERROR_UNINITIALIZED => "no Level Zero driver found a GPU".into(),
            _ => failure.to_string(),
        });
        match handles {
            Ok(handles) => Ok(Drivers { loader, handles }),
            Err(reason) => {
                // It may have started threads and registered exit handlers.
                std::mem::forget(loader);
                Err(reason)
            }
        }
    }
}
