//! What a launch function takes for a slice.
//!
//! A plain `&Buffer<T>` would not do: rustc applies no deref coercion to `&x.slice(..)?`.

use crate::Buffer;
use std::ops::{Deref, DerefMut};

/// A [`Buffer`], or whatever dereferences to one, such as a [`Slice`](crate::Slice) or an `Arc`.
#[diagnostic::on_unimplemented(message = "the kernel takes a buffer of `{T}` here, and `{Self}` is not one")]
pub trait AsBuffer<T> {
    /// That buffer.
    fn as_buffer(&self) -> &Buffer<T>;
}

/// An [`AsBuffer`] that may be written.
#[diagnostic::on_unimplemented(
    message = "the kernel takes a buffer of `{T}` to write here, and `{Self}` is not one"
)]
pub trait AsBufferMut<T> {
    /// That buffer.
    fn as_buffer_mut(&mut self) -> &mut Buffer<T>;
}

impl<T> AsBuffer<T> for Buffer<T> {
    fn as_buffer(&self) -> &Self {
        self
    }
}

impl<T> AsBufferMut<T> for Buffer<T> {
    fn as_buffer_mut(&mut self) -> &mut Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T, P: Deref<Target: AsBuffer<T>>> AsBuffer<T> for P {
    fn as_buffer(&self) -> &Buffer<T> {
        (**self).as_buffer()
    }
}

#[diagnostic::do_not_recommend]
impl<T, P: DerefMut<Target: AsBufferMut<T>>> AsBufferMut<T> for P {
    fn as_buffer_mut(&mut self) -> &mut Buffer<T> {
        (**self).as_buffer_mut()
    }
}
