//! The runtime, and the choices made when it starts.

use crate::device::backend::Backend;
use crate::device::select::{self, DeviceName};
use crate::engine::Threads;
use crate::{Buffer, Device, Element, Error, Launch, Task, exit};
use kernel_scheduler::Policy;
use std::path::PathBuf;
use std::time::Duration;

/// Open devices, and the scheduler that shares them among tasks. Any number of threads may use it at once.
///
/// Dropping it cancels the unfinished tasks and waits for them to stop. Its buffers can still be read afterwards.
pub struct Runtime {
    pub(crate) threads: Threads,
    devices: Vec<Device>,
}

impl Runtime {
    /// Opens the devices that the variable `KERNEL_DEVICE` lists, or else the hardware that it finds and the CPU.
    ///
    /// The list has commas between `cpu`, `cuda`, `vulkan`, `level-zero`, `fpga`, `fpga-emu` and `fpga-sim`, each with an optional
    /// `:index`. Emulators and software drivers open only when named, and naming an absent device is an error.
    ///
    /// If it looks for hardware and finds a GPU that it cannot open, it says why in a warning through the `log` crate.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    pub(crate) fn over(threads: Threads) -> Self {
        let device = |index| Device { engine: threads.engine.clone(), index };
        Self { devices: (0..threads.engine.devices.len()).map(device).collect(), threads }
    }

    /// Starts from the defaults of [`new`](Self::new), to change some of them.
    ///
    /// ```
    /// let rt = kernel_runtime::Runtime::builder().devices("cpu").preemption(false).build()?;
    /// # Ok::<(), kernel_runtime::Error>(())
    /// ```
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    /// The open devices, best first.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The open device of this name, such as `vulkan:1`. Without an index, it is the first of its kind.
    pub fn device(&self, name: &str) -> Result<Device, Error> {
        self.device_named(DeviceName::parse(name)?)
    }

    pub(crate) fn device_named(&self, wanted: DeviceName) -> Result<Device, Error> {
        let found = self.devices.iter().find(|device| wanted.matches(&device.open().description));
        found.cloned().ok_or_else(|| {
            let open: Vec<&str> = self.devices.iter().map(Device::name).collect();
            Error::Unavailable {
                device: wanted.to_string(),
                reason: format!("the open devices are {}; KERNEL_DEVICE chooses others", open.join(", ")),
            }
        })
    }

    /// A buffer that holds a copy of `elements`.
    pub fn buffer<T: Element>(&self, elements: &[T]) -> Result<Buffer<T>, Error> {
        Buffer::from_slice(&self.threads.engine, elements)
    }

    /// A buffer of `length` zeros. It takes no memory until it is used, and is then filled where it is needed.
    pub fn zeros<T: Element>(&self, length: usize) -> Result<Buffer<T>, Error> {
        Buffer::zeros(&self.threads.engine, length, None)
    }

    /// Queues a launch and returns at once. It fails only if no device can run the kernel, or if the launch uses
    /// another runtime's buffer or device.
    pub fn submit<R>(&self, launch: Launch<'_, R>) -> Result<Task<R>, Error> {
        let engine = &self.threads.engine;
        Ok(Task { state: engine.submit(launch.request)?, engine: engine.clone(), decode: launch.decode })
    }

    /// Has every device that a launch may run on compile its kernel now, so that an urgent first run does not wait
    /// for a driver's compiler. Of its arguments, only those marked `#[specialize]` matter.
    pub fn install<R>(&self, launch: &Launch<'_, R>) -> Result<(), Error> {
        self.threads.engine.install(&launch.request)
    }
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Runtime").field("devices", &self.devices).finish_non_exhaustive()
    }
}

/// The devices and scheduling policies of a [`Runtime`] to be.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RuntimeBuilder {
    devices: Option<String>,
    policy: Policy,
    trace: Option<PathBuf>,
}

impl RuntimeBuilder {
    /// Opens these devices, whatever `KERNEL_DEVICE` says. The list has the same form: `"vulkan:1,cpu"`, best first.
    pub fn devices(mut self, list: &str) -> Self {
        self.devices = Some(list.into());
        self
    }

    /// Whether a task may have a less urgent one stopped. On by default.
    pub fn preemption(mut self, on: bool) -> Self {
        self.policy.preemption = on;
        self
    }

    /// Whether a task prefers an FPGA region that already holds its kernel. On by default.
    pub fn prefer_loaded(mut self, on: bool) -> Self {
        self.policy.prefer_loaded = on;
        self
    }

    /// Spares a task from preemption if earlier runs say that it will finish within this time. Zero by default.
    pub fn nearly_finished(mut self, time: Duration) -> Self {
        self.policy.nearly_finished = time;
        self
    }

    /// Whether a waiting task moves to another device when measured speeds and transfer costs say that it will
    /// finish sooner there. On by default. A launch that names its device never does.
    pub fn migration(mut self, on: bool) -> Self {
        self.policy.migration = on;
        self
    }

    /// Writes a Chrome-format trace to this file, whatever `KERNEL_TRACE` says.
    pub fn trace(mut self, path: impl Into<PathBuf>) -> Self {
        self.trace = Some(path.into());
        self
    }

    /// Opens the devices and starts the runtime.
    pub fn build(self) -> Result<Runtime, Error> {
        self.build_with(|backend| backend)
    }

    pub(crate) fn build_with(
        self,
        wrap: impl FnMut(Box<dyn Backend>) -> Box<dyn Backend>,
    ) -> Result<Runtime, Error> {
        crate::print_topics::check_setting()?;
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let list =
            self.devices.or_else(|| variable("KERNEL_DEVICE").map(|list| list.to_string_lossy().into()));
        let trace = self.trace.or_else(|| variable("KERNEL_TRACE").map(PathBuf::from));
        let start = || {
            let backends = select::open(list.as_deref().unwrap_or(""))?.into_iter().map(wrap).collect();
            Threads::start(backends, self.policy, trace.as_deref())
        };
        exit::go_first();
        exit::staying_first(|| exit::call(start)).map(Runtime::over)
    }
}
