//! Calling a kernel's sequential code on the host.

use super::backend::{Job, RunControl};
use kernel_abi::Fault;
use kernel_abi::cpu::Frame;
use std::sync::atomic::AtomicU32;

static RAISED: AtomicU32 = AtomicU32::new(RunControl::STOP);

/// What it does unasked.
#[derive(Clone, Copy)]
pub(super) struct Halts {
    /// Stop at the next checkpoint.
    pub settles: bool,
    /// Pause in any loop that runs long.
    pub pauses: bool,
}

/// Calls it once, as [`kernel_abi::cpu::SequentialFn`] says.
///
/// # Safety
///
/// `buffers` are the job's, or else null at a position that touches none. Nothing else uses those that it writes. `paused` is
/// empty, or as the job's last call left it.
pub(super) unsafe fn run(
    job: &mut Job<'_>,
    buffers: *const *mut u8,
    paused: &mut Vec<u32>,
    control: &RunControl,
    halts: Halts,
) -> Result<(), Fault> {
    let frame = Frame {
        arguments: job.arguments.as_ptr(),
        buffers,
        context: job.context.as_mut_ptr().cast(),
        stop: if halts.settles { &RAISED } else { &control.stop },
        pause: if halts.pauses { &RAISED } else { &control.stop },
        paused,
        progress: &control.progress,
    };
    // SAFETY: the frame is this kernel's, and the caller answers for the rest.
    unsafe { (job.kernel.code.sequential)(&frame) }
}
