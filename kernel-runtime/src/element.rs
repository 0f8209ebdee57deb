//! What a buffer can hold.

use crate::encoding::Layout;
use std::borrow::Cow;

/// A type that a [`Buffer`](crate::Buffer) can hold: a fixed-width number, a `bool`, or an array, tuple, `Option` or
/// `Result` of elements. `#[kernel]` implements it for each `Copy` struct and enum of them in a kernel module.
///
/// Numbers, their arrays and padding-free `#[repr(C)]` structs are copied as they lie in memory. Any other element is
/// converted on its way in and out, so that no bits from a device or a file become an invalid value.
///
/// # Safety
///
/// A type for which you implement it must have no padding and no interior mutability, and every bit pattern must be a
/// valid value.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    note = "a buffer holds fixed-width numbers and `bool`s, and arrays, tuples and `Option`s of them, and the `Copy` \
            structs and enums of a `#[kernel] mod`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const __LAYOUT: Layout = Layout::plain::<Self>();
    #[doc(hidden)]
    const __PARTS: &'static [Layout] = &[];

    /// Writes it at the start of bytes that are zero.
    #[doc(hidden)]
    fn __put(&self, to: &mut [u8]) {
        to[..size_of::<Self>()].copy_from_slice(bytes_of(std::slice::from_ref(self)));
    }

    /// Reads it from the start of the bytes.
    #[doc(hidden)]
    fn __take(from: &[u8]) -> Self {
        // SAFETY: the bytes are there, and a type that keeps this function takes any bits.
        unsafe { from[..size_of::<Self>()].as_ptr().cast::<Self>().read_unaligned() }
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        // SAFETY: a number has no padding and no invalid value.
        unsafe impl Element for $number {}
    )*};
}
numbers!(i8 i16 i32 i64 u8 u16 u32 u64 half::f16 half::bf16 f32 f64);

/// The bytes that a buffer holds for these elements.
pub fn encoded<T: Element>(elements: &[T]) -> Cow<'_, [u8]> {
    if T::__LAYOUT.plain {
        return bytes_of(elements).into();
    }
    let mut bytes = vec![0; elements.len() * T::__LAYOUT.size];
    elements
        .iter()
        .enumerate()
        .for_each(|(index, element)| element.__put(&mut bytes[index * T::__LAYOUT.size..]));
    bytes.into()
}

/// The element with this index among a buffer's bytes.
pub(crate) fn decoded<T: Element>(bytes: &[u8], index: usize) -> T {
    T::__take(&bytes[index * T::__LAYOUT.size..])
}

pub(crate) fn bytes_of<T: Element>(elements: &[T]) -> &[u8] {
    assert!(T::__LAYOUT.plain);
    // SAFETY: plain elements have no padding, so every byte is initialised.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

pub(crate) fn bytes_of_mut<T: Element>(elements: &mut [T]) -> &mut [u8] {
    assert!(T::__LAYOUT.plain);
    // SAFETY: plain elements have no padding, and any bytes are a valid element.
    unsafe { std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements)) }
}

/// `length` plain elements of zero bits, or `None` if the allocator refuses.
pub(crate) fn zeroed_vec<T: Element>(length: usize) -> Option<Vec<T>> {
    assert!(T::__LAYOUT.plain);
    let layout = std::alloc::Layout::array::<T>(length).ok()?;
    if layout.size() == 0 {
        // SAFETY: any bits are a valid element.
        return Some(vec![unsafe { std::mem::zeroed() }; length]);
    }
    // SAFETY: the layout is not empty.
    let start = std::ptr::NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) })?;
    // SAFETY: the global allocator gave this block for `length` elements, and any bits are a valid element.
    Some(unsafe { Vec::from_raw_parts(start.as_ptr().cast(), length, length) })
}
