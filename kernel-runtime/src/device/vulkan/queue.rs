//! A ring of command buffers, each with two timestamps, and a semaphore that counts those that have finished.

use super::device::Device;
use super::record::record;
use crate::Error;
use crate::device::gpu::driver::{Command, Purpose, Queue};
use crate::device::gpu::recordings::{MOST_RECORDINGS, Recordings};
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
    recordings: Recordings<Recording>,
    /// Those that have been forgotten, to be used again, and the number of all that have been made.
    spare: Vec<Recording>,
    made: u32,
    submitted: u64,
    collected: u64,
    /// When the last batch that was collected ended, by each clock.
    last_tick: u64,
    last_instant: Instant,
}

struct Turn {
    commands: vk::CommandBuffer,
    /// Whether `commands` has been begun. It stays so while recordings take its turn.
    begun: bool,
    /// The first of its batch's two queries.
    query: u32,
    submitted_at: Instant,
    /// Whether an earlier batch was still in flight then.
    queued_behind: bool,
}

/// A command buffer that is submitted again and again, with two queries of its own.
struct Recording {
    buffer: vk::CommandBuffer,
    query: u32,
    /// What it holds. Empty if it must be recorded before it is submitted.
    commands: Vec<Command>,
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
            recordings: Recordings::default(),
            spare: Vec::new(),
            made: 0,
            submitted: 0,
            collected: 0,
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
            if purpose.has_dispatches() && device.timestamps {
                let info = vk::QueryPoolCreateInfo::default()
                    .query_type(vk::QueryType::TIMESTAMP)
                    .query_count(2 * (count + MOST_RECORDINGS as u32));
                ring.queries =
                    api.create_query_pool(&info, None).map_err(device.failed("vkCreateQueryPool"))?;
            }
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(ring.pool).command_buffer_count(count);
            for commands in
                api.allocate_command_buffers(&info).map_err(device.failed("vkAllocateCommandBuffers"))?
            {
                ring.turns.push(Turn {
                    commands,
                    begun: false,
                    query: 0,
                    submitted_at: now,
                    queued_behind: false,
                });
            }
        }
        Ok(ring)
    }

    /// Does the part of the next submit that does not depend on its commands.
    fn begin(&mut self) -> Result<(), Error> {
        let index = self.turn(self.submitted);
        if self.turns[index].begun {
            return Ok(());
        }
        // SAFETY: this turn's last batch has been collected, so its queries and commands are idle.
        unsafe {
            self.open(
                self.turns[index].commands,
                2 * index as u32,
                vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT,
            )
        }?;
        self.turns[index].begun = true;
        Ok(())
    }

    /// # Safety
    ///
    /// No unfinished batch has the buffer.
    unsafe fn open(
        &self,
        buffer: vk::CommandBuffer,
        query: u32,
        flags: vk::CommandBufferUsageFlags,
    ) -> Result<(), Error> {
        let (api, info) = (&self.device.raw, vk::CommandBufferBeginInfo::default().flags(flags));
        // SAFETY: as promised.
        unsafe {
            api.begin_command_buffer(buffer, &info).map_err(self.device.failed("vkBeginCommandBuffer"))?;
            if !self.queries.is_null() {
                api.cmd_write_timestamp(buffer, Stage::TOP_OF_PIPE, self.queries, query);
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Queue::submit`], and the buffer has been opened with this query.
    unsafe fn close(&self, buffer: vk::CommandBuffer, query: u32, commands: &[Command]) -> Result<(), Error> {
        let timestamp = (!self.queries.is_null()).then_some((self.queries, query + 1));
        // SAFETY: as promised.
        unsafe {
            record(&self.device, buffer, self.purpose, commands, timestamp);
            self.device.raw.end_command_buffer(buffer).map_err(self.device.failed("vkEndCommandBuffer"))
        }
    }

    /// # Safety
    ///
    /// As for [`Queue::submit`], and the buffer has been closed with this query. No unfinished batch has either.
    unsafe fn execute(&mut self, buffer: vk::CommandBuffer, query: u32) -> Result<(), Error> {
        assert!(
            self.submitted - self.collected + 1 < self.turns.len() as u64,
            "a queue is not filled past its depth"
        );
        let (device, index, count) = (&self.device, self.turn(self.submitted), [self.submitted + 1]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&count);
        let info = vk::SubmitInfo::default()
            .command_buffers(std::slice::from_ref(&buffer))
            .signal_semaphores(std::slice::from_ref(&self.finished))
            .push_next(&mut values);
        // SAFETY: as promised, and the queue is locked.
        unsafe {
            if !self.queries.is_null() {
                device.raw.reset_query_pool(self.queries, query, 2);
            }
            let queue = lock(&device.engine(self.purpose).queue);
            device
                .raw
                .queue_submit(*queue, &[info], vk::Fence::null())
                .map_err(device.failed("vkQueueSubmit"))?;
        }
        let turn = &mut self.turns[index];
        (turn.query, turn.submitted_at, turn.queued_behind) =
            (query, Instant::now(), self.submitted > self.collected);
        self.submitted += 1;
        Ok(())
    }

    fn blank_recording(&mut self) -> Result<Recording, Error> {
        if let Some(spare) = self.spare.pop() {
            return Ok(Recording { commands: Vec::new(), ..spare });
        }
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
        // SAFETY: plain creation. The buffer goes with its pool.
        let buffers = unsafe { self.device.raw.allocate_command_buffers(&info) };
        let buffer = buffers.map_err(self.device.failed("vkAllocateCommandBuffers"))?[0];
        self.made += 1;
        Ok(Recording { buffer, query: 2 * (self.turns.len() as u32 + self.made - 1), commands: Vec::new() })
    }

    /// Submits a recording, which it first makes anew if any command has changed, since inputs are part of it.
    ///
    /// # Safety
    ///
    /// As for [`Queue::submit_again`].
    unsafe fn replay(&mut self, place: &mut Option<Recording>, commands: &[Command]) -> Result<(), Error> {
        let Recording { buffer, query, commands: held } = match place {
            Some(recording) => recording,
            None => place.insert(self.blank_recording()?),
        };
        // SAFETY: as promised, and so no unfinished batch has this recording.
        unsafe {
            if held != commands {
                held.clear();
                self.open(*buffer, *query, vk::CommandBufferUsageFlags::empty())?;
                self.close(*buffer, *query, commands)?;
                held.extend(commands);
            }
            self.execute(*buffer, *query)
        }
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
        unsafe { self.device.raw.get_query_pool_results(self.queries, turn.query, &mut ticks, flags) }?;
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
        self.begin()?;
        let index = self.turn(self.submitted);
        self.turns[index].begun = false;
        let (buffer, query) = (self.turns[index].commands, 2 * index as u32);
        // SAFETY: the buffer has been begun, and the caller answers for the commands.
        unsafe { self.close(buffer, query, commands).and_then(|()| self.execute(buffer, query)) }?;
        // The device is busy now, so this is free. The next submit tries again if it fails.
        let _ = self.begin();
        Ok(())
    }

    unsafe fn submit_again(&mut self, commands: &[Command], key: u64) -> Result<(), Error> {
        let mut recordings = std::mem::take(&mut self.recordings);
        // SAFETY: as the caller promises.
        let outcome = unsafe {
            match recordings.recall(key, 1, |old| self.spare.push(old)) {
                Some(place) => self.replay(place, commands),
                None => self.submit(commands),
            }
        };
        self.recordings = recordings;
        outcome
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
