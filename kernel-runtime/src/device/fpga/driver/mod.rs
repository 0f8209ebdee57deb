//! The driver: a [`Backend`] whose slots are a shell's regions.

mod interrupts;
mod load;
mod plan;
mod region;
mod run;

use super::hardware::{Bitstreams, Hardware, Platform};
use super::memory::Pool;
use super::settings::Settings;
use crate::Error;
use crate::device::backend::{Backend, Description, Job, Memory, Reconfiguration, RunControl, RunReport};
use crate::kernel::Kernel;
use interrupts::Mailbox;
use kernel_abi::Digest;
use kernel_abi::fpga::StopMethod;
use plan::Plan;
use region::Region;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

pub(super) struct Driver {
    /// For messages.
    name: String,
    description: Description,
    settings: Settings,
    fabric: Arc<Fabric>,
    bitstreams: Box<dyn Bitstreams>,
    memory: Arc<Pool>,
    /// The routing of the static design that every bitstream must be for.
    routing: u32,
    /// The checked image of the shell with empty regions.
    shell_image: Vec<u8>,
    plans: Mutex<HashMap<Digest, Arc<Plan>>>,
    /// Held for a whole load, as there is one configuration port.
    port: Mutex<()>,
    /// Whether a full load has ever replaced what the fabric held before.
    taken_over: AtomicBool,
    /// The fingerprint of the kernel in each region.
    loaded: Mutex<Vec<Option<Digest>>>,
    /// The tasks that `stop_at` has stopped.
    rehearsals: AtomicU32,
    dispatcher: Option<JoinHandle<()>>,
}

/// What the driver shares with the thread that dispatches interrupts.
struct Fabric {
    hardware: Box<dyn Hardware>,
    /// Whether the shell is loaded. Held during a full load, when the window must not be touched.
    configured: Mutex<bool>,
    /// One for each region.
    mailboxes: Vec<Mailbox>,
}

impl Driver {
    pub fn new(platform: Platform, settings: Settings, index: usize, name: String) -> Result<Self, String> {
        let Platform { kind, emulated, hardware, bitstreams, memory } = platform;
        let shell = &settings.shell;
        let (stamp, shell_image) = load::checked(&bitstreams.shell()?, shell, None, None)?;
        let regions = shell.regions as usize;
        let stop_method = match shell.stop {
            StopMethod::Cooperative => "a stop word, polled at checkpoints",
            StopMethod::Reset => "asynchronous reset where safe to replay, else a stop word",
        };
        let full = settings.reconfiguration == Reconfiguration::Full;
        let description = Description {
            kind,
            index,
            model: match hardware.simulation() {
                Some(_) => format!("simulation of circuits for {}", shell.part),
                None => format!("{}shell on {}", if emulated { "emulated " } else { "" }, shell.part),
            },
            emulated,
            slots: regions,
            reconfiguration: settings.reconfiguration,
            stop_method: stop_method.into(),
            features: vec![
                ("regions", regions.to_string()),
                ("reconfiguration", if full { "full" } else { "partial" }.into()),
                (
                    "arguments",
                    format!(
                        "{} buffers, {} integers, {} floats",
                        shell.buffers, shell.integers, shell.floats
                    ),
                ),
                ("context RAM", format!("{} bytes", shell.context_bytes)),
                ("memory", format!("{} MiB", memory.bytes() >> 20)),
            ],
        };
        let mailboxes = (0..regions).map(|_| Mailbox::default()).collect();
        let fabric = Arc::new(Fabric { hardware, configured: Mutex::new(false), mailboxes });
        let shared = fabric.clone();
        let dispatcher = std::thread::Builder::new()
            .name(format!("{name} interrupts"))
            .spawn(move || interrupts::dispatch(&shared))
            .map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(Self {
            name,
            description,
            settings,
            fabric,
            bitstreams,
            memory,
            routing: stamp.routing,
            shell_image,
            plans: Mutex::default(),
            port: Mutex::default(),
            taken_over: AtomicBool::new(false),
            loaded: Mutex::new(vec![None; regions]),
            rehearsals: AtomicU32::new(0),
            dispatcher: Some(dispatcher),
        })
    }

    fn region(&self, index: usize) -> Region<'_> {
        Region { hardware: &*self.fabric.hardware, index }
    }

    /// The error for something that went wrong while the device goes on working.
    fn failed(&self, reason: String) -> Error {
        Error::Device { device: self.name.clone(), reason }
    }

    /// The error for a shell that no longer answers.
    fn lost(&self, reason: impl ToString) -> Error {
        Error::DeviceLost { device: self.name.clone(), reason: reason.to_string() }
    }
}

impl Backend for Driver {
    fn description(&self) -> &Description {
        &self.description
    }

    fn check(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.plan(kernel).map(drop)
    }

    fn needs_whole_words(&self, _: &'static Kernel, _: usize) -> bool {
        true
    }

    fn install(&self, kernel: &'static Kernel, _arguments: &[u64]) -> Result<(), Error> {
        let plan = self.plan(kernel)?;
        (0..self.description.slots).try_for_each(|region| self.partial_image(&plan, region).map(drop))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        // A program that was killed may have left a core running, which writes to this memory until it is replaced.
        if !self.taken_over.load(Ordering::SeqCst) {
            self.require_shell(&self.port.lock().unwrap())?;
        }
        Ok(Box::new(self.memory.allocate(bytes, &self.name)?))
    }

    fn load(&self, kernels: &[(usize, &'static Kernel)]) -> Result<(), Error> {
        let plans = kernels.iter().map(|&(region, kernel)| Ok((region, self.plan(kernel)?)));
        let plans = plans.collect::<Result<Vec<_>, Error>>()?;
        match self.settings.reconfiguration {
            Reconfiguration::Full => self.load_full(&plans),
            _ => plans.iter().try_for_each(|(region, plan)| self.load_partial(*region, plan)),
        }
    }

    fn run(&self, slot: usize, jobs: &mut [Job<'_>], control: &RunControl) -> Result<RunReport, Error> {
        self.run_jobs(slot, jobs, control)
    }

    // The slot's own thread writes the stop word, because only it knows that the region can be touched.
    fn signal_stop(&self, slot: usize) {
        self.fabric.mailboxes[slot].post(|mail| mail.stop = true);
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.fabric.hardware.close();
        self.dispatcher.take().map(JoinHandle::join);
    }
}
