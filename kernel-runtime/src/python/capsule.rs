//! DLPack's protocols for Python: capsules, versioned or not, and the table of C functions that skips them.

use crate::foreign::dlpack::{self, Layout};
use crate::foreign::{Stream, Tensor};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use pyo3::{ffi, intern};
use std::ffi::{CStr, c_int, c_void};
use std::ptr::{NonNull, null_mut};

/// A capsule's name, and the name that says that its tensor has been taken.
const VERSIONED: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];
const UNVERSIONED: [&CStr; 2] = [c"dltensor", c"used_dltensor"];

/// `DLManagedTensor`, from before version 1.
#[repr(C)]
struct Unversioned {
    layout: Layout,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// Deletes one when dropped.
struct OwnedUnversioned(*mut Unversioned);

// SAFETY: DLPack lets any thread call the deleter.
unsafe impl Send for OwnedUnversioned {}

impl Drop for OwnedUnversioned {
    fn drop(&mut self) {
        // SAFETY: this is the tensor's one owner.
        unsafe { (*self.0).deleter.map(|deleter| deleter(self.0)) };
    }
}

/// `DLPackExchangeAPI`. Another major version keeps only the first field.
#[repr(C)]
struct Exchange {
    version: [u32; 2],
    earlier: *const c_void,
    allocate: *const c_void,
    export: unsafe extern "C" fn(object: *mut ffi::PyObject, tensor: *mut *mut c_void) -> c_int,
    import: *const c_void,
    describe: *const c_void,
    current_stream: unsafe extern "C" fn(device_type: i32, device_id: i32, stream: *mut *mut c_void) -> c_int,
}

fn is_on_card(device_type: i32) -> bool {
    matches!(device_type, dlpack::CUDA | dlpack::CUDA_MANAGED)
}

/// An array's tensor, and the stream after which it is ready.
pub(super) fn import(object: &Bound<'_, PyAny>) -> PyResult<(Tensor, Stream)> {
    if let Some(table) = object.get_type().getattr_opt(intern!(object.py(), "__dlpack_c_exchange_api__"))?
        && let Ok(table) = table.cast::<PyCapsule>()
    {
        let table = table.pointer_checked(Some(c"dlpack_exchange_api"))?.cast::<Exchange>();
        // SAFETY: a capsule of that name holds the table for this type, which lives as long as the process.
        unsafe {
            if table.cast::<u32>().read() == dlpack::VERSION[0] {
                return through_table(object, table.as_ref());
            }
        }
    }
    through_capsule(object)
}

/// PyTorch's `__dlpack__` is written in Python, and takes longer than a launch.
///
/// # Safety
///
/// The table is that of the object's type.
unsafe fn through_table(object: &Bound<'_, PyAny>, table: &Exchange) -> PyResult<(Tensor, Stream)> {
    let check = |status| if status == 0 { Ok(()) } else { Err(PyErr::fetch(object.py())) };
    let (mut tensor, mut stream) = (null_mut(), null_mut());
    // SAFETY: the functions are as DLPack specifies them. What Python's other threads do is its program's concern.
    unsafe {
        check((table.export)(object.as_ptr(), &mut tensor))?;
        let tensor = Tensor::from_raw(NonNull::new(tensor).ok_or_else(|| PyErr::fetch(object.py()))?)?;
        let Layout { device_type, device_id, .. } = tensor.managed().layout;
        if !is_on_card(device_type) {
            return Ok((tensor, Stream::NONE));
        }
        check((table.current_stream)(device_type, device_id, &mut stream))?;
        Ok((tensor, Stream::from_raw(stream)))
    }
}

fn through_capsule(object: &Bound<'_, PyAny>) -> PyResult<(Tensor, Stream)> {
    let py = object.py();
    let Some(export) = object.getattr_opt(intern!(py, "__dlpack__"))? else {
        let name = object.get_type().name()?;
        return Err(PyTypeError::new_err(format!("an array with `__dlpack__` is needed, not a `{name}`")));
    };
    // With no `stream`, an array on a card has the legacy default stream wait for its work. Not all libraries do
    // so unasked, and those on the CPU refuse to be asked.
    let (device_type, _): (i32, i32) = object.call_method0(intern!(py, "__dlpack_device__"))?.extract()?;
    let options = PyDict::new(py);
    options.set_item(intern!(py, "stream"), is_on_card(device_type).then_some(1))?;
    options.set_item(intern!(py, "max_version"), (dlpack::VERSION[0], dlpack::VERSION[1]))?;
    let capsule = match export.call((), Some(&options)) {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            options.del_item(intern!(py, "max_version"))?;
            export.call((), Some(&options))
        }
        outcome => outcome,
    };
    let capsule = capsule?.cast_into::<PyCapsule>()?;
    let is_versioned = capsule.is_valid_checked(Some(VERSIONED[0]));
    let [name, used] = if is_versioned { VERSIONED } else { UNVERSIONED };
    let pointer = capsule.pointer_checked(Some(name))?;
    // SAFETY: a capsule of that name holds such a tensor, and renaming it makes the tensor ours. What Python's other
    // threads do is its program's concern.
    let tensor = unsafe {
        ffi::PyCapsule_SetName(capsule.as_ptr(), used.as_ptr());
        if is_versioned {
            Tensor::from_raw(pointer)?
        } else {
            let owned = OwnedUnversioned(pointer.as_ptr().cast());
            Tensor::holding((*owned.0).layout, 0, owned)
        }
    };
    Ok((tensor, Stream::DEFAULT))
}

/// A capsule that deletes its tensor unless a consumer has taken that.
pub(super) fn export(py: Python<'_>, tensor: Tensor, is_versioned: bool) -> PyResult<Bound<'_, PyCapsule>> {
    unsafe extern "C" fn delete_unversioned(tensor: *mut Unversioned) {
        // SAFETY: both were made below, and a deleter is called once.
        drop(unsafe { Tensor::from_raw(NonNull::new_unchecked(Box::from_raw(tensor).manager)) });
    }
    unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
        // SAFETY: a capsule that has kept its name still owns its tensor.
        unsafe {
            let holds = |name: &CStr| {
                (ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0)
                    .then(|| ffi::PyCapsule_GetPointer(capsule, name.as_ptr()))
            };
            drop(holds(VERSIONED[0]).map(|tensor| Tensor::from_raw(NonNull::new_unchecked(tensor))));
            drop(holds(UNVERSIONED[0]).map(|tensor| OwnedUnversioned(tensor.cast())));
        }
    }
    let (layout, mut pointer) = (tensor.managed().layout, tensor.into_raw());
    if !is_versioned {
        let old = Unversioned { layout, manager: pointer.as_ptr(), deleter: Some(delete_unversioned) };
        pointer = NonNull::from(Box::leak(Box::new(old))).cast();
    }
    let [name, _] = if is_versioned { VERSIONED } else { UNVERSIONED };
    // SAFETY: the destructor fits the name.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, pointer, name, Some(destroy)) }
}
