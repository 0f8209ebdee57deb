//! The `level-zero` device: Intel's Level Zero 1.2, loaded at run time through generated bindings.

mod adapter;
mod bindings;
mod context;
mod loader;
mod memory;
mod module;
mod queue;

use super::backend::Backend;
use super::discovery::Discovery;
use super::gpu;
use super::gpu::block::{Block, Location};
use super::gpu::driver::{Driver, Facts, Pipelines, Purpose, Queue, Source};
use super::gpu::switches::Switches;
use crate::Error;
use crate::kernel::{GpuCode, Kernel};
use adapter::Adapter;
use context::Context;
use std::sync::Arc;

const KIND: &str = "level-zero";

/// Opens the device with this index. GPUs come first, and emulated devices last.
pub(crate) fn open(index: usize) -> Result<Box<dyn Backend>, Error> {
    gpu::open(KIND, index, driver)
}

/// Opens every real GPU that can be used, except those that are open already through another API.
pub(crate) fn discover(found: &mut Discovery) {
    let taken: Vec<_> = found.backends.iter().filter_map(|backend| backend.hardware_id()).collect();
    for (index, adapter) in found.adapters(KIND, Adapter::all()).iter().enumerate() {
        if !adapter.is_software() && !taken.contains(&adapter.hardware_id()) {
            found.add(adapter.hardware_id()[0], open(index));
        }
    }
}

pub(super) fn driver(index: usize, switches: &Switches) -> Result<Arc<dyn Driver>, String> {
    let adapter = gpu::pick(Adapter::all()?, index, "Level Zero", KIND)?;
    Ok(Arc::new(LevelZero(Arc::new(Context::new(adapter, index, switches)?))))
}

struct LevelZero(Arc<Context>);

impl Driver for LevelZero {
    fn facts(&self) -> &Facts {
        &self.0.facts
    }

    fn module(&self, kernel: &'static Kernel) -> GpuCode {
        kernel.code.level_zero
    }

    fn allocate(&self, bytes: u64, location: Location) -> Result<Block, Error> {
        memory::allocate(&self.0, bytes, location)
    }

    fn compile(&self, source: &Source<'_>, saved: Option<&[u8]>) -> Result<Box<dyn Pipelines>, Error> {
        Ok(Box::new(module::Module::new(&self.0, source, saved)?))
    }

    fn queue(&self, purpose: Purpose, depth: usize) -> Result<Box<dyn Queue>, Error> {
        Ok(Box::new(queue::Ring::new(&self.0, purpose, depth)?))
    }
}
