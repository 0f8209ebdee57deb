//! The dispatches that find out whether a loop's iterations meet, as [`kernel_abi::order`] describes.

use super::Walker;
use super::journal::{Queued, Work};
use crate::Error;
use kernel_abi::gpu::{Dispatch, Role};
use kernel_abi::order::Verdict;

impl Queued {
    pub(super) fn is_inspection(&self) -> bool {
        matches!(&self.work, Work::Loop(_, dispatch) if dispatch.role == Role::Inspection)
    }
}

impl Walker<'_, '_> {
    /// Says whether there is room for the marks. If not, the iterations run in order.
    pub(super) fn begin_inspection(&mut self, index: usize, dispatch: &Dispatch) -> Result<bool, Error> {
        let order = &self.variants[self.job].program.loops[index].checks.order;
        match self.stream.begin_inspection(order.marks(self.jobs[self.job].arguments)) {
            Err(Error::OutOfMemory { .. }) => {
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

    /// Takes the verdict of an inspection's first claims.
    pub(super) fn judge(&mut self, dispatch: &Dispatch, claims: u32) -> Result<(), Error> {
        let mut verdicts = vec![0; claims as usize];
        self.stream.partials.take(0, &mut verdicts)?;
        if let Some(worst) = verdicts.into_iter().max() {
            let window = dispatch.iterations.start..dispatch.finished_after(claims);
            self.windows.inspected(window, Verdict::from_bits(worst));
        }
        Ok(())
    }
}
