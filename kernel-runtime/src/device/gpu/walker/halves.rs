//! The dispatches in which iterations may stop at their checkpoints, as [`kernel_abi::halves`] describes.

use super::Walker;
use super::journal::{Queued, Work};
use crate::Error;
use crate::device::backend::Memory;
use crate::device::gpu::memory::GpuMemory;
use crate::sync::lock;
use kernel_abi::halves::{self, Ending};

/// The memory of one such dispatch.
pub(super) struct HalvesArea {
    pub memory: GpuMemory,
    pub capacity: u32,
}

impl Walker<'_, '_> {
    /// Gives the next dispatch any records that there are, and room for so many iterations to stop.
    pub(super) fn open_halves(&mut self, iterations: u64) -> Result<(), Error> {
        let context: &[u8] = bytemuck::cast_slice(self.jobs[self.job].context);
        let (head, capacity) = lock(&self.control.halves).area(context, iterations);
        let memory = self.gpu.memory(8 + capacity as usize * context.len())?;
        memory.write(0, &head)?;
        self.halves = Some(HalvesArea { memory, capacity });
        Ok(())
    }

    /// Takes in a dispatch that has ended, and gives any fault that is now known to be the first.
    pub(super) fn close_halves(&mut self, queued: &Queued, ending: Ending) -> Result<(), Error> {
        let (job, mut halves) = (&self.jobs[queued.job], lock(&self.control.halves));
        let context: &[u8] = bytemuck::cast_slice(job.context);
        let mut added = Vec::new();
        if let Some(HalvesArea { memory, capacity }) = self.halves.take() {
            let mut count = [0; 4];
            memory.read(0, &mut count)?;
            let bytes =
                halves::added(u32::from_le_bytes(count), halves.count(context), capacity, context.len());
            added.resize(bytes.len(), 0);
            if !added.is_empty() {
                memory.read(bytes.start, &mut added)?;
            }
        }
        let Work::Loop(index, _) = queued.work else { unreachable!("only a loop has records") };
        let absorbed = halves.absorb(&job.kernel.info().context.loops[index], context, &added, ending);
        absorbed.map_err(|fault| job.kernel.fault_error(&fault, &self.gpu.driver.facts().name()))
    }
}
