//! A kernel's arguments, in the forms that the plain function, a launch and the interpreter take.

use kernel_abi::{PointerWidth, ScalarType};
use kernel_runtime::__private::encoded;
use kernel_runtime::{Buffer, Device, Element, Runtime, half};
use std::borrow::Cow;

/// A value as its scalars, in the order in which the compiler takes them apart.
pub trait Scalars {
    /// Adds each scalar's type and bits.
    fn push(&self, scalars: &mut Vec<(ScalarType, u64)>);
}

pub(crate) fn scalars_of(value: &dyn Scalars) -> Vec<(ScalarType, u64)> {
    let mut scalars = Vec::new();
    value.push(&mut scalars);
    scalars
}

pub(crate) const WIDTH: PointerWidth =
    if usize::BITS == 32 { PointerWidth::Bits32 } else { PointerWidth::Bits64 };

macro_rules! numbers {
    ($($rust:ty: $ty:expr $(=> $to_bits:ident)?,)*) => {$(
        impl Scalars for $rust {
            fn push(&self, scalars: &mut Vec<(ScalarType, u64)>) {
                use ScalarType::*;
                scalars.push(($ty, (*self)$(.$to_bits())? as u64 & $ty.mask()));
            }
        }
    )*};
}

numbers! {
    bool: Bool, i8: I8, i16: I16, i32: I32, i64: I64, isize: Isize(WIDTH), u8: U8, u16: U16, u32: U32, u64: U64,
    usize: Usize(WIDTH), f32: F32 => to_bits, f64: F64 => to_bits, half::f16: U16 => to_bits, half::bf16: U16 => to_bits,
}

macro_rules! tuples {
    ($(($($field:tt $ty:ident),*))*) => {$(
        impl<$($ty: Scalars),*> Scalars for ($($ty,)*) {
            fn push(&self, _scalars: &mut Vec<(ScalarType, u64)>) {
                $(self.$field.push(_scalars);)*
            }
        }
    )*};
}

tuples! { () (0 A) (0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D) (0 A, 1 B, 2 C, 3 D, 4 E) (0 A, 1 B, 2 C, 3 D, 4 E, 5 F) }

impl<T: Scalars, const N: usize> Scalars for [T; N] {
    fn push(&self, scalars: &mut Vec<(ScalarType, u64)>) {
        self.iter().for_each(|element| element.push(scalars));
    }
}

impl<T: Scalars + Default + Copy> Scalars for Option<T> {
    fn push(&self, scalars: &mut Vec<(ScalarType, u64)>) {
        (self.is_some(), self.unwrap_or_default()).push(scalars);
    }
}

/// One argument, without its type.
pub trait Argument {
    /// Its scalars, or its elements before the call.
    fn form(&self) -> Passed<'_>;

    /// Makes a fresh buffer for the next launch.
    fn upload(&mut self, _: Uploader<'_>) {}

    /// What the last launch left in a `&mut` buffer.
    fn download(&self) -> Option<Vec<u8>> {
        None
    }
}

/// Makes buffers, and puts them on a device at once if one is given.
#[derive(Clone, Copy)]
pub struct Uploader<'a>(pub &'a Runtime, pub Option<&'a Device>);

impl Uploader<'_> {
    fn buffer<T: Element>(self, elements: &[T]) -> Buffer<T> {
        let buffer = self.0.buffer(elements).expect("the buffer fits");
        self.1.into_iter().for_each(|device| device.copy_in(&buffer).expect("the buffer fits"));
        buffer
    }
}

pub enum Passed<'a> {
    Scalars(Vec<(ScalarType, u64)>),
    Elements(Elements<'a>),
}

pub struct Elements<'a> {
    pub length: usize,
    /// The scalars of one element.
    pub types: Vec<ScalarType>,
    pub initial: Cow<'a, [u8]>,
    /// What the plain function left in a `&mut` slice.
    pub expected: Option<Cow<'a, [u8]>>,
}

fn form<'a, T: Element + Scalars>(initial: &'a [T], expected: Option<&'a [T]>) -> Passed<'a> {
    let types =
        initial.first().map_or(Vec::new(), |first| scalars_of(first).iter().map(|scalar| scalar.0).collect());
    Passed::Elements(Elements {
        length: initial.len(),
        types,
        initial: encoded(initial),
        expected: expected.map(encoded),
    })
}

/// An argument that is passed by value.
pub struct Value<T>(pub T);

#[allow(missing_docs, reason = "only macros call these")]
impl<T: Copy> Value<T> {
    pub fn plain(&self) -> T {
        self.0
    }

    pub fn launched(&self) -> T {
        self.0
    }
}

impl<T: Scalars> Argument for Value<T> {
    fn form(&self) -> Passed<'_> {
        Passed::Scalars(scalars_of(&self.0))
    }
}

/// A `&[T]` argument.
pub struct Input<'a, T>(&'a [T], Option<Buffer<T>>);

#[allow(missing_docs, reason = "only macros call these")]
impl<'a, T> Input<'a, T> {
    pub fn new(elements: &'a [T]) -> Self {
        Self(elements, None)
    }

    pub fn plain(&self) -> &[T] {
        self.0
    }

    pub fn launched(&self) -> &Buffer<T> {
        self.1.as_ref().expect("it was uploaded")
    }
}

impl<T: Element + Scalars> Argument for Input<'_, T> {
    fn form(&self) -> Passed<'_> {
        form(self.0, None)
    }

    fn upload(&mut self, uploader: Uploader<'_>) {
        self.1 = Some(uploader.buffer(self.0));
    }
}

/// A `&mut [T]` argument.
pub struct Output<'a, T> {
    initial: Vec<T>,
    expected: &'a mut [T],
    buffer: Option<Buffer<T>>,
}

#[allow(missing_docs, reason = "only macros call these")]
impl<'a, T: Clone> Output<'a, T> {
    pub fn new(elements: &'a mut [T]) -> Self {
        Self { initial: elements.to_vec(), expected: elements, buffer: None }
    }

    pub fn plain(&mut self) -> &mut [T] {
        self.expected
    }

    pub fn launched(&mut self) -> &mut Buffer<T> {
        self.buffer.as_mut().expect("it was uploaded")
    }
}

impl<T: Element + Scalars> Argument for Output<'_, T> {
    fn form(&self) -> Passed<'_> {
        form(&self.initial, Some(self.expected))
    }

    fn upload(&mut self, uploader: Uploader<'_>) {
        self.buffer = Some(uploader.buffer(&self.initial));
    }

    fn download(&self) -> Option<Vec<u8>> {
        Some(encoded(&self.buffer.as_ref()?.to_vec().expect("a finished task's buffer can be read")).to_vec())
    }
}

/// A `&[AtomicU32]` argument, or the like.
pub struct Atomics<'a, T>(pub Output<'a, T>);

macro_rules! atomics {
    ($($number:ty: $atomic:ident,)*) => {$(
        impl HasAtomic for $number {
            type Atomic = std::sync::atomic::$atomic;
        }
    )*};
}

/// A number that has the layout of an atomic type, apart from its alignment.
pub trait HasAtomic {
    /// That type.
    type Atomic;
}

atomics! { u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64, }

#[allow(missing_docs, reason = "only macros call these")]
impl<T: Clone + HasAtomic> Atomics<'_, T> {
    pub fn plain(&mut self) -> &[T::Atomic] {
        // SAFETY: every value of the number is one of its atomic, and the numbers stay borrowed.
        let (before, atomics, after) = unsafe { self.0.plain().align_to_mut() };
        assert!(before.is_empty() && after.is_empty(), "the numbers are aligned as atomics");
        atomics
    }

    pub fn launched(&mut self) -> &mut Buffer<T> {
        self.0.launched()
    }
}

impl<T: Element + Scalars> Argument for Atomics<'_, T> {
    fn form(&self) -> Passed<'_> {
        self.0.form()
    }

    fn upload(&mut self, uploader: Uploader<'_>) {
        self.0.upload(uploader);
    }

    fn download(&self) -> Option<Vec<u8>> {
        self.0.download()
    }
}
