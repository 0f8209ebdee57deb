//! The little that CUDA, Vulkan and Level Zero each supply: blocks of memory, pipelines, and queues of commands.

use super::block::{Block, Location, Spot};
use crate::Error;
use crate::kernel::{GpuCode, Kernel};
use kernel_abi::gpu::{DIRECT_INPUT_BYTES, Entry, Extra, Need};
use std::sync::Weak;
use std::time::Duration;

/// An open device. Whatever it hands out keeps the device alive.
pub(crate) trait Driver: Send + Sync {
    fn facts(&self) -> &Facts;

    /// The kernel as this driver takes it.
    fn module(&self, kernel: &'static Kernel) -> GpuCode;

    /// One allocation of the driver's, aligned to 256 bytes.
    fn allocate(&self, bytes: u64, location: Location) -> Result<Block, Error>;

    /// Compiles entry points, quickly if `saved` holds what [`Pipelines::save`] gave for the same source.
    fn compile(&self, source: &Source<'_>, saved: Option<&[u8]>) -> Result<Box<dyn Pipelines>, Error>;

    /// A queue that holds up to `depth` unfinished batches. It may share the device's engine with other queues.
    fn queue(&self, purpose: Purpose, depth: usize) -> Result<Box<dyn Queue>, Error>;

    /// Gives the driver a way to cut dispatches short before a call that would wait for them.
    fn may_pause(&self, _running: Weak<dyn Pause>) {}
}

/// Whatever a device is running.
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(crate) trait Pause: Send + Sync {
    /// Has its dispatches end soon, and does not wait. It goes on by itself afterwards.
    fn pause(&self);
}

/// What is known of a device before anything has run on it.
#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub kind: &'static str,
    pub index: usize,
    /// The PCI vendor and device numbers.
    pub hardware_id: [u32; 2],
    pub model: String,
    /// The driver's name and version.
    pub driver: String,
    /// Differs between any two devices or drivers that cannot share compiled code.
    pub cache_identity: Vec<u8>,
    /// Whether kernels run on the host's processor, which a waiting thread must then leave to them.
    pub software: bool,
    /// The memory that buffers share.
    pub memory_bytes: u64,
    pub largest_buffer: u64,
    /// How many invocations keep the device full.
    pub resident_invocations: u32,
    pub largest_group: u32,
    pub workgroup_bytes: u32,
    /// What a module may ask for and this device lacks, each with the words that name it.
    pub missing: Vec<(Need, String)>,
    /// What a module may make use of here.
    pub extras: Vec<Extra>,
    /// The [`kernel_abi::gpu::setting`]s that are 1 on this device.
    pub settings: Vec<u32>,
    /// Whether [`Location::Flag`] exists.
    pub has_flag_memory: bool,
    /// Whether a queue for [`Purpose::Stop`] works beside a running dispatch.
    pub has_transfer_queue: bool,
    /// Whether there may be a queue for [`Purpose::Urgent`].
    pub has_urgent_queue: bool,
    /// Whether compiling one entry point costs as much as compiling all.
    pub compiles_whole_modules: bool,
    /// Whether its specification makes its modules' division and square root exact, so that they have no other form.
    pub promises_exact_division: bool,
    /// Whether memory may be freed while unfinished dispatches hold its address, if they never touch it.
    pub frees_beside_dispatches: bool,
    /// Whether the host may read [`Location::Host`] memory while a dispatch writes it, and sees each word whole.
    pub shows_stores_early: bool,
}

impl Facts {
    /// The device's name in messages.
    pub fn name(&self) -> String {
        if self.index == 0 { self.kind.into() } else { format!("{}:{}", self.kind, self.index) }
    }

    pub fn lacks(&self, need: Need) -> Option<&str> {
        self.missing.iter().find(|(missing, _)| *missing == need).map(|(_, words)| words.as_str())
    }
}

/// What to compile.
pub(crate) struct Source<'a> {
    /// The kernel's name.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub kernel: &'a str,
    /// Fitted to the device and to these entry points.
    pub module: &'a [u8],
    pub entries: &'a [Entry],
    /// The ids and values of settings, all of which the module reads.
    pub constants: &'a [(u32, u32)],
}

/// Compiled entry points.
pub(crate) trait Pipelines: Send + Sync {
    /// The driver's handle for one of [`Source::entries`].
    fn handle(&self, index: usize) -> u64;

    /// How many of its workgroups the device holds at once, if its registers make that known to be few.
    fn resident_groups(&self, _index: usize) -> u32 {
        u32::MAX
    }

    /// The compiled code, for the cache, if the driver gives it.
    fn save(&self) -> Option<Vec<u8>>;
}

/// What a queue is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Any command. A device has one such queue.
    Compute,
    /// The same, beside that one and if possible ahead of it.
    Urgent,
    /// Fills and copies of buffers.
    Transfer,
    /// Fills of the stop flag.
    Stop,
}

#[cfg(any(feature = "cuda", feature = "vulkan"))]
impl Purpose {
    pub fn has_dispatches(self) -> bool {
        matches!(self, Self::Compute | Self::Urgent)
    }
}

/// The size of the block of device memory that a queue for [`Purpose::Stop`] fills.
pub(crate) const STOP_FLAG_BYTES: u64 = 8;

/// The inputs that travel with a dispatch itself.
pub(crate) type DirectInputs = [u8; DIRECT_INPUT_BYTES as usize];

/// One step of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) enum Command {
    /// Stores 0 or 1 in every word. The offset and `bytes` are multiples of 4.
    Fill {
        to: Spot,
        bytes: u64,
        value: bool,
    },
    Copy {
        from: Spot,
        to: Spot,
        bytes: u64,
    },
    Dispatch {
        pipeline: u64,
        groups: u32,
        inputs: DirectInputs,
    },
}

/// Batches of commands. Each command sees all that earlier ones on its queue did. Dropping the queue waits for it.
pub(crate) trait Queue: Send {
    /// Starts a batch. If this fails, none of it goes on running, and after [`Error::OutOfMemory`] no dispatch ran.
    ///
    /// # Safety
    ///
    /// The blocks and pipelines that the commands name, by handle or by address, live until the batch has
    /// finished, and every access stays within them.
    unsafe fn submit(&mut self, commands: &[Command]) -> Result<(), Error>;

    /// The same for a batch that may come again, which the queue may keep a recording of.
    ///
    /// # Safety
    ///
    /// As for [`Self::submit`]. Batches with one key name the very same pipelines and blocks, in the same order, and
    /// are never in flight together.
    unsafe fn submit_again(&mut self, commands: &[Command], _key: u64) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.submit(commands) }
    }

    /// Waits for the oldest unfinished batch, and gives the time that it took, or `None` after `timeout`. The
    /// host and later batches of any queue then see what it wrote. An error means that the device is lost.
    fn wait(&mut self, timeout: Duration) -> Result<Option<Duration>, Error>;
}

impl dyn Queue {
    /// As [`Queue::wait`], but polling for the first `spin`: a sleeping thread takes tens of microseconds to wake.
    fn wait_spinning(&mut self, spin: Duration, timeout: Duration) -> Result<Option<Duration>, Error> {
        let start = std::time::Instant::now();
        loop {
            let waited = start.elapsed();
            let sleep = if waited < spin { Duration::ZERO } else { timeout.saturating_sub(waited) };
            match self.wait(sleep)? {
                None if waited < timeout => std::hint::spin_loop(),
                outcome => return Ok(outcome),
            }
        }
    }

    /// Waits for the oldest unfinished batch, however long it takes.
    pub fn finish(&mut self, spin: Duration) -> Result<Duration, Error> {
        loop {
            if let Some(time) = self.wait_spinning(spin, Duration::from_secs(60))? {
                return Ok(time);
            }
        }
    }
}
