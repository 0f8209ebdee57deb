//! Write a kernel once as a plain Rust function, and run it by priority on any device.

extern crate self as kernel_runtime;

mod artefacts;
mod buffer;
mod device;
mod device_handle;
mod element;
mod engine;
mod error;
mod graph;
mod kernel;
mod launch;
mod launch_builder;
pub mod low_level;
mod memory;
mod print;
mod runtime;
mod snapshot;
mod stats;
mod sync;
mod task;
mod trace;
mod work;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use buffer::{Buffer, View2, ViewMut2};
pub use device_handle::Device;
pub use element::Element;
pub use error::Error;
pub use graph::Graph;
pub use kernel_macros::{checkpoint, context_vars, for_save, kernel};
pub use launch::Launch;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use runtime::{Runtime, RuntimeBuilder};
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
