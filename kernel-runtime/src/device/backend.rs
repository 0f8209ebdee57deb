//! What the engine asks of a device. A backend knows nothing of tasks, priorities or other devices.
//!
//! The engine has a thread for each slot, which makes the blocking calls `load` and `run` unless a waiter does. Memory is allocated,
//! read and written from any thread at any time, but never while a run that conflicts with it is under way.

use crate::Error;
use crate::kernel::Kernel;
use crate::loop_times::LoopTimes;
use crate::sync::lock;
use kernel_abi::halves::Halves;
use std::any::Any;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

pub(crate) use kernel_scheduler::Reconfiguration;

/// A device.
pub(crate) trait Backend: Send + Sync {
    fn description(&self) -> &Description;

    /// A GPU's PCI vendor and device numbers, so that one which two APIs reach is discovered once.
    #[cfg(any(feature = "cuda", feature = "vulkan", feature = "level-zero"))]
    #[cfg_attr(not(feature = "level-zero"), expect(dead_code))]
    fn hardware_id(&self) -> Option<[u32; 2]> {
        None
    }

    /// Whether its one slot has a spare beside it, slot 1, so that a run may begin while another is stopping.
    fn has_spare_slot(&self) -> bool {
        false
    }

    /// Has [`Self::check`] refuse the kernels whose subnormal numbers this device would flush to zero.
    fn refuse_to_flush(&mut self) {}

    /// Whether [`Self::run`] takes up [`RunControl::halves`]. If not, the host finishes those first.
    fn finishes_halves(&self) -> bool {
        false
    }

    /// Says why `kernel` cannot run here, if it cannot. The engine remembers the answer.
    fn check(&self, kernel: &'static Kernel) -> Result<(), Error>;

    /// Whether running `kernel` takes so little stack that a user's thread may do it.
    fn suits_any_thread(&self, _kernel: &'static Kernel) -> bool {
        false
    }

    /// Whether it reaches this parameter's elements through the 32-bit words that hold them. The engine then passes a
    /// copy of an argument that starts within a word.
    fn needs_whole_words(&self, _kernel: &'static Kernel, _parameter: usize) -> bool {
        false
    }

    /// Does ahead of time what a first run would wait for, such as the driver's compilation. Only the
    /// `#[specialize]` arguments matter.
    fn install(&self, kernel: &'static Kernel, arguments: &[u64]) -> Result<(), Error>;

    /// Memory of at least `bytes` bytes, which is at least one element, with unspecified contents.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error>;

    /// Memory that another library owns, and keeps while the result lives.
    fn borrow(&self, _address: u64, _bytes: usize) -> Result<Box<dyn Memory>, Error> {
        Err(Error::usage(format!("{} cannot borrow memory", self.description().name())))
    }

    /// Puts kernels into slots, none of which is running: one slot under [`Reconfiguration::Partial`], and every
    /// slot that should hold one under [`Reconfiguration::Full`].
    fn load(&self, _kernels: &[(usize, &'static Kernel)]) -> Result<(), Error> {
        Ok(())
    }

    /// Runs the jobs in order, each from its context, until all are done or the control asks for a stop. Jobs that
    /// are already done are skipped. Unless this fails, each context and buffer is then at one point of its
    /// kernel's sequential run. That also holds after [`Error::OutOfMemory`], so the run can be tried again.
    ///
    /// Or else the first job that is not done has paused inside a long loop, and [`RunControl::paused`] holds its state.
    ///
    /// However early [`RunControl::STOP`] comes, some context or that state moves on, so that frequent stops starve no task.
    fn run(&self, slot: usize, jobs: &mut [Job<'_>], control: &RunControl) -> Result<RunReport, Error>;

    /// Tells a slot, without blocking, that its run's [`RunControl::stop`] has just been set. That may happen
    /// before `run` begins or after it ends, but never once the slot's next launch has been decided. So `run`
    /// first clears the device's own flag and then reads the control.
    fn signal_stop(&self, slot: usize);
}

/// Fixed facts about a device.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    /// As `KERNEL_DEVICE` spells it: `cpu`, `cuda`, `vulkan`, `level-zero`, `fpga` or `fpga-emu`.
    pub kind: &'static str,
    /// Its place among the devices of its kind.
    pub index: usize,
    /// The hardware's own name.
    pub model: String,
    /// Whether it is emulated or a software driver, and so opens only when named.
    pub emulated: bool,
    /// How many tasks it runs at once.
    pub slots: usize,
    pub reconfiguration: Reconfiguration,
    /// How a running task is stopped, in a few words.
    pub stop_method: String,
    /// Names and values of its features and limits, for people to read.
    pub features: Vec<(&'static str, String)>,
}

impl Description {
    /// As `KERNEL_DEVICE` spells it, with an index unless that is 0.
    pub(crate) fn name(&self) -> String {
        if self.index == 0 { self.kind.into() } else { format!("{}:{}", self.kind, self.index) }
    }
}

/// A buffer's bytes on one device. Dropping it frees them; it may outlive its backend's handle.
pub(crate) trait Memory: Any + Send + Sync {
    /// Copies from the host, and returns once later runs will see the bytes.
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error>;

    /// Copies to the host.
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error>;

    /// Sets every byte to zero.
    fn clear(&self) -> Result<(), Error>;

    /// Where kernels find it, if that is a plain address.
    fn address(&self) -> Option<u64> {
        None
    }
}

/// One kernel's part of a task. A graph has several, and a run is given only the next of them.
pub(crate) struct Job<'a> {
    pub kernel: &'static Kernel,
    /// One for each parameter.
    pub arguments: &'a [u64],
    /// One for each parameter: a buffer's memory, from this backend's `allocate`, or `None` for a scalar.
    pub buffers: Vec<Option<&'a dyn Memory>>,
    /// One for each parameter: the byte of that memory at which the argument starts.
    pub starts: &'a [usize],
    /// The context's bytes, held as words for their alignment.
    pub context: &'a mut [u64],
}

/// What the engine and a running slot share.
/// It has cache lines of its own, since a run writes it while other threads poll its neighbours.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct RunControl {
    /// Zero, [`Self::STOP`], [`Self::RESET`] or [`Self::ABANDON`]. It only rises during a run.
    pub stop: AtomicU32,
    /// The iterations of the current parallel or long loop that have finished, as last seen, and all of them.
    pub progress: [AtomicU64; 2],
    /// What the device needs to go on with the first job, if that has paused. It is there before a run and after it.
    pub paused: Mutex<Option<Paused>>,
    /// Likewise its iterations that have stopped at a checkpoint. Unlike that state, these may come from any device.
    pub halves: Mutex<Halves>,
    /// Whether a job that has paused is to run only as far as its next stop point.
    pub settles: AtomicBool,
    /// Where a device that has forms of loops says which it has run.
    pub loop_times: LoopTimes,
}

/// The state of a job that has paused. Only the device that made it can read it.
pub(crate) type Paused = Box<dyn Any + Send>;

impl RunControl {
    /// Stop at the next stop point, or pause before that.
    pub const STOP: u32 = 1;
    /// Stop, by reset if the device is set up for that and the kernel is safe to replay.
    pub const RESET: u32 = 2;
    /// Stop by any means, as the task is cancelled. Its context and outputs need not be left at one point.
    pub const ABANDON: u32 = 3;

    pub fn show_progress(&self, finished: u64, total: u64) {
        self.progress[1].store(total, Ordering::Relaxed);
        self.progress[0].store(finished, Ordering::Relaxed);
    }

    /// Takes the state that this device left.
    pub fn take_paused<T: Any>(&self) -> Option<T> {
        lock(&self.paused).take().map(|paused| *paused.downcast().expect("a task goes on where it paused"))
    }
}

/// How a run ended. The contexts say how far it came.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RunReport {
    /// The time spent running, by the device's own clock where it has one.
    pub device_time: Duration,
    /// Whether a reset ended it, so that the work since the last commit will run again.
    pub was_reset: bool,
    /// As in [`crate::Stats::cycles`].
    pub cycles: u64,
    /// As in [`crate::Stats::last_stop_cycles`].
    pub stop_cycles: Option<u64>,
}
