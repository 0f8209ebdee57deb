//! What the core tells a slot's thread: its next order, and when to stop.

use super::standby::Standby;
use super::task_state::Run;
use crate::Progress;
use crate::device::backend::RunControl;
use crate::kernel::Kernel;
use crate::sync::{Watched, lock};
use kernel_scheduler::LaunchId;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Instant;

#[derive(Default)]
pub(super) struct Slot {
    pub orders: Watched<VecDeque<Order>>,
    /// How many launches have been [offered](super::takeover) here, and whether the latest was taken only briefly.
    pub offers: AtomicU32,
    pub is_taken_briefly: AtomicBool,
    /// Only a spare's is used.
    pub standby: Mutex<Standby>,
    pub control: RunControl,
    /// Whether it has a launch that may yet lease buffers.
    pub is_busy: AtomicBool,
    /// When the present run was first asked to stop.
    pub stop_requested: Mutex<Option<Instant>>,
}

impl Slot {
    /// Readies it for its next launch.
    pub(super) fn reset(&self) {
        self.control.stop.store(0, Ordering::SeqCst);
        self.is_busy.store(true, Ordering::SeqCst);
        self.is_taken_briefly.store(false, Ordering::Relaxed);
        self.control.show_progress(0, 0);
        *lock(&self.stop_requested) = None;
    }

    pub(super) fn progress(&self) -> Progress {
        let [finished, total] = self.control.progress.each_ref().map(|count| count.load(Ordering::Relaxed));
        Progress { finished: finished.min(total), total }
    }
}

pub(super) enum Order {
    Run(Run),
    Load(Load),
    StandBy,
    Exit,
}

pub(super) struct Load {
    pub device: usize,
    pub launch: LaunchId,
    pub kernels: Vec<(usize, &'static Kernel)>,
}
