//! Write a kernel once as a plain Rust function, and run it by priority on any device.

mod device;
mod error;
mod kernel;

pub use error::Error;
