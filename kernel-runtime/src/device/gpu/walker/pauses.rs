//! Going on with a dispatch that has paused inside a long loop, as [`kernel_abi::gpu::pause`] describes.

use super::Walker;
use super::fold::Folded;
use super::halves::HalvesArea;
use super::journal::{Queued, Work};
use crate::Error;
use crate::device::gpu::stream::{Halt, Held, Pausing, Resumption};
use crate::sync::lock;
use kernel_abi::cpu::is_paused;
use kernel_abi::gpu::{Dispatch, Role};
use kernel_abi::order::Windows;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// A dispatch that has paused. Its job's context is as it was before it.
pub(super) struct PausedDispatch {
    pub work: Work,
    pub groups: u32,
    pub resumption: Resumption,
}

/// What a job keeps from one run to the next.
#[expect(clippy::large_enum_variant, reason = "there is one for a paused job, and it is boxed whole")]
enum Paused {
    OnHost(Vec<u32>),
    OnDevice {
        dispatch: PausedDispatch,
        held: Box<Held>,
        halves: Option<HalvesArea>,
        folded: Folded,
        windows: Windows,
        carries: Vec<u64>,
    },
}

impl Walker<'_, '_> {
    /// Takes up what the last run left.
    pub(super) fn unpack(&mut self) {
        let Some(paused) = self.control.take_paused() else { return };
        self.settles = self.control.settles.load(Ordering::Relaxed);
        match paused {
            Paused::OnHost(state) => self.steering = state,
            Paused::OnDevice { dispatch, held, halves, folded, windows, carries } => {
                self.halves = halves;
                self.stream.adopt(*held);
                (self.paused, self.folded, self.windows, self.carries) =
                    (Some(dispatch), folded, windows, carries);
            }
        }
    }

    /// Leaves what the next run needs, once nothing is in flight.
    pub(super) fn pack(&mut self) {
        use std::mem::take;
        let paused = match self.paused.take() {
            Some(dispatch) => Paused::OnDevice {
                dispatch,
                held: Box::new(self.stream.release()),
                halves: self.halves.take(),
                folded: take(&mut self.folded),
                windows: take(&mut self.windows),
                carries: take(&mut self.carries),
            },
            None if is_paused(&self.steering) => Paused::OnHost(take(&mut self.steering)),
            None => return,
        };
        *lock(&self.control.paused) = Some(Box::new(paused));
    }

    /// Whether it was to run only as far as a stop point, and has.
    pub(super) fn has_settled(&self) -> bool {
        self.settles && self.paused.is_none() && !is_paused(&self.steering)
    }

    /// Queues the paused dispatch again.
    pub(super) fn resume(&mut self) -> Result<(), Error> {
        let paused = self.paused.as_mut().expect("a dispatch has paused");
        if let Work::Loop(_, dispatch) = &paused.work
            && (self.settles || paused.resumption.fault.is_some())
        {
            paused.resumption.roster.settle(dispatch.band_claims());
        }
        let work = paused.work.clone();
        let halts = self.settles && lock(&self.control.halves).fault.is_none();
        if let Work::Loop(index, dispatch) = &work
            && let (forms, None) = (&self.variants[self.job].program.loops[*index], &self.halves)
            && halts
            && dispatch.role == Role::Parallel
            && forms.finishing.is_some()
        {
            let roster = &paused.resumption.roster;
            let iterations =
                dispatch.finished_after(roster.claims) - dispatch.finished_after(roster.finished());
            // Without room for their records, the iterations run to their ends.
            match self.open_halves(iterations) {
                Ok(()) | Err(Error::OutOfMemory { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        let halting = self.halves.as_ref().filter(|_| halts).map_or(0, |area| area.capacity);
        self.paused.iter_mut().for_each(|paused| paused.resumption.halting = halting);
        self.queue(work)
    }

    /// Takes in a dispatch that has just paused, in a batch that took this long.
    pub(super) fn note_pause(&mut self, queued: Queued, halt: &Halt, time: Duration) -> Result<(), Error> {
        if queued.writes_context {
            self.stream.read_context(bytemuck::cast_slice_mut(self.jobs[queued.job].context))?;
        }
        let earlier = self.paused.take().map(|paused| paused.resumption);
        let mut resumption = self.stream.read_pause(&Pausing {
            homes: queued.homes,
            groups: queued.groups,
            claims: if let Work::Loop(_, dispatch) = &queued.work { dispatch.claims } else { 1 },
            rows: queued.rows,
            is_resumed: earlier.is_some(),
            fault_records: halt.fault_records,
        })?;
        // Each workgroup runs two claims even if the flag is up from the start.
        self.outcome.interrupted |= earlier.is_none() && resumption.roster.begun >= 3 * queued.groups;
        if let Some(earlier) = earlier {
            resumption.polls = self.pace.rescaled(earlier.polls, time);
            resumption.fault = resumption.fault.or(earlier.fault);
        }
        if let Work::Loop(_, dispatch @ Dispatch { role: Role::Parallel | Role::InOrder, .. }) = &queued.work
        {
            self.control.show_progress(dispatch.finished_after(resumption.roster.finished()), queued.total);
        }
        self.has_progressed = true;
        self.paused = Some(PausedDispatch { work: queued.work, groups: queued.groups, resumption });
        Ok(())
    }

    /// How a dispatch that did not pause has ended, given what it reported itself: the claims that finished unless all did, and
    /// the number of fault records if it faulted.
    pub(super) fn ending(&mut self, queued: &Queued, halt: Option<&Halt>) -> (Option<u32>, Option<u32>) {
        let (claims, records) = halt.map_or((None, None), |halt| (halt.claims, halt.fault_records));
        let Some(PausedDispatch { resumption, .. }) = self.paused.take() else { return (claims, records) };
        self.has_progressed |= !queued.is_inspection();
        (
            claims.or(Some(resumption.roster.claims)),
            records.or(resumption.fault.map(|(index, _)| index as u32 + 1)),
        )
    }
}
