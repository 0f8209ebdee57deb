//! A ring of command buffers, each with two timestamps, and a semaphore that counts those that have finished.

use super::device::Device;
use super::record::record;
use crate::Error;
use crate::device::gpu::driver::{Command, Purpose, Queue};
use crate::sync::lock;
use ash::vk::{self, Handle, PipelineStageFlags as Stage};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Its handles are null until they have been made.
pub(super) struct Ring {
    device: Arc<Device>,
    purpose: Purpose,
    pool: vk::CommandPool,
    /// A timeline, which is several times quicker to poll than a fence.
    finished: vk::Semaphore,
    /// Stays null where batches are timed by the host.
    queries: vk::QueryPool,
    /// One more than can be in flight, so that the next can be begun while the device is busy.
    turns: Vec<Turn>,
    submitted: u64,
    collected: u64,
    /// Whether the next turn's command buffer has been begun.
    begun: bool,
    /// When the last batch that was collected ended, by each clock.
    last_tick: u64,
    last_instant: Instant,
}

struct Turn {
    commands: vk::CommandBuffer,
    submitted_at: Instant,
    /// Whether an earlier batch was still in flight then.
    queued_behind: bool,
}

impl Ring {
    pub fn new(device: &Arc<Device>, purpose: Purpose, depth: usize) -> Result<Self, Error> {
        let now = Instant::now();
        let mut ring = Self {
            device: device.clone(),
            purpose,
            pool: vk::CommandPool::null(),
            finished: vk::Semaphore::null(),
            queries: vk::QueryPool::null(),
            turns: Vec::new(),
            submitted: 0,
            collected: 0,
            begun: false,
            last_tick: 0,
            last_instant: now,
        };
        let (api, count) = (&device.raw, depth as u32 + 1);
        // SAFETY: plain creation on a live device; `drop` destroys whatever has been made.
        unsafe {
            let flags =
                vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER | vk::CommandPoolCreateFlags::TRANSIENT;
            let info = vk::CommandPoolCreateInfo::default()
                .flags(flags)
                .queue_family_index(device.engine(purpose).family);
            ring.pool = api.create_command_pool(&info, None).map_err(device.failed("vkCreateCommandPool"))?;
            let mut timeline =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
            ring.finished = api.create_semaphore(&info, None).map_err(device.failed("vkCreateSemaphore"))?;
            if purpose == Purpose::Compute && device.timestamps {
                let info = vk::QueryPoolCreateInfo::default()
                    .query_type(vk::QueryType::TIMESTAMP)
                    .query_count(2 * count);
                ring.queries =
                    api.create_query_pool(&info, None).map_err(device.failed("vkCreateQueryPool"))?;
            }
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(ring.pool).command_buffer_count(count);
            for commands in
                api.allocate_command_buffers(&info).map_err(device.failed("vkAllocateCommandBuffers"))?
            {
                ring.turns.push(Turn { commands, submitted_at: now, queued_behind: false });
            }
        }
        Ok(ring)
    }

    /// Does the part of the next submit that does not depend on its commands.
    fn begin(&mut self) -> Result<(), Error> {
        if self.begun {
            return Ok(());
        }
        let (device, index) = (&self.device, self.turn(self.submitted));
        let (api, turn) = (&device.raw, &self.turns[index]);
        // SAFETY: this turn's last batch has been collected, so its queries and commands are idle.
        unsafe {
            let info =
                vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            api.begin_command_buffer(turn.commands, &info).map_err(device.failed("vkBeginCommandBuffer"))?;
            if !self.queries.is_null() {
                api.reset_query_pool(self.queries, 2 * index as u32, 2);
                api.cmd_write_timestamp(turn.commands, Stage::TOP_OF_PIPE, self.queries, 2 * index as u32);
            }
        }
        self.begun = true;
        Ok(())
    }

    /// The index of a batch's turn.
    fn turn(&self, batch: u64) -> usize {
        (batch % self.turns.len() as u64) as usize
    }

    /// Whether this many batches have finished within the timeout.
    fn reaches(&self, count: u64, nanoseconds: u64) -> Result<bool, vk::Result> {
        let (api, finished, count) = (&self.device.raw, [self.finished], [count]);
        if nanoseconds > 0 {
            let info = vk::SemaphoreWaitInfo::default().semaphores(&finished).values(&count);
            // SAFETY: the semaphore is alive.
            match unsafe { api.wait_semaphores(&info, nanoseconds) } {
                Err(vk::Result::TIMEOUT) => return Ok(false),
                outcome => outcome?,
            }
        }
        // SAFETY: as above.
        match unsafe { api.get_semaphore_counter_value(self.finished) }? {
            // No batch set this, so the driver has given up on them and released their waiters.
            value if value > self.submitted => Err(vk::Result::ERROR_DEVICE_LOST),
            value => Ok(value >= count[0]),
        }
    }

    /// How long the finished batch of this turn took, not counting its wait for the one before.
    fn time(&mut self, index: usize) -> Result<Duration, vk::Result> {
        let turn = &self.turns[index];
        if self.queries.is_null() {
            let start = turn.submitted_at.max(std::mem::replace(&mut self.last_instant, Instant::now()));
            return Ok(self.last_instant - start);
        }
        let mut ticks = [0u64; 2];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the batch wrote both queries.
        unsafe { self.device.raw.get_query_pool_results(self.queries, 2 * index as u32, &mut ticks, flags) }?;
        let adapter = &self.device.adapter;
        let mask = u64::MAX >> (64 - adapter.families[self.device.families[0] as usize].timestamp_valid_bits);
        let since = |start: u64| ticks[1].wrapping_sub(start) & mask;
        let elapsed =
            if turn.queued_behind { since(ticks[0]).min(since(self.last_tick)) } else { since(ticks[0]) };
        self.last_tick = ticks[1];
        Ok(Duration::from_nanos(
            (elapsed as f64 * f64::from(adapter.properties.limits.timestamp_period)) as u64,
        ))
    }
}

impl Queue for Ring {
    unsafe fn submit(&mut self, commands: &[Command]) -> Result<(), Error> {
        assert!(
            self.submitted - self.collected + 1 < self.turns.len() as u64,
            "a queue is not filled past its depth"
        );
        self.begin()?;
        self.begun = false;
        let (device, index) = (&self.device, self.turn(self.submitted));
        let (buffer, count) = (self.turns[index].commands, [self.submitted + 1]);
        let timestamp = (!self.queries.is_null()).then_some((self.queries, 2 * index as u32 + 1));
        // SAFETY: the buffer has been begun, the caller answers for the commands, and the queue is locked.
        unsafe {
            record(device, buffer, self.purpose, commands, timestamp);
            device.raw.end_command_buffer(buffer).map_err(device.failed("vkEndCommandBuffer"))?;
            let mut values = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&count);
            let info = vk::SubmitInfo::default()
                .command_buffers(std::slice::from_ref(&buffer))
                .signal_semaphores(std::slice::from_ref(&self.finished))
                .push_next(&mut values);
            let queue = lock(&device.engine(self.purpose).queue);
            device
                .raw
                .queue_submit(*queue, &[info], vk::Fence::null())
                .map_err(device.failed("vkQueueSubmit"))?;
        }
        self.turns[index].submitted_at = Instant::now();
        self.turns[index].queued_behind = self.submitted > self.collected;
        self.submitted += 1;
        // The device is busy now, so this is free. The next submit tries again if it fails.
        let _ = self.begin();
        Ok(())
    }

    fn wait(&mut self, timeout: Duration) -> Result<Option<Duration>, Error> {
        let time = match self.reaches(self.collected + 1, timeout.as_nanos() as u64) {
            Ok(false) => return Ok(None),
            Ok(true) => self.time(self.turn(self.collected)),
            Err(result) => Err(result),
        };
        let lost = |result| Error::DeviceLost {
            device: self.device.facts.name(),
            reason: format!("waiting for it gave {result:?}"),
        };
        let time = time.map_err(lost)?;
        self.collected += 1;
        Ok(Some(time))
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        if self.collected < self.submitted {
            let _ = self.reaches(self.submitted, u64::MAX);
        }
        let api = &self.device.raw;
        // SAFETY: that wait ends once its batch has finished or the device is lost, and then nothing is in use.
        unsafe {
            api.destroy_semaphore(self.finished, None);
            api.destroy_query_pool(self.queries, None);
            api.destroy_command_pool(self.pool, None);
        }
    }
}

#[cfg(all(test, feature = "level-zero"))]
mod tests {
    use super::*;
    use crate::device::gpu::block::Location;
    use crate::device::gpu::switches::Switches;
    use crate::device::gpu::tests::{in_child, is_child, is_set_up};
    use crate::device::vulkan::{adapter::Adapter, instance::Instance, memory};

    #[test]
    fn a_missing_barrier_ends_the_tests() {
        if !is_child() {
            if is_set_up("vulkan") {
                let child = in_child(&[]);
                assert!(String::from_utf8_lossy(&child.stdout).contains("WRITE_AFTER_WRITE"), "{child:?}");
                assert_eq!(child.status.code(), None, "a signal ends it");
            }
            return;
        }
        let adapter = Adapter::all(Instance::new().unwrap()).unwrap().remove(0);
        let device = Arc::new(Device::new(adapter, 0, &Switches::default()).unwrap());
        let block = memory::allocate(&device, 64, Location::Device).unwrap();
        let mut ring = Ring::new(&device, Purpose::Transfer, 1).unwrap();
        ring.begin().unwrap();
        for value in 0..2 {
            // SAFETY: the commands have been begun, and are never submitted.
            unsafe {
                device.raw.cmd_fill_buffer(
                    ring.turns[0].commands,
                    Handle::from_raw(block.place.block),
                    0,
                    64,
                    value,
                )
            };
        }
    }
}
