//! What Vulkan and Level Zero share: everything above the [`driver::Driver`] trait.

mod code;
mod disk_cache;
pub(crate) mod driver;
mod heap;
mod journal;
mod memory;
mod pace;
pub(crate) mod requirements;
mod stop;
mod stream;
pub(crate) mod switches;
mod walker;

use super::backend::{Backend, Description, Job, Memory, Reconfiguration, RunControl, RunReport};
use crate::Error;
use crate::kernel::Kernel;
use crate::sync::lock;
use code::CodeCache;
use driver::Driver;
use heap::Heap;
use kernel_abi::gpu::Entry;
use memory::{GpuMemory, Lanes};
use requirements::Need;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use stop::{StopFlag, StopMethod};
use stream::Stream;
use switches::Switches;
use walker::{Tuning, Walker};

/// A GPU, as the engine sees it.
pub(crate) struct Gpu {
    description: Description,
    driver: Arc<dyn Driver>,
    stream: Mutex<Stream>,
    flag: StopFlag,
    code: CodeCache,
    heap: Arc<Heap>,
    lanes: Arc<Lanes>,
    tuning: Tuning,
}

impl Gpu {
    pub fn open(driver: Arc<dyn Driver>, switches: &Switches) -> Result<Self, Error> {
        let facts = driver.facts();
        let method = switches.stop.unwrap_or(if facts.has_flag_memory {
            StopMethod::MappedFlag
        } else if facts.has_transfer_queue {
            StopMethod::TransferQueue
        } else {
            StopMethod::ShortDispatches
        });
        let answer = |need| if facts.lacks(need).is_none() { "yes" } else { "no" }.to_string();
        let description = Description {
            kind: facts.kind,
            index: facts.index,
            model: facts.model.clone(),
            emulated: facts.software,
            slots: 1,
            reconfiguration: Reconfiguration::None,
            stop_method: method.describe().into(),
            features: vec![
                ("driver", facts.driver.clone()),
                ("memory", format!("{} MiB", facts.memory_bytes >> 20)),
                ("largest buffer", format!("{} MiB", facts.largest_buffer >> 20)),
                ("lanes in a workgroup", facts.largest_group.to_string()),
                ("workgroup memory", format!("{} KiB", facts.workgroup_bytes >> 10)),
                ("f64", answer(Need::FLOAT64)),
                ("64-bit atomics", answer(Need::INT64_ATOMICS)),
            ],
        };
        let target = match method {
            StopMethod::ShortDispatches if facts.software => Duration::from_millis(2),
            StopMethod::ShortDispatches => Duration::from_micros(200),
            _ => switches.slice / 2,
        };
        let tuning = Tuning {
            groups: switches.groups,
            batch: switches.batch,
            depth: switches.depth,
            slice: switches.slice,
            target,
            first_fuel: 256,
        };
        Ok(Self {
            description,
            stream: Mutex::new(Stream::new(driver.clone(), switches.depth)?),
            flag: StopFlag::new(driver.as_ref(), method)?,
            code: CodeCache::new(driver.clone(), switches.cache.clone(), Vec::new()),
            heap: Heap::new(driver.clone()),
            lanes: Lanes::new(driver.clone()),
            tuning,
            driver,
        })
    }

    /// The workgroups that fill the device. More would only delay a stop, since each finishes its first claim.
    fn most_groups(&self, entry: &Entry) -> u32 {
        let filling = || self.driver.facts().resident_invocations / entry.group_size.max(64);
        self.tuning.groups.unwrap_or_else(filling).clamp(1, 65_535)
    }

    fn print_dispatch(&self, kernel: &Kernel, entry: &Entry, groups: u32, claims: u32) {
        if crate::print::wanted(crate::print::Topic::Launch) {
            let (device, kernel) = (self.driver.facts().name(), &kernel.info().name);
            let (entry, size) = (&entry.name, entry.group_size);
            eprintln!(
                "dispatch of `{kernel}` on {device}: entry {entry}, {groups} groups of {size}, {claims} claims"
            );
        }
    }
}

impl Backend for Gpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn hardware_id(&self) -> Option<[u32; 2]> {
        Some(self.driver.facts().hardware_id)
    }

    fn check(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.code.check(kernel)
    }

    fn install(&self, kernel: &'static Kernel, arguments: &[u64]) -> Result<(), Error> {
        self.code.install(&self.code.variant(kernel, arguments))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        Ok(Box::new(GpuMemory { span: self.heap.allocate(bytes as u64)?, lanes: self.lanes.clone() }))
    }

    fn run(&self, _slot: usize, jobs: &mut [Job<'_>], control: &RunControl) -> Result<RunReport, Error> {
        let device_time = Walker::run(self, &mut lock(&self.stream), jobs, control)?;
        Ok(RunReport { device_time, was_reset: false })
    }

    fn signal_stop(&self, _slot: usize) {
        self.flag.raise();
    }
}
