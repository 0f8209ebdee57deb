//! The engine: it feeds the scheduler with what users and devices do, and carries out its commands.
//!
//! Each slot has a thread, and one more sleeps until the scheduler's next deadline. Locks are taken in this
//! order: a task's `steering`, its `reading`, the core, then any one other.

mod accounting;
mod aligned;
mod contexts;
mod core;
mod hidden;
mod lifetime;
mod open_device;
mod orders;
mod printed;
mod slot;
mod speeds;
mod standby;
mod steering;
mod submit;
mod takeover;
mod task_state;
mod window;

pub(crate) use contexts::Contexts;
pub(crate) use lifetime::Threads;
pub(crate) use open_device::OpenDevice;
pub(crate) use submit::Request;
#[cfg(feature = "python")]
pub(crate) use takeover::BRIEF;
pub(crate) use task_state::TaskState;

use crate::device::backend::Backend;
use crate::memory::Heap;
use crate::sync::Watched;
use crate::trace::Trace;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

/// What a runtime shares with its buffers, tasks, device handles and threads.
pub(crate) struct Engine {
    /// Best first.
    pub devices: Vec<OpenDevice>,
    pub heap: Arc<Heap>,
    core: Mutex<core::Core>,
    /// The slots of all devices, in order.
    slots: Vec<orders::Slot>,
    alarm: Watched<Alarm>,
    /// Whether any of the scheduler's decisions can depend on run times.
    measures_speeds: bool,
    next_task: AtomicU64,
    /// Zero on the scheduler's clock.
    epoch: Instant,
    trace: Option<Trace>,
    /// It finishes half-done iterations for the devices that cannot.
    stand_in: OnceLock<Box<dyn Backend>>,
}

/// When the scheduler wants to be woken.
#[derive(Default)]
struct Alarm {
    time: Option<Instant>,
    is_closed: bool,
}
