//! Tries the ways to see a loop as a [`Nest`], until one can be tiled.

use super::coalesce::coalesced;
use super::nest::Nest;
use super::settle::{NOT_PLAIN, Settled, UNSETTLED, has_check, has_plain_loops, settle};
use super::speculate::speculated;
use super::widen::widenings;
use super::{NO_CONTRACTION, NO_GAIN, Reason, contraction, pad};
use crate::ir::{ParallelLoop, Program, Statement, any_statement};
use crate::optimize::Assumptions;
use std::ops::ControlFlow;

/// The most axes that make the columns.
const MOST_MERGED: usize = 3;

/// A loop as it was outlined, and made flat.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub original: &'a ParallelLoop,
    pub flat: &'a ParallelLoop,
    pub program: &'a Program,
}

/// What has been made of a nest.
pub(crate) enum Found<T> {
    /// Nothing would be better.
    Tiled(T),
    /// It will do unless a later one is tiled.
    Untiled(T),
}

impl<T> Found<T> {
    pub fn into_inner(self) -> T {
        let (Self::Tiled(found) | Self::Untiled(found)) = self;
        found
    }
}

struct Search<T, F> {
    make: F,
    untiled: Option<T>,
    /// Why the loop as it is written gives nothing.
    reason: Option<Reason>,
}

/// The best that `make` gives.
pub(super) fn best<T>(
    source: Source<'_>,
    make: impl Fn(Nest) -> Option<Found<T>>,
) -> Result<Found<T>, Reason> {
    let terms = || Assumptions::guarded(&source.program.info.parameters, source.flat);
    let settled = settle(source.flat, terms())?;
    let reason = has_check(&settled.body.function.body).then_some(UNSETTLED);
    let mut search = Search { make, untiled: None, reason };
    let in_one_loop = || {
        let (body, terms, run) = coalesced(source.original, terms())?;
        Some(Settled { run: Some(run), ..settle(&body, terms).ok()? })
    };
    for settled in [settled].into_iter().chain(std::iter::once_with(in_one_loop).flatten()) {
        let without_branches = std::iter::once_with(|| speculated(&settled)).flatten();
        for spelling in [settled.clone()].into_iter().chain(without_branches) {
            if let ControlFlow::Break(tiled) = search.nests(&spelling) {
                return Ok(Found::Tiled(tiled));
            }
        }
    }
    search.untiled.map(Found::Untiled).ok_or(search.reason.unwrap_or(NO_GAIN))
}

/// The ways to make columns of a loop's last axes, with the last alone first.
fn plain(settled: &Settled) -> impl Iterator<Item = Result<Nest, Reason>> {
    (1..=(settled.body.axes.len() - 1).clamp(1, MOST_MERGED)).map(|merged| Nest::plain(settled, merged))
}

impl<T, F: Fn(Nest) -> Option<Found<T>>> Search<T, F> {
    fn nests(&mut self, settled: &Settled) -> ControlFlow<T> {
        let block = &settled.body.function.body;
        let is_uncounted = any_statement(block, |statement| matches!(statement, Statement::Loop { .. }));
        if is_uncounted || !has_plain_loops(block, u32::MAX) {
            let reason =
                if is_uncounted { NOT_PLAIN } else { "an inner loop is under a condition or is left early" };
            self.reason.get_or_insert(reason);
            return ControlFlow::Continue(());
        }
        let (wide, padded) = (widenings(settled), pad::padded(settled));
        for wide in wide.iter().cloned().chain(padded.iter().flat_map(widenings)) {
            plain(&wide).flatten().filter(Nest::is_even).try_for_each(|nest| self.take(nest))?;
        }
        if let Some(folded) = Nest::folded(settled) {
            self.reason.get_or_insert(folded.as_ref().err().unwrap_or(&NO_CONTRACTION));
            return folded.into_iter().filter(Nest::is_even).try_for_each(|nest| self.take(nest));
        }
        wide.iter()
            .filter_map(Nest::folded)
            .flatten()
            .filter(Nest::is_even)
            .try_for_each(|nest| self.take(nest))?;
        let shares_loads =
            |nest: &Nest| nest.loops.iter().all(|inner| contraction::operands(nest, inner).is_some());
        padded.iter().flat_map(plain).flatten().filter(shares_loads).try_for_each(|nest| self.take(nest))?;
        for nest in plain(settled) {
            self.reason.get_or_insert(nest.as_ref().err().unwrap_or(&NO_GAIN));
            let Ok(nest) = nest else { break };
            self.take(nest)?;
        }
        ControlFlow::Continue(())
    }

    fn take(&mut self, nest: Nest) -> ControlFlow<T> {
        match (self.make)(nest) {
            Some(Found::Tiled(tiled)) => return ControlFlow::Break(tiled),
            Some(Found::Untiled(untiled)) => _ = self.untiled.get_or_insert(untiled),
            None => {}
        }
        ControlFlow::Continue(())
    }
}
