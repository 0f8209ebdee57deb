//! Handing a buffer's memory to another library.

use super::dlpack::{self, Layout};
use super::tensor::element_axes;
use super::{Shared, Tensor, TensorElement};
use crate::memory::Surrendered;
use crate::{Buffer, Device, Error, exit};

/// What a lent tensor's deleter drops.
struct Lent {
    device: exit::DriverOwned<Shared>,
    _memory: Surrendered,
    _shape_and_strides: [Vec<i64>; 2],
}

impl Drop for Lent {
    fn drop(&mut self) {
        match &*self.device {
            Shared::Cpu => {}
            // DLPack lets a consumer delete a tensor that its streams have yet to use, and the memory is reused at once.
            #[cfg(feature = "cuda")]
            Shared::Cuda(neighbours) => _ = exit::try_call(|| neighbours.finish_all()),
        }
    }
}

impl<T: TensorElement> Buffer<T> {
    /// Hands its memory to a DLPack tensor on `device`, after its tasks. Nothing is copied if it is there already.
    ///
    /// `shape` counts elements, and an element that is an array adds its own axes. The tensor is ready for use in any
    /// stream, and may outlive the runtime. The buffer is left poisoned, and takes new memory if it is written again.
    /// If this fails, it keeps its contents.
    pub fn lend(&mut self, device: &Device, shape: &[usize]) -> Result<Tensor, Error> {
        let lengths: Result<Vec<i64>, _> =
            shape.iter().chain(&element_axes::<T>()).map(|&n| n.try_into()).collect();
        let count = shape.iter().try_fold(1usize, |count, &length| count.checked_mul(length));
        let Some(shape) = lengths.ok().filter(|_| count == Some(self.len())) else {
            return Err(Error::usage(format!(
                "a buffer of {} elements cannot have shape {shape:?}",
                self.len()
            )));
        };
        if self.storage.borrowed().is_some() {
            return Err(Error::usage("a borrowed buffer cannot be lent on".into()));
        }
        if self.bytes().len() != self.storage.bytes {
            return Err(Error::usage("a part of a buffer cannot be lent".into()));
        }
        let shared = Shared::of(device)?;
        device.check_own(self)?;
        let place = device.open().place;
        let memory = self.engine.on_host(&self.storage, true, |pace| {
            self.storage.check_poison()?;
            device.open().place().lost().cloned().map_or(Ok(()), Err)?;
            self.storage.hand_over(place, pace)
        })?;
        let strides: Vec<i64> = (1..=shape.len())
            .map(|axis| shape[axis..].iter().fold(1i64, |all, &n| all.saturating_mul(n)))
            .collect();
        let layout = Layout {
            data: std::ptr::with_exposed_provenance_mut(memory.address() as usize),
            device_type: if matches!(shared, Shared::Cpu) { dlpack::CPU } else { dlpack::CUDA },
            device_id: device.open().description.index as i32,
            axes: shape.len() as i32,
            data_type: T::DATA_TYPE,
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        let lent = Lent { device: shared.into(), _memory: memory, _shape_and_strides: [shape, strides] };
        // SAFETY: it holds the memory and both vectors.
        Ok(unsafe { Tensor::holding(layout, 0, lent) })
    }
}
