//! A stream, with events that say when each batch has ended and how long it took.

use super::api::{Api, EVENT_DISABLE_TIMING, Failure, Handle, LaunchAttribute, LaunchConfig, Status, call};
use super::context::{Context, Owned};
use super::graph::Graph;
use super::module::Function;
use crate::Error;
use crate::device::gpu::driver::{Command, Purpose, Queue};
use crate::device::gpu::recordings::Recordings;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// CUDA has no wait with a time limit, so a thread that may sleep looks this often.
const NAP: Duration = Duration::from_micros(100);
/// Reading the card's clock delays a batch by microseconds, so one with fewer workgroups is timed by the host's.
const FEWEST_TIMED_GROUPS: u32 = 64;
/// A graph of fewer dispatches starts about 2 us sooner than they would. That pays for making it only if the very same
/// ones have come many times, and never for changing it.
const FEWEST_WORTH_UPDATING: usize = 3;
const TIMES_BEFORE_SHORT_GRAPH: u32 = 16;

pub(super) struct Ring {
    context: Arc<Context>,
    purpose: Purpose,
    stream: Owned,
    /// One more than can be in flight, since a batch may be timed from the end of the one before.
    turns: Vec<Turn>,
    /// Apart, so that a stream of different launches does not push out the long ones.
    short_graphs: Recordings<Graph>,
    long_graphs: Recordings<Graph>,
    /// Whether the newest batch has no event after it, so that the stream itself is asked.
    is_unmarked: bool,
    submitted: usize,
    collected: usize,
    /// When the last batch was seen to have ended.
    last_end: Instant,
}

struct Turn {
    /// The end of a batch that the host times.
    ended: Owned,
    /// The start and the end of one that the card times.
    stamps: [Owned; 2],
    clock: Clock,
}

/// Where a batch's time counts from.
#[derive(Clone, Copy)]
enum Clock {
    Host(Instant),
    Card(Handle),
}

impl Turn {
    fn end(&self) -> Handle {
        if matches!(self.clock, Clock::Host(_)) { self.ended.raw } else { self.stamps[1].raw }
    }
}

impl Ring {
    pub fn new(context: &Arc<Context>, purpose: Purpose, depth: usize) -> Result<Self, Failure> {
        let (mut least, mut greatest, now) = (0, 0, Instant::now());
        // SAFETY: a query.
        context.enter(|api| unsafe { call!(api, cuCtxGetStreamPriorityRange(&mut least, &mut greatest)) })?;
        // Streams of one priority may share a channel to the card, where the flag would wait behind a dispatch.
        let priority = match purpose {
            Purpose::Compute => least,
            Purpose::Urgent => (greatest + 2).min(least),
            Purpose::Transfer => (greatest + 1).min(least),
            Purpose::Stop => greatest,
        };
        let event = |flags| Owned::event(context, flags);
        let turn = |_| {
            Ok(Turn {
                ended: event(EVENT_DISABLE_TIMING)?,
                stamps: [event(0)?, event(0)?],
                clock: Clock::Host(now),
            })
        };
        Ok(Self {
            context: context.clone(),
            purpose,
            stream: Owned::stream(context, priority)?,
            turns: (0..=depth).map(turn).collect::<Result<_, Failure>>()?,
            short_graphs: Recordings::default(),
            long_graphs: Recordings::default(),
            is_unmarked: false,
            submitted: 0,
            collected: 0,
            last_end: now,
        })
    }

    fn turn(&self, batch: usize) -> &Turn {
        &self.turns[batch % self.turns.len()]
    }

    /// Starts timing the next batch.
    fn start_clock(&self, api: &Api, commands: &[Command]) -> Result<Clock, Failure> {
        let is_wide =
            |command: &Command| matches!(command, Command::Dispatch { groups: FEWEST_TIMED_GROUPS.., .. });
        if !commands.iter().any(is_wide) {
            return Ok(Clock::Host(Instant::now()));
        }
        let ahead = (self.submitted > self.collected).then(|| self.turn(self.submitted - 1));
        if let Some(ahead @ Turn { clock: Clock::Card(_), .. }) = ahead {
            return Ok(Clock::Card(ahead.end()));
        }
        let start = self.turn(self.submitted).stamps[0].raw;
        // SAFETY: both handles are alive.
        unsafe { call!(api, cuEventRecord(start, self.stream.raw)) }.map(|()| Clock::Card(start))
    }

    /// # Safety
    ///
    /// As for [`Queue::submit`], in the context.
    unsafe fn issue(&self, api: &Api, command: &Command, follows_dispatch: bool) -> Result<(), Failure> {
        let stream = self.stream.raw;
        // SAFETY: the caller answers for the handles and ranges. A launch copies its parameter.
        unsafe {
            match *command {
                // Filling may take a kernel, for which a full card has no room.
                Command::Fill { to, bytes: 4, value } if self.purpose == Purpose::Stop => {
                    call!(api, cuStreamWriteValue32_v2(stream, to.address, value.into(), 0))
                }
                Command::Fill { to, bytes, value } => {
                    call!(api, cuMemsetD32Async(to.address, value.into(), bytes as usize / 4, stream))
                }
                Command::Copy { from, to, bytes } => {
                    call!(api, cuMemcpyAsync(to.address, from.address, bytes as usize, stream))
                }
                Command::Dispatch { pipeline, groups, ref inputs } => {
                    let function = Function::of(pipeline);
                    let config = LaunchConfig {
                        grid: [groups, 1, 1],
                        block: [function.group_size, 1, 1],
                        shared_bytes: function.shared_bytes,
                        stream,
                        attributes: &LaunchAttribute::PROGRAMMATIC_STREAM_SERIALIZATION,
                        attribute_count: (follows_dispatch && self.context.overlaps_dispatches()).into(),
                    };
                    call!(
                        api,
                        cuLaunchKernelEx(&config, function.raw, &inputs.as_ptr(), std::ptr::null_mut())
                    )
                }
            }
        }
    }

    fn mark_end(&self, api: &Api, batch: usize) -> Result<(), Failure> {
        // SAFETY: both handles are alive.
        unsafe { call!(api, cuEventRecord(self.turn(batch).end(), self.stream.raw)) }
    }

    fn drain(&self) {
        // SAFETY: the stream is alive. The call ends once it is idle or the card is lost.
        let _ = self.context.enter(|api| unsafe { call!(api, cuStreamSynchronize(self.stream.raw)) });
    }

    /// The oldest batch's time, if it has ended.
    fn poll(&mut self) -> Result<Option<Duration>, Failure> {
        let turn = self.turn(self.collected);
        // SAFETY: the handles are alive, and the events that are used have been recorded.
        let time = self.context.enter(|api| unsafe {
            let status = match self.is_unmarked && self.collected + 1 == self.submitted {
                true => (api.cuStreamQuery)(self.stream.raw),
                false => (api.cuEventQuery)(turn.end()),
            };
            match status {
                Status::NOT_READY => return Ok(None),
                status => api.check("waiting for it", status)?,
            }
            Ok(Some(match turn.clock {
                Clock::Host(submitted) => submitted.max(self.last_end).elapsed(),
                Clock::Card(start) => {
                    let mut milliseconds = 0.0;
                    call!(api, cuEventElapsedTime(&mut milliseconds, start, turn.end()))?;
                    Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default()
                }
            }))
        })?;
        if time.is_some() {
            (self.collected, self.last_end) = (self.collected + 1, Instant::now());
        }
        Ok(time)
    }

    /// Starts a batch, as a graph if it has a key that has come before and ends in nothing but dispatches.
    ///
    /// # Safety
    ///
    /// As for [`Queue::submit_again`].
    unsafe fn start(&mut self, commands: &[Command], key: Option<u64>) -> Result<(), Error> {
        assert!(
            self.submitted - self.collected + 1 < self.turns.len(),
            "a queue is not filled past its depth"
        );
        let (context, index) = (self.context.clone(), self.submitted % self.turns.len());
        let gate = self.purpose.has_dispatches().then(|| context.pass_gate());
        let (mut has_issued, mut has_dispatched) = (false, false);
        let is_dispatch = |command: &Command| matches!(command, Command::Dispatch { .. });
        let (prelude, dispatches) = commands.split_at(commands.iter().position(is_dispatch).unwrap_or(0));
        let key = key.filter(|_| dispatches.iter().all(is_dispatch));
        let mut graphs = [&mut self.short_graphs, &mut self.long_graphs].map(std::mem::take);
        let outcome = context.enter(|api| {
            let place = key.and_then(|key| match (dispatches.len(), &mut graphs) {
                (FEWEST_WORTH_UPDATING.., [_, long]) => long.recall(key, 1, drop),
                (_, [short, _]) => {
                    short.recall(FxBuildHasher.hash_one((key, dispatches)), TIMES_BEFORE_SHORT_GRAPH, drop)
                }
            });
            let graph = match place {
                // SAFETY: as the caller promises.
                Some(place @ None) => Some(place.insert(unsafe { Graph::new(&context, dispatches) }?)),
                place => place.and_then(Option::as_mut),
            };
            if self.is_unmarked && self.submitted > self.collected {
                self.mark_end(api, self.submitted - 1)?;
            }
            self.is_unmarked = false;
            self.turns[index].clock = self.start_clock(api, commands)?;
            let mut follows_dispatch = false;
            for command in if graph.is_some() { prelude } else { commands } {
                // SAFETY: as the caller promises.
                unsafe { self.issue(api, command, follows_dispatch) }?;
                follows_dispatch = is_dispatch(command);
                (has_issued, has_dispatched) = (true, has_dispatched || follows_dispatch);
            }
            if let Some(graph) = graph {
                // SAFETY: as the caller promises.
                unsafe { graph.launch(&context, dispatches, self.stream.raw) }?;
                (has_issued, has_dispatched) = (true, true);
            }
            self.is_unmarked =
                matches!(self.turns[index].clock, Clock::Host(_)) && self.purpose.has_dispatches();
            if self.is_unmarked { Ok(()) } else { self.mark_end(api, self.submitted) }
        });
        drop(gate);
        [self.short_graphs, self.long_graphs] = graphs;
        let Err(failure) = outcome else {
            self.submitted += 1;
            return Ok(());
        };
        if has_issued {
            self.drain();
        }
        Err(match context.error(failure) {
            // That error would have the batch tried again.
            Error::OutOfMemory { device, reason, .. } if has_dispatched => Error::Device { device, reason },
            error => error,
        })
    }
}

impl Queue for Ring {
    unsafe fn submit(&mut self, commands: &[Command]) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.start(commands, None) }
    }

    unsafe fn submit_again(&mut self, commands: &[Command], key: u64) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.start(commands, Some(key)) }
    }

    fn wait(&mut self, timeout: Duration) -> Result<Option<Duration>, Error> {
        let began = (!timeout.is_zero()).then(Instant::now);
        loop {
            let time = self.poll().map_err(|failure| Error::DeviceLost {
                device: self.context.facts.name(),
                reason: failure.into(),
            })?;
            match began {
                Some(began) if time.is_none() && began.elapsed() < timeout => std::thread::sleep(NAP),
                _ => return Ok(time),
            }
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        self.drain();
    }
}
