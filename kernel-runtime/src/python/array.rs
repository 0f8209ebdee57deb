//! Python's arrays as arguments.

use super::stream::Earlier;
use super::{capsule, runtime_named};
use crate::foreign::{Borrowed, BorrowedMut, Stream, Tensor, TensorElement};
use crate::{Buffer, Device, Error, Runtime};
use pyo3::exceptions::PyTypeError;
use pyo3::{FromPyObject, PyAny, PyErr, PyResult};
use std::ops::{Deref, DerefMut};

/// A Python array that a kernel reads, as a [`Buffer`] over the same memory.
///
/// It must hold `T` and be contiguous in row-major order. Before it is used it waits, without the GIL, for the
/// work that was in its library's current stream.
#[derive(Debug)]
pub struct Array<T>(Borrowed<T>, Device, Earlier);

/// An [`Array`] that a kernel may write. A read-only array is refused.
#[derive(Debug)]
pub struct ArrayMut<T>(BorrowedMut<T>, Device, Earlier);

type Borrow<B> = fn(&Runtime, Tensor, Stream) -> Result<B, Error>;

fn take<T: TensorElement, B>(
    object: &pyo3::Bound<'_, PyAny>,
    borrow: Borrow<B>,
) -> PyResult<(B, Device, Earlier)> {
    let (py, (tensor, stream)) = (object.py(), capsule::import(object)?);
    tensor.check_type::<T>().map_err(|error| PyTypeError::new_err(error.to_string()))?;
    let rt = runtime_named(py, tensor.device_name()?)?;
    let device = rt.devices()[0].clone();
    let earlier = Earlier::new(&device, stream)?;
    Ok((borrow(rt, tensor, Stream::NONE)?, device, earlier))
}

macro_rules! argument {
    ($array:ident, $borrow:ident) => {
        impl<T: TensorElement> FromPyObject<'_, '_> for $array<T> {
            type Error = PyErr;

            fn extract(object: pyo3::Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
                take::<T, _>(&object, Runtime::$borrow)
                    .map(|(borrowed, device, earlier)| Self(borrowed, device, earlier))
            }
        }

        impl<T> $array<T> {
            /// The length of each axis, those within an element included.
            pub fn shape(&self) -> Vec<usize> {
                let shape = self.0.tensor().expect("it was made from a tensor").shape();
                shape.iter().map(|&length| length as usize).collect()
            }

            /// The device that holds it, on which to [`allocate`](Device::allocate) further buffers.
            pub fn device(&self) -> &Device {
                &self.1
            }
        }

        impl<T> Deref for $array<T> {
            type Target = Buffer<T>;

            fn deref(&self) -> &Buffer<T> {
                self.2.finish(&self.1, &self.0.storage);
                &self.0
            }
        }
    };
}
argument!(Array, borrow);
argument!(ArrayMut, borrow_mut);

impl<T> DerefMut for ArrayMut<T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        self.2.finish(&self.1, &self.0.storage);
        &mut self.0
    }
}
