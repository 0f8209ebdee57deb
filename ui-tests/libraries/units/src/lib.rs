//! Kernel code in an old edition, without `std`.

#![no_std]

/// Lengths.
#[kernel_runtime::kernel]
pub mod lengths {
    fn scale() -> f32 {
        2.5
    }

    /// Centimetres.
    pub fn from_inches(inches: f32) -> f32 {
        if inches < 0.0 {
            panic!("a length is never negative");
        }
        inches * scale()
    }
}
