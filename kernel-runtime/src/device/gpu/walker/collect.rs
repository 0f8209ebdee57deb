//! Taking in what the device has done.

use super::fold::Folded;
use super::journal::{Queued, Work};
use super::pace::Forecast;
use super::{Batch, Walker};
use crate::Error;
use crate::device::gpu::slot::Overdue;
use crate::device::gpu::stream::Halt;
use kernel_abi::context::{self, DONE};
use kernel_abi::gpu::{Role, fault_record};
use kernel_abi::halves::Ending;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

impl Walker<'_, '_> {
    /// Waits for the oldest batch, and brings the contexts in line with what it did.
    pub(super) fn collect(&mut self) -> Result<(), Error> {
        let (time, halt) = self.wait()?;
        let mut batch = self.in_flight.pop_front().expect("a batch is in flight");
        batch.schedule.take().into_iter().for_each(|schedule| self.control.loop_times.add(schedule, time));
        if let Some(halt) = halt {
            return self.halted(&halt, time);
        }
        // A driver may have raised it, and sequential code stops for it without halting.
        self.pausing |= self.flag.is_raised();
        for _ in 0..batch.dispatches {
            let queued = self.journal.retire();
            if queued.awaited {
                let (claims, fault_records) = self.ending(&queued, None);
                self.conclude(&queued, claims, fault_records)?;
            }
            self.note_progress(&queued, &mut batch.forecast);
        }
        self.pace.measured(&batch.forecast, time);
        Ok(())
    }

    fn wait(&mut self) -> Result<(Duration, Option<Halt>), Error> {
        let polls = !self.gpu.driver.facts().software;
        self.flag.tidy();
        let ended = if polls { self.attend(true) } else { self.unattended(|walker| walker.attend(false)) };
        if let Some([finished, total]) = self.stream.progress.take() {
            self.control.show_progress(finished, total);
        }
        ended.inspect(|(time, _)| self.outcome.device_time += *time)
    }

    /// Does what may take long. Whoever asks for a stop meanwhile raises the flag.
    pub(super) fn unattended<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.in_flight.is_empty() {
            return work(self);
        }
        self.flag.is_unattended.store(true, Ordering::SeqCst);
        self.pass_on_stop();
        let result = work(self);
        self.flag.is_unattended.store(false, Ordering::SeqCst);
        result
    }

    fn pass_on_stop(&self) {
        if self.control.stop.load(Ordering::SeqCst) != 0 {
            self.flag.raise();
        }
    }

    /// Until the oldest batch ends, folds what it gives, and raises the flag when asked or when its slice is over.
    fn attend(&mut self, polls: bool) -> Result<(Duration, Option<Halt>), Error> {
        let (foldable, slice) = (self.foldable(), self.tuning.slice);
        let (mut began, mut overruns) = (Instant::now(), 0);
        let mut overdue = Overdue::default();
        loop {
            while let Some(dispatch) = foldable
                && self.fold_ahead(dispatch)?
            {}
            // A batch that overruns its slice twice does not see the flag, so microseconds do not matter.
            let sleeps = overruns >= 2 || !polls && foldable.is_none();
            if let Some(ended) = self.stream.collect(if sleeps { slice } else { Duration::ZERO })? {
                return Ok(ended);
            }
            self.pass_on_stop();
            if self.control.stop.load(Ordering::Relaxed) != 0 && overdue.is_again() {
                self.gpu.slots.iter().for_each(|slot| slot.flag.raise());
            }
            if began.elapsed() >= slice {
                (self.pausing, began, overruns) = (true, Instant::now(), overruns + 1);
                self.flag.raise();
            }
        }
    }

    fn halted(&mut self, halt: &Halt, time: Duration) -> Result<(), Error> {
        if halt.fault_records.is_none()
            && !halt.is_paused
            && self.paused.is_none()
            && self.gpu.driver.facts().frees_beside_dispatches
            && !self.stream.has_marks()
        {
            self.in_flight.clear();
            self.stream.abandon(&self.variants);
        }
        while self.in_flight.pop_front().is_some() {
            self.wait()?;
        }
        (self.pausing, self.outcome.has_halted) = (true, true);
        let queued = self.rewind(halt.serial)?;
        self.journal.clear();
        if halt.is_paused {
            return self.note_pause(queued, halt, time);
        }
        let (claims, fault_records) = self.ending(&queued, Some(halt));
        self.conclude(&queued, claims, fault_records)
    }

    /// Takes in a dispatch that has ended after so many claims, or all of them, or else with a fault.
    fn conclude(
        &mut self,
        queued: &Queued,
        claims: Option<u32>,
        fault_records: Option<u32>,
    ) -> Result<(), Error> {
        if let Some(records) = fault_records {
            let (device, records) = (self.gpu.driver.facts().name(), self.stream.fault_records(records)?);
            let Some((fault, (_, record))) =
                fault_record::first(&records).zip(fault_record::earliest(&records))
            else {
                return Err(Error::Device {
                    device,
                    reason: "it reported a fault, and left no record of it".into(),
                });
            };
            let (Work::Loop(index, dispatch), Some(_)) = (&queued.work, &self.halves) else {
                return Err(self.jobs[queued.job].kernel.fault_error(&fault, &device));
            };
            let forms = &self.variants[queued.job].program.loops[*index];
            let last = forms.iteration(dispatch, record[fault_record::ITERATION as usize]);
            self.folded = Folded::default();
            return self.close_halves(queued, Ending::Failed(fault, last));
        }
        if let (Work::Loop(_, dispatch), Some(claims)) = (&queued.work, claims) {
            // Each workgroup runs two claims even if the flag is up from the start.
            let entry = &self.variants[queued.job].program.entries[dispatch.entry as usize];
            self.outcome.interrupted |=
                (3 * self.tuning.most_groups(entry)..dispatch.claims).contains(&claims);
        }
        self.absorb(queued, claims)
    }

    /// Goes back to just before a dispatch.
    pub(super) fn rewind(&mut self, serial: u32) -> Result<Queued, Error> {
        self.stream.discard();
        self.open = Batch::default();
        self.host_fault = None;
        self.steering.clear();
        let queued = self.journal.rewind(serial, self.jobs).ok_or_else(|| Error::Device {
            device: self.gpu.driver.facts().name(),
            reason: format!("it reported a halt in dispatch {serial}, which was not in flight"),
        })?;
        self.job = queued.job;
        Ok(queued)
    }

    /// Moves a context from just before a dispatch to just after its first `claims` claims, or all of them.
    fn absorb(&mut self, queued: &Queued, claims: Option<u32>) -> Result<(), Error> {
        let job = &mut self.jobs[queued.job];
        if queued.writes_context {
            self.stream.read_context(bytemuck::cast_slice_mut(job.context))?;
        }
        let Work::Loop(index, dispatch) = &queued.work else { return Ok(()) };
        let layout = &job.kernel.info().context.loops[*index];
        let claims = claims.map_or(dispatch.claims, |claims| claims.min(dispatch.claims));
        if queued.is_inspection() {
            return self.judge(queued.job, *index, dispatch, claims);
        }
        self.fold_rest(queued.job, layout, dispatch.claims, claims)?;
        if self.halves.is_some() {
            self.close_halves(queued, Ending::Before(dispatch.finished_after(claims)))?;
        }
        if dispatch.role == Role::Finishing {
            return Ok(());
        }
        let context: &mut [u8] = bytemuck::cast_slice_mut(self.jobs[queued.job].context);
        layout.set_finished(context, dispatch.finished_after(claims));
        self.control.show_progress(layout.finished(context), layout.total(context));
        Ok(())
    }

    /// Accounts for a dispatch that ran to its end.
    fn note_progress(&mut self, queued: &Queued, forecast: &mut Forecast) {
        match &queued.work {
            _ if queued.is_inspection() => {}
            Work::Loop(..) if queued.awaited => {}
            Work::Loop(_, dispatch) => self.control.show_progress(dispatch.iterations.end, queued.total),
            Work::Sequential => {
                let job = &self.jobs[queued.job];
                let position = context::position(bytemuck::cast_slice(job.context));
                // Only code that stopped at a checkpoint shows how long its fuel lasts.
                if position != DONE && job.kernel.info().context.loop_at(position).is_none() {
                    let fuel = self.pace.allowance((queued.job, None), 1);
                    self.pace.expect(forecast, (queued.job, None), fuel);
                }
            }
        }
    }
}
