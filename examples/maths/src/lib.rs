//! Code for kernels in other crates. It has no `build.rs`: that of a program which uses it builds its kernel for FPGAs.

mod complex;
mod random;
mod vector;
mod window;

pub use complex::code::*;
pub use random::code::*;
pub use vector::code::*;
pub use window::code::*;
