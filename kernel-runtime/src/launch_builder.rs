//! How a generated `NAME_task` function makes its launch.

use crate::encoding::Value;
use crate::engine::Engine;
use crate::kernel::Kernel;
use crate::work::{Step, Work};
use crate::{AsBuffer, AsBufferMut, Buffer, Element, Launch, View2, View3, ViewMut2, ViewMut3};
use kernel_abi::ParameterKind;
use std::marker::PhantomData;
use std::sync::Arc;

/// A struct of a kernel module that holds slices.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`, which is not a struct of a `#[kernel] mod`"
)]
pub trait HoldsSlices {
    /// What the launch function takes for it, with buffers for the slices.
    type Buffers<'a>;
}

/// The [`HoldsSlices::Buffers`] of a struct.
pub trait Fields<'a> {
    /// Passes each in turn.
    fn pass(self, builder: LaunchBuilder<'a>) -> LaunchBuilder<'a>;
}

/// Gathers one argument for each of a kernel's parameters, in order.
///
/// It panics on an argument of the wrong kind or element size, which generated code never passes.
#[must_use]
pub struct LaunchBuilder<'a> {
    work: Work,
    step: Step,
    engine: Option<Arc<Engine>>,
    buffers: PhantomData<&'a ()>,
}

impl<'a> LaunchBuilder<'a> {
    /// Begins with no arguments.
    pub fn new(kernel: &'static Kernel) -> Self {
        let count = kernel.info().parameters.len();
        let (arguments, buffers) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let step = Step { kernel, arguments, buffers, starts: vec![0; count] };
        Self { work: Work::default(), step, engine: None, buffers: PhantomData }
    }

    /// Passes a scalar's bits. Those above its width are ignored.
    pub fn scalar(mut self, bits: u64) -> Self {
        let ParameterKind::Scalar { ty, .. } = self.next_kind() else { panic!("the parameter is a buffer") };
        self.step.arguments.push(bits & ty.mask());
        self.step.buffers.push(None);
        self
    }

    /// Passes each of a value's scalars.
    pub fn value<T: Value>(self, value: &T) -> Self {
        let (mut few, mut many) = ([0; 4], Vec::new());
        let words = few.get_mut(..T::__LAYOUT.size).unwrap_or_else(|| {
            many.resize(T::__LAYOUT.size, 0);
            &mut many
        });
        value.__put(words);
        words.iter().copied().fold(self, Self::scalar)
    }

    /// Passes a buffer for a `&[T]`.
    pub fn buffer<T: Element>(self, buffer: &'a impl AsBuffer<T>) -> Self {
        self.any_buffer(buffer.as_buffer(), false)
    }

    /// Passes a buffer for a `&mut [T]`.
    pub fn buffer_mut<T: Element>(self, buffer: &'a mut impl AsBufferMut<T>) -> Self {
        self.any_buffer(buffer.as_buffer_mut(), true)
    }

    /// Passes whether there is a buffer for an `Option<&[T]>`, and then that.
    pub fn optional<T: Element>(self, buffer: Option<&'a Buffer<T>>) -> Self {
        match buffer {
            Some(buffer) => self.scalar(1).buffer(buffer),
            None => self.scalar(0).absent(0),
        }
    }

    /// Likewise for an `Option<&mut [T]>`.
    pub fn optional_mut<T: Element>(self, buffer: Option<&'a mut Buffer<T>>) -> Self {
        match buffer {
            Some(buffer) => self.scalar(1).buffer_mut(buffer),
            None => self.scalar(0).absent(0),
        }
    }

    /// Passes a buffer, its rows and its columns.
    pub fn view<T: Element>(self, view: View2<'a, T>) -> Self {
        self.buffer(view.buffer).scalar(view.rows as u64).scalar(view.columns as u64)
    }

    /// Passes a buffer that the kernel may change, its rows and its columns.
    pub fn view_mut<T: Element>(self, view: ViewMut2<'a, T>) -> Self {
        self.buffer_mut(view.buffer).scalar(view.rows as u64).scalar(view.columns as u64)
    }

    /// Passes a buffer and its three axes.
    pub fn view3<T: Element>(self, view: View3<'a, T>) -> Self {
        self.buffer(view.buffer).value(&view.shape)
    }

    /// Passes a buffer that the kernel may change, and its three axes.
    pub fn view3_mut<T: Element>(self, view: ViewMut3<'a, T>) -> Self {
        self.buffer_mut(view.buffer).value(&view.shape)
    }

    /// Passes each field of a struct that holds slices.
    pub fn fields(self, fields: impl Fields<'a>) -> Self {
        fields.pass(self)
    }

    /// Ends the list. `decode` is given the bits of the return value's scalars.
    pub fn finish<R>(mut self, decode: fn(&[u64]) -> R) -> Launch<'a, R> {
        if self.step.kernel.info().log().is_some() {
            self = self.absent(kernel_abi::print::LOG_WORDS.into());
        }
        self.work.add_scratch(&mut self.step);
        assert_eq!(
            self.step.arguments.len(),
            self.step.kernel.info().parameters.len(),
            "arguments are missing"
        );
        self.work.steps = vec![self.step];
        Launch::new(Arc::new(self.work), self.engine, decode)
    }

    fn any_buffer<T: Element>(mut self, buffer: &Buffer<T>, mutable: bool) -> Self {
        assert_eq!(
            self.next_kind(),
            ParameterKind::Buffer { element_bytes: T::__LAYOUT.size as u32, mutable }
        );
        self.engine.get_or_insert_with(|| buffer.engine.clone());
        self.step.starts[self.step.arguments.len()] = buffer.start;
        self.step.arguments.push(buffer.len() as u64);
        self.step.buffers.push(Some(self.work.add_buffer(&buffer.storage, mutable)));
        self
    }

    /// Leaves a buffer of this length for the engine to provide.
    fn absent(mut self, length: u64) -> Self {
        self.step.arguments.push(length);
        self.step.buffers.push(None);
        self
    }

    fn next_kind(&self) -> ParameterKind {
        self.step.kernel.info().parameters[self.step.arguments.len()].kind
    }
}
