//! The dispatches that find out whether a loop's iterations meet, or sum its scans, as [`kernel_abi::order`] describes.

use super::Walker;
use super::journal::{Queued, Work};
use crate::Error;
use kernel_abi::gpu::{Dispatch, Role};
use kernel_abi::order::Verdict;

impl Queued {
    /// Whether it finishes no iteration.
    pub(super) fn is_inspection(&self) -> bool {
        matches!(&self.work, Work::Loop(_, dispatch) if matches!(dispatch.role, Role::Inspection | Role::Glance | Role::Sums))
    }
}

impl Walker<'_, '_> {
    /// Readies any marks that a dispatch needs, and says whether there is room for them. If not, the iterations run in order.
    pub(super) fn ready_marks(&mut self, index: usize, dispatch: &Dispatch) -> Result<bool, Error> {
        let order = &self.variants[self.job].program.loops[index].checks.order;
        let readied = match dispatch.role {
            Role::Inspection => self.stream.begin_inspection(order.marks(self.jobs[self.job].arguments)),
            _ if dispatch.clear_marks > 0 => self.stream.clear_marks(dispatch.clear_marks),
            _ => Ok(()),
        };
        match readied {
            Err(Error::OutOfMemory { .. }) if dispatch.role != Role::Parallel => {
                self.windows.forgo(dispatch.iterations.start);
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }

    /// Whether the newest batch finishes no iteration, so that a stop would undo it.
    pub(super) fn only_inspects(&self) -> bool {
        let is_alone = self.in_flight.back().is_some_and(|batch| batch.dispatches == 1);
        is_alone && self.journal.awaited().is_some_and(Queued::is_inspection)
    }

    /// Takes the verdict, and any sums, of a dispatch's first claims.
    pub(super) fn judge(
        &mut self,
        job: usize,
        index: usize,
        dispatch: &Dispatch,
        claims: u32,
    ) -> Result<(), Error> {
        let order = &self.variants[job].program.loops[index].checks.order;
        let mut rows = vec![
            vec![0; claims as usize];
            if dispatch.role == Role::Sums { 1 + order.scans.len() } else { 1 }
        ];
        for (row, place) in rows.iter_mut().zip(0..) {
            self.stream.partials.take(place * u64::from(dispatch.claims), row)?;
        }
        let Some(verdict) = rows[0].iter().copied().max().map(Verdict::from_bits) else { return Ok(()) };
        let window = dispatch.iterations.start..dispatch.finished_after(claims);
        if dispatch.role == Role::Sums {
            let (layout, context) = (
                &self.jobs[job].kernel.info().context.loops[index],
                bytemuck::cast_slice(self.jobs[job].context),
            );
            self.carries =
                order.carries(layout, context, claims as usize, |block, scan| rows[1 + scan][block]);
            self.windows.summed(window, verdict);
        } else if dispatch.role == Role::Glance {
            self.windows.glanced(window, verdict);
        } else {
            self.windows.inspected(window, verdict);
        }
        Ok(())
    }
}
