//! What the host can tell of the inner loops' lengths, and of the accesses of steps that only other iterations take.

use super::settle::keep_within;
use crate::ir::{Area, BinaryOp, Expr, Memory, ParallelLoop, Statement, VariableId};
use crate::optimize::{Assumptions, Ranges, TermId};
use kernel_abi::gpu::MAX_ITERATIONS;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub(super) struct Length {
    /// That of the middle iteration, if they differ.
    pub term: TermId,
    /// Whether iterations may differ in it, as in `for j in 0..=i`.
    pub is_ragged: bool,
    /// No iteration's loop ends after this.
    pub furthest: TermId,
}

/// The length of each loop of a flat body, by its counter.
pub(super) fn measure(body: &mut ParallelLoop, terms: &mut Assumptions) -> FxHashMap<VariableId, Length> {
    let mut lengths = FxHashMap::default();
    Ranges::walk(body, terms, |ranges, statement| {
        if let Statement::For { counter, start, end, .. } = statement {
            let (start, end) = (ranges.range(start), ranges.range(end));
            let length = ranges.ring(BinaryOp::Subtract, &end, &start);
            let is_ragged = length.point().is_none();
            lengths.insert(*counter, Length { term: length.low, is_ragged, furthest: end.high });
            keep_within(ranges.terms, length.high, 1, MAX_ITERATIONS);
            ranges.terms.adopt(length.needs);
        }
    });
    if lengths.values().any(|length| length.is_ragged) {
        let mut middle = body.clone();
        let places = middle.axes.drain(..).map(|axis| {
            let two = Expr::constant(axis.count.ty, 2);
            Statement::Assign(axis.counter, (axis.count / two).cast(body.function[axis.counter].ty))
        });
        middle.function.body.splice(..0, places);
        Ranges::walk(&mut middle, terms, |ranges, statement| {
            if let Statement::For { counter, start, end, .. } = statement
                && let Some(length) = lengths.get_mut(counter).filter(|length| length.is_ragged)
            {
                let (start, end) = (ranges.range(start), ranges.range(end));
                length.term = ranges.ring(BinaryOp::Subtract, &end, &start).low;
            }
        });
    }
    lengths
}

/// Has the guard ensure that every access is in bounds for each pair of an iteration and a step that some iteration takes.
/// Settled checks do not show that, since an iterator's elements have none.
pub(super) fn keep_all_pairs_in_bounds(body: &mut ParallelLoop, terms: &mut Assumptions) -> Option<()> {
    let (arrays, mut is_sure) = (body.function.arrays.clone(), true);
    Ranges::walk(body, terms, |ranges, statement| {
        let Some((place, ty)) = statement.access() else { return };
        for (axis, index) in place.indices.iter().enumerate() {
            let length = match place.memory {
                Memory::Area(Area::Buffer(parameter)) => ranges.terms.scalars(parameter, ty),
                Memory::Array(array) => {
                    Some(ranges.terms.constant(arrays[array.0 as usize].dimensions[axis].into()))
                }
                Memory::Area(_) => None,
            };
            let index = ranges.range(index);
            let beyond = ranges.terms.offset(index.high, 1);
            match length.and_then(|length| ranges.terms.within(beyond, length)) {
                Some(needs) => ranges.terms.adopt(&needs | &index.needs),
                None => is_sure = false,
            }
        }
    });
    is_sure.then_some(())
}
