//! Folding a loop's partial results in order, and where the device allows, while it is still making them.

use super::Walker;
use super::journal::{Queued, Work};
use crate::Error;
use kernel_abi::context::LoopLayout;

/// The claims that are folded at once under a running dispatch, which keeps the host off the lines being written.
const PIECE: u32 = 128;

/// The first claims of the awaited dispatch, folded into a copy of its context.
#[derive(Default)]
pub(super) struct Folded {
    claims: u32,
    context: Vec<u64>,
}

impl Walker<'_, '_> {
    /// The awaited dispatch's job, loop and claims, if it is the oldest batch's and can be folded as it runs.
    pub(super) fn foldable(&self) -> Option<(usize, usize, u32)> {
        let queued =
            self.journal.awaited().filter(|_| self.tuning.folds_early && self.in_flight.len() == 1)?;
        match queued {
            Queued { work: Work::Loop(index, dispatch), writes_context: false, .. }
                if self.open.dispatches == 0 && !queued.is_inspection() =>
            {
                Some((queued.job, *index, dispatch.claims))
            }
            _ => None,
        }
    }

    /// Folds the next piece if all of it has arrived, and says whether it had.
    pub(super) fn fold_ahead(&mut self, (job, index, claims): (usize, usize, u32)) -> Result<bool, Error> {
        let (layout, done) = (&self.jobs[job].kernel.info().context.loops[index], self.folded.claims);
        let has_arrived = |place| self.stream.partials.have_arrived(u64::from(place * claims + done), PIECE);
        if claims - done < PIECE || !(0..layout.reductions.len() as u32).all(has_arrived) {
            return Ok(false);
        }
        if done == 0 {
            self.folded.context = self.jobs[job].context.to_vec();
        }
        let mut context = std::mem::take(&mut self.folded.context);
        self.fold(layout, &mut context, claims, done..done + PIECE)?;
        self.folded = Folded { claims: done + PIECE, context };
        Ok(true)
    }

    /// Brings a job's reductions up to the first `finished` of its dispatch's `claims`.
    pub(super) fn fold_rest(
        &mut self,
        job: usize,
        layout: &LoopLayout,
        claims: u32,
        finished: u32,
    ) -> Result<(), Error> {
        let (folded, context) =
            (std::mem::take(&mut self.folded), std::mem::take(&mut self.jobs[job].context));
        if folded.claims > 0 {
            context.copy_from_slice(&folded.context);
        }
        let outcome = self.fold(layout, context, claims, folded.claims..finished);
        self.jobs[job].context = context;
        outcome
    }

    fn fold(
        &mut self,
        layout: &LoopLayout,
        context: &mut [u64],
        all: u32,
        claims: std::ops::Range<u32>,
    ) -> Result<(), Error> {
        let mut partials = vec![0; if layout.reductions.is_empty() { 0 } else { claims.len() }];
        for (reduction, place) in layout.reductions.iter().zip(0..) {
            self.stream.partials.take(place * u64::from(all) + u64::from(claims.start), &mut partials)?;
            reduction.fold(bytemuck::cast_slice_mut(context), partials.iter().copied());
        }
        Ok(())
    }
}
