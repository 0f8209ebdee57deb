//! The `vulkan` device: Vulkan 1.2, loaded at run time, with device addresses and no descriptor sets.

mod adapter;
mod device;
mod features;
mod instance;
mod matrices;
mod memory;
mod memory_types;
mod pipeline;
mod queue;
mod record;

use super::backend::Backend;
use super::discovery::Discovery;
use super::gpu;
use super::gpu::block::{Block, Location};
use super::gpu::driver::{Driver, Facts, Pipelines, Purpose, Queue, Source};
use super::gpu::switches::Switches;
use crate::Error;
use crate::kernel::{GpuCode, Kernel};
use adapter::Adapter;
use device::Device;
use instance::Instance;
use std::sync::Arc;

const KIND: &str = "vulkan";

/// Opens the device with this index. Discrete GPUs come first, and software drivers last.
pub(crate) fn open(index: usize) -> Result<Box<dyn Backend>, Error> {
    gpu::open(KIND, index, driver)
}

/// Opens every real GPU that can be used, except those that are left to CUDA.
pub(crate) fn discover(found: &mut Discovery) {
    let adapters = found.adapters(KIND, Instance::new().and_then(Adapter::all));
    for (index, adapter) in adapters.iter().take_while(|adapter| !adapter.is_software()).enumerate() {
        let vendor = adapter.properties.vendor_id;
        if !adapter.details().is_ok_and(|details| found.is_left_to_cuda(vendor, details.uuid)) {
            found.add(vendor, open(index));
        }
    }
}

pub(super) fn driver(index: usize, switches: &Switches) -> Result<Arc<dyn Driver>, String> {
    let adapter = gpu::pick(Adapter::all(Instance::new()?)?, index, "Vulkan", KIND)?;
    Ok(Arc::new(Vulkan(Arc::new(Device::new(adapter, index, switches)?))))
}

struct Vulkan(Arc<Device>);

impl Driver for Vulkan {
    fn facts(&self) -> &Facts {
        &self.0.facts
    }

    fn module(&self, kernel: &'static Kernel) -> GpuCode {
        kernel.code.vulkan
    }

    fn allocate(&self, bytes: u64, location: Location) -> Result<Block, Error> {
        memory::allocate(&self.0, bytes, location)
    }

    fn compile(&self, source: &Source<'_>, saved: Option<&[u8]>) -> Result<Box<dyn Pipelines>, Error> {
        Ok(Box::new(pipeline::Pipeline::new(&self.0, source, saved)?))
    }

    fn queue(&self, purpose: Purpose, depth: usize) -> Result<Box<dyn Queue>, Error> {
        Ok(Box::new(queue::Ring::new(&self.0, purpose, depth)?))
    }
}
