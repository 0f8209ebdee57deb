//! A DLPack tensor, and the element types that one can hold.

use super::dlpack::{self, Layout, Managed};
use crate::device::select::DeviceName;
use crate::{Element, Error};
use std::ffi::c_void;
use std::ptr::NonNull;

/// The type of a tensor's numbers: DLPack's `DLDataType`. It displays as NumPy names it, such as `float32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl std::fmt::Display for DataType {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { code, bits, lanes } = *self;
        match ["int", "uint", "float", "handle", "bfloat", "complex", "bool"].get(usize::from(code)) {
            Some(&"bool") => write!(formatter, "bool"),
            Some(kind) => write!(formatter, "{kind}{bits}"),
            None => write!(formatter, "DLPack's type {code} of {bits} bits"),
        }?;
        if lanes == 1 { Ok(()) } else { write!(formatter, "x{lanes}") }
    }
}

/// An element that a tensor can hold: a number, or an array of such elements, which takes the tensor's last axes.
///
/// A struct of one kind of number may implement it too, as the array of its fields would.
pub trait TensorElement: Element {
    /// The type of its numbers.
    const DATA_TYPE: DataType;

    /// The lengths of the axes within one element.
    fn axes() -> Vec<usize> {
        Vec::new()
    }
}

macro_rules! numbers {
    ($($code:literal: $($number:ty)*;)*) => {$($(
        impl TensorElement for $number {
            const DATA_TYPE: DataType = DataType { code: $code, bits: 8 * size_of::<Self>() as u8, lanes: 1 };
        }
    )*)*};
}
numbers!(0: i8 i16 i32 i64; 1: u8 u16 u32 u64; 2: half::f16 f32 f64; 4: half::bf16;);

impl<T: TensorElement, const N: usize> TensorElement for [T; N] {
    const DATA_TYPE: DataType = T::DATA_TYPE;

    fn axes() -> Vec<usize> {
        [N].into_iter().chain(T::axes()).collect()
    }
}

/// [`TensorElement::axes`], once it is known that they cover an element exactly.
pub(super) fn element_axes<T: TensorElement>() -> Vec<usize> {
    let (axes, bytes) = (T::axes(), usize::from(T::DATA_TYPE.bits / 8));
    assert_eq!(axes.iter().product::<usize>() * bytes, size_of::<T>(), "an element's numbers fill it");
    axes
}

/// An owned `DLManagedTensorVersioned` of DLPack 1. Dropping it calls its deleter.
pub struct Tensor(NonNull<Managed>);

// SAFETY: DLPack lets any thread call the deleter, and nothing changes the description.
unsafe impl Send for Tensor {}
// SAFETY: as above.
unsafe impl Sync for Tensor {}

impl Tensor {
    /// Takes a tensor over. One of another major version is deleted and refused.
    ///
    /// # Safety
    ///
    /// `tensor` points to a valid `DLManagedTensorVersioned`, which no one else will delete. Until this value is
    /// dropped, nothing else writes its elements, or reads them while it is borrowed mutably, except the work that is
    /// already in the stream that it is borrowed with.
    pub unsafe fn from_raw(tensor: NonNull<c_void>) -> Result<Self, Error> {
        let tensor = Self(tensor.cast());
        // SAFETY: every version starts with its number.
        match unsafe { (*tensor.0.as_ptr()).version } {
            [1, _] => Ok(tensor),
            [major, minor] => {
                Err(Error::usage(format!("the tensor is of DLPack {major}.{minor}, and 1 is needed")))
            }
        }
    }

    /// Gives up the `DLManagedTensorVersioned`. Whoever takes it must call its deleter.
    pub fn into_raw(self) -> NonNull<c_void> {
        std::mem::ManuallyDrop::new(self).0.cast()
    }

    /// # Safety
    ///
    /// As for [`Managed::holding`].
    pub(crate) unsafe fn holding(layout: Layout, flags: u64, owner: impl Send + 'static) -> Self {
        // SAFETY: as promised.
        Self(NonNull::new(unsafe { Managed::holding(layout, flags, owner) }).expect("it was boxed"))
    }

    pub(crate) fn managed(&self) -> &Managed {
        // SAFETY: it is valid, and of this layout, until it is deleted.
        unsafe { self.0.as_ref() }
    }

    fn each_axis(&self, numbers: *const i64) -> &[i64] {
        match usize::try_from(self.managed().layout.axes) {
            // SAFETY: a valid tensor has a number for each axis.
            Ok(axes) if !numbers.is_null() => unsafe { std::slice::from_raw_parts(numbers, axes) },
            _ => &[],
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[i64] {
        self.each_axis(self.managed().layout.shape)
    }

    /// The type of its numbers.
    pub fn data_type(&self) -> DataType {
        self.managed().layout.data_type
    }

    /// The address of its first element, on its device.
    pub fn as_ptr(&self) -> *mut c_void {
        let layout = &self.managed().layout;
        layout.data.wrapping_byte_add(layout.byte_offset as usize)
    }

    /// The name of the device that holds it, such as `cpu` or `cuda:1`. It fails for any but those two kinds.
    pub fn device(&self) -> Result<String, Error> {
        self.device_name().map(|name| name.to_string())
    }

    pub(crate) fn device_name(&self) -> Result<DeviceName, Error> {
        match self.managed().layout {
            Layout { device_type: dlpack::CPU | dlpack::CUDA_HOST, .. } => {
                Ok(DeviceName { kind: "cpu", index: None })
            }
            Layout { device_type: dlpack::CUDA | dlpack::CUDA_MANAGED, device_id, .. } => {
                Ok(DeviceName { kind: "cuda", index: Some(device_id as usize) })
            }
            Layout { device_type, .. } => Err(Error::usage(format!(
                "the tensor is on a device of DLPack's type {device_type}, and only cpu and cuda share memory"
            ))),
        }
    }

    /// Fails unless what is written to it will reach its owner.
    pub(super) fn check_writable(&self) -> Result<(), Error> {
        let reason = match self.managed().flags {
            flags if flags & dlpack::READ_ONLY != 0 => "is read-only",
            flags if flags & dlpack::IS_COPIED != 0 => "is a copy that its owner will not see",
            _ => return Ok(()),
        };
        Err(Error::usage(format!("the tensor {reason}, so it cannot be an output")))
    }

    pub(crate) fn check_type<T: TensorElement>(&self) -> Result<(), Error> {
        if self.data_type() == T::DATA_TYPE {
            return Ok(());
        }
        Err(Error::usage(format!("the tensor holds {}, but {} is needed", self.data_type(), T::DATA_TYPE)))
    }

    /// How many `T` it holds, if it is a run of them with no gaps.
    pub(super) fn length<T: TensorElement>(&self) -> Result<usize, Error> {
        self.check_type::<T>()?;
        let (shape, inner) = (self.shape(), element_axes::<T>());
        let refuse = |reason: String| Error::usage(format!("the tensor of shape {shape:?} {reason}"));
        let (outer, last) = shape.split_at(shape.len().saturating_sub(inner.len()));
        if !last.iter().copied().eq(inner.iter().map(|&length| length as i64)) {
            return Err(refuse(format!("must end in {inner:?}, the shape of one element")));
        }
        let product = |lengths: &[i64]| {
            lengths.iter().try_fold(1usize, |product, &length| product.checked_mul(length.try_into().ok()?))
        };
        let length = product(shape).and(product(outer)).ok_or_else(|| refuse("cannot exist".into()))?;
        let (strides, mut expected) = (self.each_axis(self.managed().layout.strides), 1i64);
        for (&axis, &stride) in shape.iter().zip(strides).rev() {
            if stride != expected && axis != 1 && length != 0 {
                return Err(refuse(format!(
                    "has strides {strides:?}, but must be contiguous in row-major order"
                )));
            }
            expected = expected.wrapping_mul(axis);
        }
        Ok(length)
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        // SAFETY: every version has its deleter here, and this value is the tensor's one owner.
        unsafe {
            if let Some(deleter) = (*self.0.as_ptr()).deleter {
                deleter(self.0.as_ptr());
            }
        }
    }
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Tensor({}, {:?})", self.data_type(), self.shape())
    }
}
