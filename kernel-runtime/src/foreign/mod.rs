//! Other libraries' memory, on `cpu` and `cuda`, without a copy.
//!
//! | from | to | call |
//! | --- | --- | --- |
//! | a DLPack tensor | a buffer | [`Runtime::borrow`](crate::Runtime::borrow), [`borrow_mut`](crate::Runtime::borrow_mut) |
//! | a pointer and a stream | a buffer | [`Device::borrow_raw`](crate::Device::borrow_raw), [`borrow_raw_mut`](crate::Device::borrow_raw_mut) |
//! | a buffer | a DLPack tensor | [`Buffer::lend`](crate::Buffer::lend) |
//!
//! Borrowing waits for the owner's [`Stream`], and giving back waits for the buffer's tasks. In between, the owner
//! leaves the memory alone, and tasks that use it run only on its device.
//!
//! ```
//! use kernel_runtime::foreign::Stream;
//! use kernel_runtime::prelude::*;
//!
//! #[kernel]
//! fn negate(values: &mut [i32]) {
//!     #[parallel]
//!     for i in 0..values.len() {
//!         values[i] = -values[i];
//!     }
//! }
//!
//! # fn main() -> Result<(), kernel_runtime::Error> {
//! let rt = Runtime::builder().devices("cpu").build()?;
//! let mut theirs = vec![1, -2];
//! // SAFETY: the vector outlives the loan, and is not touched meanwhile.
//! let mut values = unsafe { rt.devices()[0].borrow_raw_mut(theirs.as_mut_ptr(), theirs.len(), Stream::NONE) }?;
//! rt.submit(negate_task(&mut values))?;
//! drop(values);
//! assert_eq!(theirs, [-1, 2]);
//! # Ok(())
//! # }
//! ```

mod borrow;
pub(crate) mod dlpack;
mod lend;
mod tensor;
#[cfg(test)]
mod tests;

pub use borrow::{Borrowed, BorrowedMut, Stream};
pub use tensor::{DataType, Tensor, TensorElement};

use crate::{Device, Error};

/// A device whose memory other libraries can reach.
enum Shared {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(crate::device::cuda::Neighbours),
}

impl Shared {
    fn of(device: &Device) -> Result<Self, Error> {
        match device.kind() {
            "cpu" => Ok(Self::Cpu),
            #[cfg(feature = "cuda")]
            "cuda" => {
                let neighbours = crate::device::cuda::Neighbours::on(device.open().description.index);
                neighbours.map(Self::Cuda).ok_or(Error::Closed)
            }
            _ => Err(Error::usage(format!(
                "only cpu and cuda share memory with other libraries, not {device}"
            ))),
        }
    }
}
