//! The C layouts of DLPack, from `dlpack.h` 1.4.

use super::DataType;
use std::ffi::c_void;

/// The version that lent tensors claim. They use nothing newer.
pub(crate) const VERSION: [u32; 2] = [1, 0];
pub(crate) const READ_ONLY: u64 = 1;
pub(crate) const IS_COPIED: u64 = 2;

/// `DLDeviceType`.
pub(crate) const CPU: i32 = 1;
pub(crate) const CUDA: i32 = 2;
pub(crate) const CUDA_HOST: i32 = 3;
pub(crate) const CUDA_MANAGED: i32 = 13;

/// `DLTensor`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Layout {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub axes: i32,
    pub data_type: DataType,
    pub shape: *const i64,
    /// In elements. Null stands for row-major order.
    pub strides: *const i64,
    pub byte_offset: u64,
}

/// `DLManagedTensorVersioned`. Another major version keeps only the fields up to `flags`.
#[repr(C)]
pub(crate) struct Managed {
    pub version: [u32; 2],
    pub manager: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub layout: Layout,
}

impl Managed {
    /// A tensor whose deleter drops `owner`.
    ///
    /// # Safety
    ///
    /// What `layout` points to lives as long as `owner`, wherever that is moved.
    pub unsafe fn holding<Owner: Send + 'static>(layout: Layout, flags: u64, owner: Owner) -> *mut Self {
        unsafe extern "C" fn delete<Owner>(tensor: *mut Managed) {
            // SAFETY: both were boxed below, and a deleter is called once.
            drop(unsafe { Box::from_raw(Box::from_raw(tensor).manager.cast::<Owner>()) });
        }
        let manager = Box::into_raw(Box::new(owner)).cast();
        Box::into_raw(Box::new(Self {
            version: VERSION,
            manager,
            deleter: Some(delete::<Owner>),
            flags,
            layout,
        }))
    }
}
