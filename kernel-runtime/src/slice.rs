//! Parts of buffers.

use crate::{Buffer, Element, Error};
use std::marker::PhantomData;
use std::ops::{Bound, Deref, DerefMut, Range, RangeBounds};

/// Consecutive elements of a buffer, from [`Buffer::slice`]. It is used as a [`Buffer`] of those elements.
///
/// The host reads only the part. Tasks are ordered, poisoned and brought to a device by the whole buffer.
///
/// ```
/// use kernel_runtime::prelude::*;
///
/// #[kernel]
/// fn copy(from: &[u8], to: &mut [u8]) {
///     to.copy_from_slice(from);
/// }
///
/// # fn main() -> Result<(), kernel_runtime::Error> {
/// let rt = Runtime::new()?;
/// let (x, mut y) = (rt.buffer(&[1, 2, 3, 4])?, rt.zeros(4)?);
/// rt.submit(copy_task(&x.slice(2..)?, &mut y.slice_mut(1..3)?))?;
/// y.slice_mut(..1)?.write(&[9])?;
/// assert_eq!(y.slice(..3)?.to_vec()?, [9, 3, 4]);
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Slice<'a, T> {
    part: Buffer<T>,
    whole: PhantomData<&'a Buffer<T>>,
}

/// A [`Slice`] that kernels and the host may write, from [`Buffer::slice_mut`]. Writing it lifts no poison.
#[derive(Debug)]
pub struct SliceMut<'a, T>(Slice<'a, T>);

impl<T: Element> Buffer<T> {
    /// The elements in a range, which must lie within the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>, Error> {
        Ok(Slice { part: self.part(within(&range, self.len())?), whole: PhantomData })
    }

    /// The elements in a range, to be written.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>, Error> {
        self.slice(range).map(SliceMut)
    }

    /// The elements before `middle` and the rest, which one launch may take together.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(SliceMut<'_, T>, SliceMut<'_, T>), Error> {
        Ok((SliceMut(self.slice(..middle)?), SliceMut(self.slice(middle..)?)))
    }
}

fn within(range: &impl RangeBounds<usize>, length: usize) -> Result<Range<usize>, Error> {
    let start = match range.start_bound() {
        Bound::Included(&first) => first as u128,
        Bound::Excluded(&before) => before as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => length as u128,
    };
    if start <= end && end <= length as u128 {
        return Ok(start as usize..end as usize);
    }
    Err(Error::usage(format!("{start}..{end} is not a range within a buffer of {length} elements")))
}

impl<T> Deref for Slice<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.part
    }
}

impl<T> Deref for SliceMut<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.0
    }
}

/// A part that is swapped out of here outlives its borrow. That stays safe, since a launch whose output overlaps another
/// argument is refused.
impl<T> DerefMut for SliceMut<'_, T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        &mut self.0.part
    }
}
