//! What generated Rust calls. Memory is a pointer to its first byte, and an index counts in units of `T`.
//!
//! # Safety
//!
//! For all of these: the frame is valid, the index is in bounds, and any access that another thread may make to
//! the same place at the same time is atomic, as this one then is.
#![allow(missing_docs, clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, reason = "see above")]

pub use kernel_abi::cpu::{Frame, Iterations, LoopFn};
pub use std::result::Result::Ok;

use kernel_abi::Fault;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

pub type Outcome = Result<(), Fault>;

/// 1 on the architectures whose processors have `mul_add`, all but old ones.
pub const FUSES: u32 = cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) as u32;

/// Whether the processor has all that a function's copy for AVX2 is compiled for.
#[inline]
pub fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The same for AVX-512.
#[inline]
pub fn has_avx512() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        has_avx2() && has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl")
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

#[cold]
pub fn fault(site: u32, first: u64, second: u64, third: u64, fourth: u64) -> Outcome {
    Err(Fault { site, operands: [first, second, third, fourth] })
}

/// Zeroed memory for a local array that is too large for the stack.
#[inline]
pub fn heap(bytes: usize) -> Vec<u64> {
    vec![0; bytes.div_ceil(8)]
}

#[inline]
pub unsafe fn argument(frame: &Frame, index: usize) -> u64 {
    unsafe { *frame.arguments.add(index) }
}

#[inline]
pub unsafe fn buffer(frame: &Frame, index: usize) -> *mut u8 {
    if frame.buffers.is_null() { std::ptr::null_mut() } else { unsafe { *frame.buffers.add(index) } }
}

#[inline]
pub unsafe fn should_stop(frame: &Frame) -> bool {
    unsafe { (*frame.stop).load(Relaxed) != 0 }
}

#[inline]
pub unsafe fn earlier_failed(iterations: &Iterations) -> bool {
    unsafe { (*iterations.first_failed).load(Relaxed) < iterations.start }
}

/// Memory that nothing writes during the call.
#[inline]
pub unsafe fn shared<'a>(memory: *mut u8, length: u64, element_bytes: usize) -> &'a [u8] {
    if memory.is_null() {
        &[]
    } else {
        unsafe { std::slice::from_raw_parts(memory, length as usize * element_bytes) }
    }
}

/// Memory that nothing else uses during the call.
#[inline]
pub unsafe fn exclusive<'a>(memory: *mut u8, length: u64, element_bytes: usize) -> &'a mut [u8] {
    if memory.is_null() {
        return &mut [];
    }
    unsafe { std::slice::from_raw_parts_mut(memory, length as usize * element_bytes) }
}

#[inline]
pub unsafe fn get<T: Copy>(memory: *mut u8, index: usize) -> T {
    unsafe { *(memory as *mut T).add(index) }
}

#[inline]
pub unsafe fn put<T: Copy>(memory: *mut u8, index: usize, value: T) {
    unsafe { *(memory as *mut T).add(index) = value }
}

#[inline]
pub unsafe fn fill<T: Copy>(memory: *mut u8, length: usize, value: T) {
    unsafe { std::slice::from_raw_parts_mut(memory as *mut T, length) }.fill(value);
}

/// A number that is accessed atomically through the unsigned integer of its size.
pub trait Number: Copy {
    unsafe fn load(place: *mut Self) -> Self;
    unsafe fn store(place: *mut Self, value: Self);
    unsafe fn update(place: *mut Self, change: impl Fn(Self) -> Self) -> Self;
    unsafe fn add_to(place: *mut Self, value: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
}

macro_rules! numbers {
    ($($number:ty: $atomic:ty, $add:ident, $times:path;)*) => {$(
        impl Number for $number {
            #[inline]
            unsafe fn load(place: *mut Self) -> Self {
                bytemuck::cast(unsafe { <$atomic>::from_ptr(place.cast()) }.load(Relaxed))
            }

            #[inline]
            unsafe fn store(place: *mut Self, value: Self) {
                unsafe { <$atomic>::from_ptr(place.cast()) }.store(bytemuck::cast(value), Relaxed);
            }

            #[inline]
            unsafe fn update(place: *mut Self, change: impl Fn(Self) -> Self) -> Self {
                let change = |bits| Some(bytemuck::cast(change(bytemuck::cast(bits))));
                let (Ok(earlier) | Err(earlier)) =
                    unsafe { <$atomic>::from_ptr(place.cast()) }.fetch_update(Relaxed, Relaxed, change);
                bytemuck::cast(earlier)
            }

            #[inline]
            unsafe fn add_to(place: *mut Self, value: Self) -> Self {
                unsafe { numbers!(@$add $atomic, place, value) }
            }

            #[inline]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }

            #[inline]
            fn least(self, other: Self) -> Self {
                self.min(other)
            }

            #[inline]
            fn greatest(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
    (@integer $atomic:ty, $place:ident, $value:ident) => {
        bytemuck::cast(<$atomic>::from_ptr($place.cast()).fetch_add(bytemuck::cast($value), Relaxed))
    };
    (@float $atomic:ty, $place:ident, $value:ident) => {
        Self::update($place, |earlier| earlier + $value)
    };
}

numbers! {
    u8: AtomicU8, integer, Self::wrapping_mul;
    i8: AtomicU8, integer, Self::wrapping_mul;
    u16: AtomicU16, integer, Self::wrapping_mul;
    i16: AtomicU16, integer, Self::wrapping_mul;
    u32: AtomicU32, integer, Self::wrapping_mul;
    i32: AtomicU32, integer, Self::wrapping_mul;
    u64: AtomicU64, integer, Self::wrapping_mul;
    i64: AtomicU64, integer, Self::wrapping_mul;
    f32: AtomicU32, float, std::ops::Mul::mul;
    f64: AtomicU64, float, std::ops::Mul::mul;
}

#[inline]
pub unsafe fn atomic_load<T: Number>(memory: *mut u8, index: usize) -> T {
    unsafe { T::load(memory.cast::<T>().add(index)) }
}

#[inline]
pub unsafe fn atomic_store<T: Number>(memory: *mut u8, index: usize, value: T) {
    unsafe { T::store(memory.cast::<T>().add(index), value) }
}

#[inline]
pub unsafe fn atomic_add<T: Number>(memory: *mut u8, index: usize, value: T) -> T {
    unsafe { T::add_to(memory.cast::<T>().add(index), value) }
}

#[inline]
pub unsafe fn atomic_exchange<T: Number + PartialEq>(
    memory: *mut u8,
    index: usize,
    expected: T,
    new: T,
) -> T {
    unsafe {
        T::update(memory.cast::<T>().add(index), |earlier| if earlier == expected { new } else { earlier })
    }
}

macro_rules! updates {
    ($($name:ident: $operator:path $(, $bound:ident)?;)*) => {$(
        #[inline]
        pub unsafe fn $name<T: Number $(+ std::ops::$bound<Output = T>)?>(memory: *mut u8, index: usize, value: T) -> T {
            unsafe { T::update(memory.cast::<T>().add(index), |earlier| $operator(earlier, value)) }
        }
    )*};
}

updates! {
    atomic_mul: T::times;
    atomic_min: T::least;
    atomic_max: T::greatest;
    atomic_and: T::bitand, BitAnd;
    atomic_or: T::bitor, BitOr;
    atomic_xor: T::bitxor, BitXor;
}

/// Makes room if there is none.
#[inline(never)]
pub unsafe fn put_paused(frame: &Frame, index: usize, word: u32) {
    let state = unsafe { &mut *frame.paused };
    state.resize(state.len().max(index + 1), 0);
    state[index] = word;
}

#[inline]
pub unsafe fn get_paused(frame: &Frame, index: usize) -> u32 {
    unsafe { *(*frame.paused).as_ptr().add(index) }
}
