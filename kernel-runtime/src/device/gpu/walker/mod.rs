//! Walks jobs through their sequential run, keeping the device's queue fed.
//!
//! The walker runs ahead of the device. Unless a dispatch returns something, it assumes that the dispatch will
//! finish, moves the context on, and queues the next. When one halts instead, the [`Journal`] takes it back there.

mod collect;
mod fold;
mod halves;
mod inspection;
mod journal;
mod pace;
mod pauses;
mod step;

use super::Gpu;
use super::code::Variant;
use super::slot::Slot;
use super::stop::StopFlag;
use super::stream::Stream;
use super::tuning::{DEPTH, Tuning};
use crate::Error;
use crate::device::backend::{Job, RunControl};
use crate::loop_times::Schedule;
use crate::sync::lock;
use fold::Folded;
use halves::HalvesArea;
use journal::Journal;
use kernel_abi::cpu::is_paused;
use kernel_abi::order::Windows;
use pace::{Forecast, Pace};
use pauses::PausedDispatch;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// What a run measured.
#[derive(Default)]
pub(super) struct Outcome {
    pub device_time: Duration,
    /// Whether the flag ended a dispatch that was well under way.
    pub interrupted: bool,
    /// Whether any dispatch halted.
    pub has_halted: bool,
}

#[derive(Default)]
struct Batch {
    first_serial: u32,
    dispatches: usize,
    /// Whether its last dispatch lasts long enough to hide the submission of the next, and so ends it.
    long: bool,
    forecast: Forecast,
    /// If loops are timed: that of its one dispatch.
    schedule: Option<Schedule>,
}

pub(super) struct Walker<'a, 'job> {
    gpu: &'a Gpu,
    tuning: Tuning,
    stream: &'a mut Stream,
    flag: &'a StopFlag,
    control: &'a RunControl,
    jobs: &'a mut [Job<'job>],
    /// The job that the walker has reached, which may be ahead of the device.
    job: usize,
    /// For each job reached so far. They keep the pipelines in flight alive.
    variants: Vec<Arc<Variant>>,
    journal: Journal,
    pace: Pace,
    folded: Folded,
    windows: Windows,
    /// Those of the window that was last summed.
    carries: Vec<u64>,
    /// It is the next to be queued, and alone in flight then.
    paused: Option<PausedDispatch>,
    /// That of the newest dispatch, which is then alone in flight, or of the paused one.
    halves: Option<HalvesArea>,
    /// The state of sequential code on the host, as in [`kernel_abi::cpu::Frame::paused`].
    steering: Vec<u32>,
    /// Whether the run ends once nothing is paused.
    settles: bool,
    /// Whether the run has submitted a batch.
    is_under_way: bool,
    open: Batch,
    in_flight: VecDeque<Batch>,
    /// A fault in a step on the host. It counts only if no dispatch before it halts.
    host_fault: Option<Error>,
    /// Why the driver took no more work, for want of memory.
    refusal: Option<Error>,
    /// Whether the run has done, or submitted, something that a stop will not undo.
    has_progressed: bool,
    /// Whether the flag may be up though no stop was asked for. The queue drains before it is lowered.
    pausing: bool,
    outcome: Outcome,
}

impl<'a, 'job> Walker<'a, 'job> {
    /// Does what [`crate::device::backend::Backend::run`] says.
    pub fn run(
        gpu: &'a Gpu,
        tuning: Tuning,
        slot: &'a Slot,
        jobs: &'a mut [Job<'job>],
        control: &'a RunControl,
    ) -> Result<Outcome, Error> {
        let mut walker = Walker {
            gpu,
            tuning,
            stream: &mut lock(&slot.stream),
            flag: &slot.flag,
            control,
            variants: Vec::with_capacity(jobs.len()),
            jobs,
            job: 0,
            journal: Journal::default(),
            pace: Pace::new(tuning.target),
            folded: Folded::default(),
            windows: Windows::default(),
            carries: Vec::new(),
            paused: None,
            halves: None,
            steering: Vec::new(),
            settles: false,
            is_under_way: false,
            open: Batch::default(),
            in_flight: VecDeque::new(),
            host_fault: None,
            refusal: None,
            has_progressed: false,
            pausing: true,
            outcome: Outcome::default(),
        };
        walker.unpack();
        let ended = walker.walk();
        if let Ok(()) | Err(Error::OutOfMemory { .. }) = ended {
            walker.pack();
        }
        ended.map(|()| std::mem::take(&mut walker.outcome))
    }

    fn walk(&mut self) -> Result<(), Error> {
        loop {
            match self.feed() {
                Ok(true) => {}
                // Nothing of the open batch has run, so the run ends as if it had been stopped before that.
                Err(refusal @ Error::OutOfMemory { .. }) => {
                    self.forget_open_batch()?;
                    self.refusal = Some(refusal);
                }
                Err(error) => return Err(error),
                Ok(false) if !self.in_flight.is_empty() => self.collect().map_err(|error| match error {
                    // The contexts are ahead of what is known to have run, so the run must not be tried again.
                    Error::OutOfMemory { device, reason, .. } => Error::Device { device, reason },
                    other => other,
                })?,
                Ok(false) => return self.host_fault.take().or(self.refusal.take()).map_or(Ok(()), Err),
            }
        }
    }

    /// Takes a step or submits a batch, and says whether it could.
    fn feed(&mut self) -> Result<bool, Error> {
        if self.refusal.is_some() || self.has_settled() {
            return Ok(false);
        }
        if self.pausing && self.in_flight.is_empty() {
            // Lowering may move the flag.
            self.forget_open_batch()?;
            self.flag.lower()?;
            self.pausing = false;
        }
        // Read after lowering the flag, so that no request is lost.
        let stop = self.control.stop.load(Ordering::SeqCst);
        if stop == RunControl::ABANDON || stop != 0 && self.has_progressed {
            return self.forget_open_batch().map(|()| false);
        }
        if self.pausing {
            return Ok(false);
        }
        // A run that is stopped before it has done anything submits one dispatch, with the flag up.
        if self.may_step() && (stop == 0 || self.open.dispatches == 0) {
            self.unattended(Self::step)?;
        } else if self.open.dispatches > 0 && self.in_flight.len() < DEPTH {
            if stop != 0 {
                self.flag.raise();
            }
            // SAFETY: the jobs and variants outlive the walker, whose `drop` waits for the queue.
            unsafe { self.stream.submit() }?;
            self.in_flight.push_back(std::mem::take(&mut self.open));
            self.has_progressed |= !self.only_inspects();
            self.is_under_way = true;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn forget_open_batch(&mut self) -> Result<(), Error> {
        if self.open.dispatches > 0 {
            self.rewind(self.open.first_serial)?;
        }
        self.stream.discard();
        Ok(())
    }

    fn may_step(&self) -> bool {
        let full = self.open.dispatches == self.tuning.batches[usize::from(self.is_under_way)]
            || self.open.long
            || self.open.schedule.is_some()
            || self.open.forecast.is_full()
            || self.open.dispatches > 0 && self.stream.is_at_last_record();
        // Code on the host that has paused cannot be taken back, so it waits for what is ahead of it.
        let is_held_up =
            is_paused(&self.steering) && (self.open.dispatches > 0 || !self.in_flight.is_empty());
        !full
            && !is_held_up
            && self.job < self.jobs.len()
            && self.host_fault.is_none()
            && self.journal.awaited().is_none()
    }
}

impl Drop for Walker<'_, '_> {
    fn drop(&mut self) {
        if self.stream.in_flight() > 0 {
            self.flag.raise();
        }
        self.stream.settle();
    }
}
