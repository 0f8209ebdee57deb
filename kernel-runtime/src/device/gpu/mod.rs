//! What CUDA, Vulkan and Level Zero share: everything above the [`driver::Driver`] trait.

mod arithmetic;
pub(crate) mod block;
mod code;
mod disk_cache;
pub(crate) mod driver;
mod heap;
mod marks;
mod memory;
mod partials;
#[cfg(any(feature = "cuda", feature = "vulkan"))]
pub(crate) mod recordings;
mod self_test;
mod serials;
mod slot;
mod spares;
mod staging;
mod stop;
mod stream;
pub(crate) mod switches;
#[cfg(all(test, feature = "vulkan", feature = "level-zero"))]
pub(crate) mod tests;
mod tuning;
mod walker;

use super::backend::{Backend, Description, Job, Memory, Reconfiguration, RunControl, RunReport};
use crate::Error;
use crate::kernel::Kernel;
use code::{CodeCache, Variant};
use driver::{Driver, Facts, Purpose};
use heap::Heap;
use kernel_abi::gpu::{Entry, Extra, Need};
use memory::GpuMemory;
use slot::Slot;
use spares::Spares;
use staging::Staging;
use std::sync::Arc;
use stop::{StopFlag, StopMethod};
use switches::Switches;
use tuning::Tuning;
use walker::Walker;

/// A GPU, as the engine sees it.
pub(crate) struct Gpu {
    description: Description,
    driver: Arc<dyn Driver>,
    /// Its slot, and the spare if it has one. Their flags work the same way.
    slots: Vec<Slot>,
    code: CodeCache,
    heap: Arc<Heap>,
    spares: Arc<Spares>,
    staging: Arc<Staging>,
    tuning: Tuning,
}

/// Opens the device with this index among those of an API, or says why it cannot.
pub(crate) type OpenDriver = fn(usize, &Switches) -> Result<Arc<dyn Driver>, String>;

/// Opens the device `kind:index`.
pub(crate) fn open(kind: &str, index: usize, driver: OpenDriver) -> Result<Box<dyn Backend>, Error> {
    let unavailable = |reason| Error::Unavailable { device: format!("{kind}:{index}"), reason };
    let switches = Switches::from_environment().map_err(unavailable)?;
    Ok(Box::new(Gpu::open(driver(index, &switches).map_err(unavailable)?, &switches)?))
}

/// The adapter with this index among all that an API found.
pub(crate) fn pick<T>(mut adapters: Vec<T>, index: usize, api: &str, kind: &str) -> Result<T, String> {
    match adapters.len() {
        0 => Err(format!("no {api} driver found a device")),
        count if index >= count => Err(format!("the last {api} device is `{kind}:{}`", count - 1)),
        _ => Ok(adapters.swap_remove(index)),
    }
}

impl Gpu {
    /// A device that no self-test has run on.
    pub fn untested(driver: Arc<dyn Driver>, switches: &Switches) -> Result<Self, Error> {
        let method = switches.stop.unwrap_or(StopMethod::ShortDispatches);
        let tuning = Tuning::new(driver.facts(), switches, method);
        let spares = Spares::new(driver.clone());
        Ok(Self {
            description: describe(driver.facts()),
            slots: vec![Slot::new(&spares, Purpose::Compute, method, tuning)?],
            code: CodeCache::new(driver.clone(), switches.cache.clone()),
            heap: Heap::new(driver.clone()),
            spares,
            staging: Staging::new(driver.clone()),
            tuning,
            driver,
        })
    }

    pub fn open(driver: Arc<dyn Driver>, switches: &Switches) -> Result<Self, Error> {
        let mut gpu = Self::untested(driver, switches)?;
        self_test::long_loops(&gpu)?;
        let mut arithmetic = self_test::arithmetic(&mut gpu)?;
        if switches.inexact {
            arithmetic.exact.clear();
        }
        gpu.description.features.extend(arithmetic.describe(gpu.driver.facts()));
        gpu.code.set_arithmetic(arithmetic);
        if switches.stop.is_none() {
            self_test::flag::choose(&mut gpu)?;
        }
        let method = gpu.slots[0].flag.method;
        gpu.tuning = Tuning::new(gpu.driver.facts(), switches, method);
        if method == StopMethod::ShortDispatches || !switches.polls {
            gpu.code.forgo_stop_flag(switches.polls);
        }
        gpu.description.stop_method = method.describe().into();
        if gpu.driver.facts().has_urgent_queue {
            gpu.slots.push(Slot::new(&gpu.spares, Purpose::Urgent, method, gpu.tuning)?);
        }
        gpu.slots.iter().for_each(|slot| gpu.driver.may_pause(Arc::<StopFlag>::downgrade(&slot.flag)));
        Ok(gpu)
    }

    fn memory(&self, bytes: usize) -> Result<GpuMemory, Error> {
        Ok(GpuMemory {
            span: self.spares.making_room(|| self.heap.allocate(bytes as u64))?,
            staging: self.staging.clone(),
        })
    }

    /// The address of a kernel's tables, which are copied to the device once and stay there.
    fn tables(&self, variant: &Variant) -> Result<u64, Error> {
        let bytes = &variant.program.tables;
        if variant.tables.get().is_none() && !bytes.is_empty() {
            let memory = self.memory(bytes.len())?;
            memory.write(0, bytes)?;
            _ = variant.tables.set(memory);
        }
        Ok(variant.tables.get().map_or(0, |memory| memory.span.place.address))
    }

    fn print_dispatch(&self, kernel: &Kernel, entry: &Entry, groups: u32, claims: u32) {
        if crate::print::is_launch_wanted() {
            let (device, kernel) = (self.driver.facts().name(), &kernel.info().name);
            let (entry, size) = (&entry.name, entry.group_size);
            crate::print::line(format_args!(
                "dispatch of `{kernel}` on {device}: entry {entry}, {groups} groups of {size}, {claims} claims"
            ));
        }
    }
}

/// All that is known before the self-tests.
fn describe(facts: &Facts) -> Description {
    let answer = |need| if facts.lacks(need).is_none() { "yes" } else { "no" }.to_string();
    Description {
        kind: facts.kind,
        index: facts.index,
        model: facts.model.clone(),
        emulated: facts.software,
        slots: 1,
        reconfiguration: Reconfiguration::None,
        stop_method: String::new(),
        features: vec![
            ("driver", facts.driver.clone()),
            ("memory", format!("{} MiB", facts.memory_bytes >> 20)),
            ("largest buffer", format!("{} MiB", facts.largest_buffer >> 20)),
            ("lanes in a workgroup", facts.largest_group.to_string()),
            ("workgroup memory", format!("{} KiB", facts.workgroup_bytes >> 10)),
            ("f64", answer(Need::Floats(64))),
            ("64-bit atomics", answer(Need::WideAtomics)),
            ("tensor cores", tensor_formats(&facts.extras).into()),
        ],
    }
}

fn tensor_formats(extras: &[Extra]) -> &'static str {
    let has =
        |own| [own, Extra::WarpProducts, Extra::WarpgroupProducts].iter().any(|extra| extras.contains(extra));
    match [Extra::F16Matrices, Extra::Bf16Matrices].map(has) {
        [true, true] => "f16, bf16",
        [true, false] => "f16",
        [false, true] => "bf16",
        [false, false] => "none",
    }
}

impl Backend for Gpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn hardware_id(&self) -> Option<[u32; 2]> {
        Some(self.driver.facts().hardware_id)
    }

    fn has_spare_slot(&self) -> bool {
        self.slots.len() > 1
    }

    fn finishes_halves(&self) -> bool {
        true
    }

    fn refuse_to_flush(&mut self) {
        self.code.arithmetic.refuse_to_flush();
    }

    fn check(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.code.check(kernel)
    }

    fn needs_whole_words(&self, kernel: &'static Kernel, parameter: usize) -> bool {
        self.code
            .program(kernel)
            .entries
            .iter()
            .any(|entry| entry.updated_in_words.contains(&(parameter as u32)))
    }

    /// The host runs sequential code with its local arrays, and those that are large take scratch memory on a GPU.
    fn suits_any_thread(&self, kernel: &'static Kernel) -> bool {
        self.code.program(kernel).entries[0].scratch_bytes == 0
    }

    fn install(&self, kernel: &'static Kernel, arguments: &[u64]) -> Result<(), Error> {
        let variant = self.code.variant(kernel, arguments);
        self.code.install(&variant).and_then(|()| self.tables(&variant).map(drop))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        Ok(Box::new(self.memory(bytes)?))
    }

    fn borrow(&self, address: u64, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        Ok(Box::new(GpuMemory {
            span: heap::Span::borrowed(address, bytes as u64),
            staging: self.staging.clone(),
        }))
    }

    fn run(&self, slot: usize, jobs: &mut [Job<'_>], control: &RunControl) -> Result<RunReport, Error> {
        let outcome = Walker::run(self, self.tuning, &self.slots[slot], jobs, control);
        let outcome = outcome.inspect_err(|error| {
            self.heap.relieve(error);
            self.spares.relieve(error);
        })?;
        Ok(RunReport { device_time: outcome.device_time, ..RunReport::default() })
    }

    fn signal_stop(&self, slot: usize) {
        self.slots[slot].flag.request();
    }
}
