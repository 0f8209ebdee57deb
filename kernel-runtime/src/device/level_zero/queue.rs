//! A command queue with a ring of command lists, each with an event, a fence and two timestamps.

use super::bindings::*;
use super::context::{Context, Owned};
use super::loader::{Failure, call};
use super::memory::{allocate, pointer};
use crate::Error;
use crate::device::gpu::block::{Block, Location};
use crate::device::gpu::driver::{Command, Purpose, Queue};
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Ring {
    turns: Vec<Turn>,
    events: Owned<_ze_event_pool_handle_t>,
    queue: Owned<_ze_command_queue_handle_t>,
    context: Arc<Context>,
    submitted: usize,
    collected: usize,
}

struct Turn {
    list: Owned<_ze_command_list_handle_t>,
    /// Signalled by the last barrier. Its host scope makes the batch's writes visible.
    event: Owned<_ze_event_handle_t>,
    /// Says that the list may be reset, which is a moment later.
    fence: Owned<_ze_fence_handle_t>,
    executed: bool,
    /// Only on the compute queue.
    timestamps: Option<Block>,
}

impl Ring {
    pub fn new(context: &Arc<Context>, purpose: Purpose, depth: usize) -> Result<Self, Error> {
        let group = if purpose == Purpose::Transfer { context.transfer_group } else { context.compute_group };
        let mut ring =
            Self::create(context, group, depth as u32).map_err(|failure| context.error(failure))?;
        if purpose == Purpose::Compute {
            for turn in &mut ring.turns {
                turn.timestamps = Some(allocate(context, 16, Location::Host)?);
            }
        }
        Ok(ring)
    }

    fn create(context: &Arc<Context>, ordinal: u32, count: u32) -> Result<Self, Failure> {
        let (loader, mut device, owner) = (context.adapter.loader, context.adapter.device, context.raw);
        let (stype, mode) = (ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
        let queue = ze_command_queue_desc_t { stype, ordinal, mode, ..Default::default() };
        let (stype, flags) = (ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, ZE_EVENT_POOL_FLAG_HOST_VISIBLE);
        let pool = ze_event_pool_desc_t { stype, flags, count, ..Default::default() };
        let stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC;
        let list = ze_command_list_desc_t { stype, commandQueueGroupOrdinal: ordinal, ..Default::default() };
        let fence = ze_fence_desc_t { stype: ZE_STRUCTURE_TYPE_FENCE_DESC, ..Default::default() };
        let (stype, host) = (ZE_STRUCTURE_TYPE_EVENT_DESC, ZE_EVENT_SCOPE_FLAG_HOST);
        let event = |index| ze_event_desc_t { stype, index, signal: host, wait: host, ..Default::default() };

        // SAFETY: each call makes a handle of the kind that the function beside it destroys.
        unsafe {
            let mut ring = Self {
                turns: Vec::new(),
                events: Owned::new(context, loader.zeEventPoolDestroy, |made| {
                    call!(loader, zeEventPoolCreate(owner, &pool, 1, &mut device, made))
                })?,
                queue: Owned::new(context, loader.zeCommandQueueDestroy, |made| {
                    call!(loader, zeCommandQueueCreate(owner, device, &queue, made))
                })?,
                context: context.clone(),
                submitted: 0,
                collected: 0,
            };
            for index in 0..count {
                ring.turns.push(Turn {
                    list: Owned::new(context, loader.zeCommandListDestroy, |made| {
                        call!(loader, zeCommandListCreate(owner, device, &list, made))
                    })?,
                    event: Owned::new(context, loader.zeEventDestroy, |made| {
                        call!(loader, zeEventCreate(ring.events.raw, &event(index), made))
                    })?,
                    fence: Owned::new(context, loader.zeFenceDestroy, |made| {
                        call!(loader, zeFenceCreate(ring.queue.raw, &fence, made))
                    })?,
                    executed: false,
                    timestamps: None,
                });
            }
            Ok(ring)
        }
    }

    /// # Safety
    ///
    /// As for [`Queue::submit`], and the next turn has been collected.
    unsafe fn execute(&mut self, commands: &[Command]) -> Result<(), Failure> {
        let (loader, index) = (self.context.adapter.loader, self.submitted % self.turns.len());
        let turn = &mut self.turns[index];
        let mut list = turn.list.raw;
        // SAFETY: the fence shows the turn's handles to be idle, and the caller answers for the commands.
        unsafe {
            if turn.executed {
                call!(loader, zeFenceHostSynchronize(turn.fence.raw, u64::MAX))?;
                call!(loader, zeEventHostReset(turn.event.raw))?;
                call!(loader, zeFenceReset(turn.fence.raw))?;
                turn.executed = false;
            }
            call!(loader, zeCommandListReset(list))?;
            let barrier = |signal| call!(loader, zeCommandListAppendBarrier(list, signal, 0, null_mut()));
            let timestamp = |offset| match &turn.timestamps {
                Some(block) => {
                    let to = pointer(block.place.advanced(offset)).cast();
                    call!(
                        loader,
                        zeCommandListAppendWriteGlobalTimestamp(list, to, null_mut(), 0, null_mut())
                    )
                }
                None => Ok(()),
            };
            timestamp(0)?;
            for command in commands {
                append(loader, list, command)?;
                barrier(null_mut())?;
            }
            timestamp(8)?;
            barrier(turn.event.raw)?;
            call!(loader, zeCommandListClose(list))?;
            call!(loader, zeCommandQueueExecuteCommandLists(self.queue.raw, 1, &mut list, turn.fence.raw))?;
        }
        turn.executed = true;
        Ok(())
    }
}

/// # Safety
///
/// As for [`Queue::submit`], and the list is open.
unsafe fn append(loader: &Loader, list: ze_command_list_handle_t, command: &Command) -> Result<(), Failure> {
    // SAFETY: the caller answers for the handles and ranges. Only the one compute queue sets arguments.
    unsafe {
        match *command {
            Command::Fill { to, bytes, value } => {
                // Some copy engines fill only with single bytes, and the driver may read the pattern late.
                static PATTERNS: [u32; 2] = [0, 1];
                let (pattern, size) =
                    ((&raw const PATTERNS[usize::from(value)]).cast(), if value { 4 } else { 1 });
                let (to, bytes) = (pointer(to), bytes as usize);
                call!(
                    loader,
                    zeCommandListAppendMemoryFill(list, to, pattern, size, bytes, null_mut(), 0, null_mut())
                )
            }
            Command::Copy { from, to, bytes } => {
                let (from, to, bytes) = (pointer(from), pointer(to), bytes as usize);
                call!(loader, zeCommandListAppendMemoryCopy(list, to, from, bytes, null_mut(), 0, null_mut()))
            }
            Command::Dispatch { pipeline, groups, ref inputs } => {
                let kernel = std::ptr::with_exposed_provenance_mut(pipeline as usize);
                for (&word, index) in inputs.as_chunks().0.iter().zip(0..) {
                    let word = u64::from_le_bytes(word);
                    call!(loader, zeKernelSetArgumentValue(kernel, index, 8, (&raw const word).cast()))?;
                }
                let groups = ze_group_count_t { groupCountX: groups, groupCountY: 1, groupCountZ: 1 };
                call!(
                    loader,
                    zeCommandListAppendLaunchKernel(list, kernel, &groups, null_mut(), 0, null_mut())
                )
            }
        }
    }
}

impl Queue for Ring {
    unsafe fn submit(&mut self, commands: &[Command]) -> Result<(), Error> {
        assert!(self.submitted - self.collected < self.turns.len(), "a queue is not filled past its depth");
        // SAFETY: as the caller promises and the assertion shows.
        unsafe { self.execute(commands) }.map_err(|failure| self.context.error(failure))?;
        self.submitted += 1;
        Ok(())
    }

    fn wait(&mut self, timeout: Duration) -> Result<Option<Duration>, Error> {
        let (adapter, turn) = (&self.context.adapter, &self.turns[self.collected % self.turns.len()]);
        // SAFETY: the event is alive.
        match unsafe {
            call!(adapter.loader, zeEventHostSynchronize(turn.event.raw, timeout.as_nanos() as u64))
        } {
            Ok(()) => self.collected += 1,
            Err(Failure { result: ze_result_t::ZE_RESULT_NOT_READY, .. }) => return Ok(None),
            Err(failure) => {
                return Err(Error::DeviceLost { device: self.context.facts.name(), reason: failure.into() });
            }
        }
        let mut ticks = [0u64; 2];
        if let Some(block) = &turn.timestamps {
            block.read(0, bytemuck::cast_slice_mut(&mut ticks))?;
        }
        let mask = u64::MAX >> (64 - adapter.properties.timestampValidBits.clamp(1, 64));
        let elapsed = ticks[1].wrapping_sub(ticks[0]) & mask;
        Ok(Some(Duration::from_secs_f64(elapsed as f64 / adapter.properties.timerResolution.max(1) as f64)))
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the queue is alive. The call ends once it is idle or the device is lost.
        unsafe { self.context.adapter.loader.zeCommandQueueSynchronize(self.queue.raw, u64::MAX) };
    }
}
