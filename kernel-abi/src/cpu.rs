//! How the runtime calls a kernel's generated Rust.

use crate::Fault;
use std::sync::atomic::AtomicU32;

/// What generated code works on. Every pointer is valid for the whole call.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// One for each parameter.
    pub arguments: *const u64,
    /// One for each parameter: a buffer's first byte, aligned to 8 or more; unused for a scalar.
    pub buffers: *const *mut u8,
    /// The context, aligned to 8.
    pub context: *mut u8,
    /// Not zero once the task should stop.
    pub stop: *const AtomicU32,
}

/// Runs sequential code from the context's position until the kernel returns, stops at a checkpoint, or reaches
/// a parallel loop with iterations left. The context's new position says which.
///
/// A GPU device also calls this, with no buffers, from the positions in [`crate::gpu::GpuProgram::on_host`].
pub type SequentialFn = unsafe fn(frame: &Frame) -> Result<(), Fault>;
