//! What a buffer can hold.

/// A type that a [`Buffer`](crate::Buffer) can hold: a fixed-width number, an array of elements, or a
/// padding-free `#[repr(C)]` struct of them. `#[kernel]` implements it for such structs in a kernel module.
///
/// # Safety
///
/// The type must have no padding and no interior mutability, and every bit pattern must be a valid value.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    note = "a buffer holds fixed-width numbers, arrays of them, or `Copy` structs of a `#[kernel] mod` that are \
            `#[repr(C)]` and have no padding"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        // SAFETY: a number has no padding and no invalid value.
        unsafe impl Element for $number {}
    )*};
}
numbers!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);

// SAFETY: an array adds no padding to its elements.
unsafe impl<T: Element, const N: usize> Element for [T; N] {}

pub(crate) fn bytes_of<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: elements have no padding, so every byte is initialised.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

pub(crate) fn bytes_of_mut<T: Element>(elements: &mut [T]) -> &mut [u8] {
    // SAFETY: elements have no padding, and any bytes are a valid element.
    unsafe { std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements)) }
}

/// `length` elements of zero bits, or `None` if the allocator refuses.
pub(crate) fn zeroed_vec<T: Element>(length: usize) -> Option<Vec<T>> {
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
