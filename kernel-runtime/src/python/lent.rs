//! A buffer as a result for Python.

use super::capsule;
use crate::foreign::{Tensor, TensorElement};
use crate::{Buffer, Device};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use std::sync::Arc;

/// A buffer's memory, which any library's `from_dlpack` takes without a copy.
#[pyclass(frozen, module = "kernel_runtime")]
#[derive(Debug)]
pub struct Lent(Arc<Tensor>);

/// Does [`Buffer::lend`] without the GIL, for a function to return.
pub fn lend<T: TensorElement>(
    py: Python<'_>,
    mut buffer: Buffer<T>,
    device: &Device,
    shape: &[usize],
) -> PyResult<Lent> {
    Ok(Lent(Arc::new(py.detach(|| buffer.lend(device, shape))?)))
}

#[pymethods]
impl Lent {
    /// Its tasks have finished, so no stream need wait.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(stream);
        if copy == Some(true) || dl_device.is_some_and(|device| device != self.__dlpack_device__()) {
            return Err(PyBufferError::new_err("this array is lent only where it is, and never copied"));
        }
        // SAFETY: the new tensor holds the one that it describes.
        let tensor = unsafe { Tensor::holding(self.0.managed().layout, 0, self.0.clone()) };
        capsule::export(py, tensor, max_version.is_some_and(|(major, _)| major >= 1))
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        let layout = &self.0.managed().layout;
        (layout.device_type, layout.device_id)
    }
}
