//! What every thread of a parallel loop is given.

use crate::device::backend::RunControl;
use kernel_abi::KernelInfo;

/// A kernel's arguments.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub info: &'a KernelInfo,
    pub arguments: &'a [u64],
    pub buffers: &'a [*mut u8],
    pub control: &'a RunControl,
    /// Whether only the claims that have paused are to run.
    pub settles: bool,
    /// Whether only half-done iterations are to run.
    pub only_finishes: bool,
}
