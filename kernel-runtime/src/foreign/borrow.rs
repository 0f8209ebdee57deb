//! Buffers over memory that another library owns.

use super::{Shared, Tensor, TensorElement};
use crate::device::host_memory::HostMemory;
use crate::engine::Engine;
use crate::memory::Storage;
use crate::{Buffer, Device, Element, Error, Runtime};
use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// The CUDA stream in which a memory's owner may still have work on it. The CPU ignores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(Option<usize>);

impl Stream {
    /// The owner has no unfinished work on the memory.
    pub const NONE: Self = Self(None);
    /// CUDA's legacy default stream, which PyTorch and CuPy use unless told otherwise.
    pub const DEFAULT: Self = Self(Some(1));

    /// Any stream.
    ///
    /// # Safety
    ///
    /// `stream` is a `CUstream` or `cudaStream_t` of the card's primary context, which lives while this is used.
    pub unsafe fn from_raw(stream: *mut c_void) -> Self {
        Self(Some(stream.expose_provenance()))
    }

    /// To the driver, null also means the legacy default stream.
    #[cfg(feature = "python")]
    pub(crate) fn is_default(self) -> bool {
        matches!(self.0, Some(0 | 1))
    }
}

/// A buffer that reads another library's memory. Dropping it waits for its tasks, suspended ones included, and then
/// gives the memory back. A [`Graph`](crate::Graph) that still holds the buffer fails from then on.
#[derive(Debug)]
pub struct Borrowed<T> {
    buffer: Buffer<T>,
    loan: Loan,
}

/// A [`Borrowed`] buffer that kernels may also write.
#[derive(Debug)]
pub struct BorrowedMut<T>(Borrowed<T>);

/// Apart from the buffer, which its user could swap for another.
struct Loan {
    storage: Arc<Storage>,
    engine: Arc<Engine>,
    tensor: Option<Tensor>,
}

impl<T> Borrowed<T> {
    /// The tensor that it was made from, if it was.
    pub fn tensor(&self) -> Option<&Tensor> {
        self.loan.tensor.as_ref()
    }
}

impl<T> BorrowedMut<T> {
    /// The tensor that it was made from, if it was.
    pub fn tensor(&self) -> Option<&Tensor> {
        self.0.tensor()
    }
}

impl<T> Deref for Borrowed<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<T> Deref for BorrowedMut<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.0
    }
}

impl<T> DerefMut for BorrowedMut<T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        &mut self.0.buffer
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // The buffer went first, so any other holder is a task or a graph.
        if Arc::get_mut(&mut self.storage).is_none() {
            let _ = self
                .engine
                .on_host(&self.storage, true, |_| Ok(self.storage.surrender("given back to its owner")));
        }
    }
}

impl std::fmt::Debug for Loan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Loan").field(&self.tensor).finish()
    }
}

impl Runtime {
    /// A buffer over a tensor's elements, once the work that is in `stream` has finished.
    ///
    /// The tensor must hold `T`, be contiguous in row-major order, and lie on a device that this runtime has open.
    pub fn borrow<T: TensorElement>(&self, tensor: Tensor, stream: Stream) -> Result<Borrowed<T>, Error> {
        let (length, device) = (tensor.length::<T>()?, self.device_named(tensor.device_name()?)?);
        device.wait_for(stream)?;
        // SAFETY: whoever made the tensor answers for its memory, and the loan keeps it.
        let mut borrowed = unsafe { device.wrap(tensor.as_ptr().cast(), length) }?;
        borrowed.loan.tensor = Some(tensor);
        Ok(borrowed)
    }

    /// As [`borrow`](Self::borrow), for an output. A read-only tensor is refused.
    pub fn borrow_mut<T: TensorElement>(
        &self,
        tensor: Tensor,
        stream: Stream,
    ) -> Result<BorrowedMut<T>, Error> {
        tensor.check_writable()?;
        self.borrow(tensor, stream).map(BorrowedMut)
    }
}

impl Device {
    /// A buffer over `length` elements in this device's memory, once the work that is in `stream` has finished.
    ///
    /// # Safety
    ///
    /// The elements are initialised once that work has finished. They stay allocated, and nothing else writes them,
    /// until the result has been dropped. On `cuda` they belong to the card's primary context.
    pub unsafe fn borrow_raw<T: Element>(
        &self,
        start: *const T,
        length: usize,
        stream: Stream,
    ) -> Result<Borrowed<T>, Error> {
        #[cfg(feature = "cuda")]
        if let (Shared::Cuda(neighbours), 1..) = (Shared::of(self)?, length) {
            self.open().place().call(|| neighbours.check_address(start.addr() as u64))?;
        }
        self.wait_for(stream)?;
        // SAFETY: as promised.
        unsafe { self.wrap(start, length) }
    }

    /// As [`borrow_raw`](Self::borrow_raw), for an output.
    ///
    /// # Safety
    ///
    /// The same, and the elements may be written, and nothing else reads them meanwhile either.
    pub unsafe fn borrow_raw_mut<T: Element>(
        &self,
        start: *mut T,
        length: usize,
        stream: Stream,
    ) -> Result<BorrowedMut<T>, Error> {
        // SAFETY: as promised.
        unsafe { self.borrow_raw(start, length, stream) }.map(BorrowedMut)
    }

    /// The caller waits, and not the device's queue, where an urgent task could get stuck behind the owner's work.
    pub(crate) fn wait_for(&self, stream: Stream) -> Result<(), Error> {
        match (Shared::of(self)?, stream.0) {
            #[cfg(feature = "cuda")]
            (Shared::Cuda(neighbours), Some(stream)) => {
                self.open().place().call(|| neighbours.finish(stream))
            }
            _ => Ok(()),
        }
    }

    /// Whether borrowing would not have to wait.
    #[cfg(feature = "python")]
    pub(crate) fn is_idle(&self, stream: Stream) -> Result<bool, Error> {
        match (Shared::of(self)?, stream.0) {
            #[cfg(feature = "cuda")]
            (Shared::Cuda(neighbours), Some(stream)) => {
                self.open().place().call(|| neighbours.is_idle(stream))
            }
            _ => Ok(true),
        }
    }

    /// # Safety
    ///
    /// As for [`Self::borrow_raw`], and the owner's work has finished.
    unsafe fn wrap<T: Element>(&self, start: *const T, length: usize) -> Result<Borrowed<T>, Error> {
        const {
            assert!(
                T::__LAYOUT.plain,
                "borrowed memory holds numbers, their arrays, or padding-free `#[repr(C)]` structs"
            )
        };
        let (device, is_cpu) = (self.open(), self.kind() == "cpu");
        let buffer = Buffer::<T>::zeros(&self.engine, length, Some(device.place))?;
        let (storage, address) = (buffer.storage.clone(), start.expose_provenance() as u64);
        // A GPU loads up to 16 bytes of an element at once.
        let alignment = if is_cpu { align_of::<T>() } else { 1 << (size_of::<T>() | 16).trailing_zeros() };
        let memory = match storage.bytes {
            // A kernel's failed access lands on element 0, so an empty buffer needs memory of its own.
            0 => None,
            _ if address == 0 || !address.is_multiple_of(alignment as u64) => {
                return Err(Error::usage(format!(
                    "the elements start at {address:#x}, which must be a multiple of {alignment} and not null"
                )));
            }
            bytes if is_cpu => {
                // SAFETY: as promised, since the loan takes the memory away again.
                Some(Box::new(unsafe { HostMemory::borrowed(start.cast_mut().cast(), bytes) }) as _)
            }
            bytes => Some(device.call(|backend| backend.borrow(address, bytes))?),
        };
        storage.adopt(address, memory);
        Ok(Borrowed { buffer, loan: Loan { storage, engine: self.engine.clone(), tensor: None } })
    }
}
