//! Write a kernel once as a plain Rust function, and run it by priority on a CPU, a GPU or an FPGA.
//!
//! ```
//! use kernel_runtime::prelude::*;
//!
//! #[kernel]
//! fn scale(a: &[i32], b: &[i32], c: &mut [f64]) {
//!     #[parallel]
//!     for i in 0..c.len() {
//!         c[i] = 0.12 * a[i] as f64 * b[i] as f64;
//!     }
//! }
//!
//! fn main() -> Result<(), kernel_runtime::Error> {
//!     let rt = Runtime::new()?;
//!     let (a, b) = (rt.buffer(&[1, 2, 3])?, rt.buffer(&[4, 5, 6])?);
//!     let mut c = rt.zeros::<f64>(3)?;
//!     rt.submit(scale_task(&a, &b, &mut c).priority(0))?.wait()?;
//!
//!     let mut expected = [0.0; 3];
//!     scale(&[1, 2, 3], &[4, 5, 6], &mut expected); // the same function, as plain Rust
//!     assert_eq!(c.to_vec()?, expected);
//!     Ok(())
//! }
//! ```
//!
//! [`#[kernel]`](kernel) compiles a function for every device, and adds `NAME_task`, which binds it to [`Buffer`]s
//! and scalars in a [`Launch`]. A [`Runtime`] turns that into a [`Task`], which it stops whenever a more urgent one
//! needs its [`Device`]. A stopped task can go on there, on another kind of device, or in another process. Every
//! device gives the plain function's result, or an [`Error::Fault`] where that would panic.
//!
//! A [`Graph`] replays several launches as one task, and [`low_level`] makes each step a call of its own.
//! [`foreign`] shares memory with other libraries.
//!
//! # Cargo features
//!
//! | feature | default | gives |
//! | --- | --- | --- |
//! | `cuda` | on | The `cuda` device |
//! | `vulkan` | on | The `vulkan` device |
//! | `level-zero` | on | The `level-zero` device |
//! | `fpga` | on | On Linux, the `fpga`, `fpga-emu` and `fpga-sim` devices, for kernels that `kernel-build` has built |
//! | `ndarray` | off | Two-dimensional parameters, as views of `ndarray` 0.17 |
//! | `python` | off | The `python` module: kernels that take Python's arrays, through PyO3 0.30 |
//!
//! The `cpu` device is always there. Drivers are loaded at run time, so building needs none.
//!
//! # Stability
//!
//! What these pages show is kept. The wording of messages is not, nor is anything whose name starts with `__`.

extern crate self as kernel_runtime;

mod artefacts;
mod as_buffer;
mod buffer;
mod device;
mod device_handle;
mod element;
mod encoding;
mod engine;
mod error;
mod exit;
pub mod foreign;
mod graph;
mod kernel;
mod launch;
mod launch_builder;
mod loop_times;
pub mod low_level;
mod memory;
mod poison;
mod print;
mod print_topics;
#[cfg(feature = "python")]
pub mod python;
mod runtime;
mod slice;
mod snapshot;
mod stats;
mod sync;
mod task;
mod trace;
mod work;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use as_buffer::{AsBuffer, AsBufferMut};
pub use buffer::{Buffer, View2, View3, ViewMut2, ViewMut3};
pub use device_handle::Device;
pub use element::Element;
pub use error::Error;
pub use graph::Graph;
/// The crate whose `f16` and `bf16` are numbers in kernels and buffers.
pub use half;
pub use kernel_macros::{checkpoint, context_vars, for_save, kernel};
pub use launch::Launch;
/// The version whose views of two and three axes a kernel can take.
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use poison::Poison;
pub use runtime::{Runtime, RuntimeBuilder};
pub use slice::{Slice, SliceMut};
pub use stats::{Progress, Stats};
pub use task::Task;

/// The macros and types that most programs need.
pub mod prelude {
    pub use crate::{
        Buffer, Device, Graph, Launch, Runtime, Task, checkpoint, context_vars, for_save, kernel,
    };
}

/// The priority of a launch that sets none.
const DEFAULT_PRIORITY: u8 = 128;

#[cfg(test)]
mod tests;
