//! Buffers, and the host's access to them.

use crate::element::{bytes_of_mut, decoded, encoded, zeroed_vec};
use crate::engine::Engine;
use crate::memory::{Lease, Pace, Storage};
use crate::{Element, Error, Poison};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

/// An array that kernels work on. It moves to the device that needs it, and stays there between tasks.
///
/// Host access waits for the tasks submitted before it, suspended ones included, whose use conflicts with it. A
/// task that fails or is cancelled poisons the buffers that it takes by `&mut`: reads and later tasks give its
/// error until the next [`write`](Self::write) or [`recover`](Self::recover).
pub struct Buffer<T> {
    pub(crate) storage: Arc<Storage>,
    pub(crate) engine: Arc<Engine>,
    /// In bytes. Only a [part](crate::Slice) starts anywhere but at zero.
    pub(crate) start: usize,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// Zeros that take no memory yet, and are never evicted from the place `home`.
    pub(crate) fn zeros(engine: &Arc<Engine>, length: usize, home: Option<usize>) -> Result<Self, Error> {
        const { assert!(align_of::<T>() <= 64, "a buffer's elements are aligned to at most 64 bytes") };
        let storage = Storage::new(&engine.heap, length, T::__LAYOUT.size, home)?;
        Ok(Self { storage, engine: engine.clone(), start: 0, length, element: PhantomData })
    }

    /// Another handle on some of its elements, which are in range.
    pub(crate) fn part(&self, elements: Range<usize>) -> Self {
        // A failed access lands on a buffer's first element, which an empty part at the end would not have.
        let start = if elements.is_empty() { 0 } else { self.start + elements.start * T::__LAYOUT.size };
        let (storage, engine) = (self.storage.clone(), self.engine.clone());
        Self { storage, engine, start, length: elements.len(), element: PhantomData }
    }

    /// Where it lies in its storage.
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.start..self.start + self.length * T::__LAYOUT.size
    }

    pub(crate) fn from_slice(engine: &Arc<Engine>, elements: &[T]) -> Result<Self, Error> {
        let buffer = Self::zeros(engine, elements.len(), None)?;
        let bytes = encoded(elements);
        // No task knows of it yet, so there is no turn to wait for.
        Pace::unstoppable(crate::DEFAULT_PRIORITY, |pace| {
            Lease::overwrite(&buffer.storage, pace, |lease| lease.write(0, &bytes, pace))
        })?;
        Ok(buffer)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Copies the elements to a new vector.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        if T::__LAYOUT.plain {
            return self.read_plain(self.length);
        }
        let bytes = self.read_plain(self.length * T::__LAYOUT.size)?;
        Ok((0..self.length).map(|index| decoded(&bytes, index)).collect())
    }

    /// Copies the elements to a slice of the same length.
    pub fn read_into(&self, elements: &mut [T]) -> Result<(), Error> {
        self.check_length(elements.len())?;
        if T::__LAYOUT.plain {
            return self.read_bytes(bytes_of_mut(elements));
        }
        let bytes = self.read_plain(self.length * T::__LAYOUT.size)?;
        elements.iter_mut().enumerate().for_each(|(index, element)| *element = decoded(&bytes, index));
        Ok(())
    }

    /// The contents as this many elements of a plain type.
    fn read_plain<P: Element>(&self, length: usize) -> Result<Vec<P>, Error> {
        let mut elements = zeroed_vec(length).ok_or_else(|| Error::OutOfMemory {
            device: "the host".into(),
            bytes: self.bytes().len() as u64,
            reason: "the allocator refused".into(),
        })?;
        self.read_bytes(bytes_of_mut(&mut elements))?;
        Ok(elements)
    }

    fn read_bytes(&self, bytes: &mut [u8]) -> Result<(), Error> {
        self.engine.on_host(&self.storage, false, |pace| {
            self.storage.check_poison()?;
            Lease::for_reading(&self.storage)?.read(self.start, bytes, pace)
        })
    }

    /// Replaces all the elements with those of a slice of the same length.
    pub fn write(&mut self, elements: &[T]) -> Result<(), Error> {
        self.check_length(elements.len())?;
        let bytes = encoded(elements);
        self.engine.on_host(&self.storage, true, |pace| {
            Lease::replace(&self.storage, self.bytes(), pace, |write| write(0, &bytes))
        })
    }

    /// Lifts the poison that the tasks submitted so far leave on it, so that it can be read and used as it stands.
    /// Gives that poison, or `None` if they all succeed. Fails if the contents went with a lost device.
    ///
    /// ```
    /// use kernel_runtime::prelude::*;
    ///
    /// #[kernel]
    /// fn store(cache: &mut [u32], at: usize, value: u32) {
    ///     cache[at] = value;
    /// }
    ///
    /// # fn main() -> Result<(), kernel_runtime::Error> {
    /// let rt = Runtime::new()?;
    /// let mut cache = rt.buffer(&[1, 2])?;
    /// rt.submit(store_task(&mut cache, 9, 3))?;
    /// assert!(cache.to_vec().is_err());
    /// assert!(cache.recover()?.is_some_and(|poison| poison.touched));
    /// assert_eq!(cache.to_vec()?, [1, 2]);
    /// # Ok(())
    /// # }
    /// ```
    pub fn recover(&mut self) -> Result<Option<Poison>, Error> {
        self.engine.on_host(&self.storage, true, |_| {
            Lease::for_reading(&self.storage)?;
            Ok(self.storage.take_poison())
        })
    }

    /// The buffer as `rows` rows of `columns` elements, for a kernel's `ArrayView2` parameter.
    pub fn view(&self, rows: usize, columns: usize) -> Result<View2<'_, T>, Error> {
        self.check_shape(rows, columns)?;
        Ok(View2 { buffer: self, rows, columns })
    }

    /// The buffer as `rows` rows of `columns` elements, for a kernel's `ArrayViewMut2` parameter.
    pub fn view_mut(&mut self, rows: usize, columns: usize) -> Result<ViewMut2<'_, T>, Error> {
        self.check_shape(rows, columns)?;
        Ok(ViewMut2 { buffer: self, rows, columns })
    }

    /// The buffer with these three axes in row-major order, for a kernel's `ArrayView3` parameter.
    pub fn view3(&self, shape: [usize; 3]) -> Result<View3<'_, T>, Error> {
        self.check_axes(shape)?;
        Ok(View3 { buffer: self, shape })
    }

    /// The buffer with these three axes in row-major order, for a kernel's `ArrayViewMut3` parameter.
    pub fn view3_mut(&mut self, shape: [usize; 3]) -> Result<ViewMut3<'_, T>, Error> {
        self.check_axes(shape)?;
        Ok(ViewMut3 { buffer: self, shape })
    }

    fn check_axes(&self, shape: [usize; 3]) -> Result<(), Error> {
        if shape.into_iter().try_fold(1, usize::checked_mul) == Some(self.length) {
            return Ok(());
        }
        Err(Error::usage(format!("a buffer of {} elements does not have the shape {shape:?}", self.length)))
    }

    fn check_length(&self, length: usize) -> Result<(), Error> {
        if length == self.length {
            return Ok(());
        }
        Err(Error::usage(format!("the slice has {length} elements, but the buffer has {}", self.length)))
    }

    fn check_shape(&self, rows: usize, columns: usize) -> Result<(), Error> {
        if rows.checked_mul(columns) == Some(self.length) {
            return Ok(());
        }
        Err(Error::usage(format!("a buffer of {} elements is not {rows} rows of {columns}", self.length)))
    }
}

impl<T> std::fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Buffer<{}>(len {})", std::any::type_name::<T>(), self.length)
    }
}

/// A buffer with a row-major shape, from [`Buffer::view`].
#[derive(Clone, Copy, Debug)]
pub struct View2<'a, T> {
    pub(crate) buffer: &'a Buffer<T>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

/// A buffer with a row-major shape that a kernel may change, from [`Buffer::view_mut`].
#[derive(Debug)]
pub struct ViewMut2<'a, T> {
    pub(crate) buffer: &'a mut Buffer<T>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

/// A buffer with three axes, from [`Buffer::view3`].
#[derive(Clone, Copy, Debug)]
pub struct View3<'a, T> {
    pub(crate) buffer: &'a Buffer<T>,
    pub(crate) shape: [usize; 3],
}

/// A buffer with three axes that a kernel may change, from [`Buffer::view3_mut`].
#[derive(Debug)]
pub struct ViewMut3<'a, T> {
    pub(crate) buffer: &'a mut Buffer<T>,
    pub(crate) shape: [usize; 3],
}
