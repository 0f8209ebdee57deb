//! What the host can tell of the inner loops' lengths, and of the accesses of steps that only other iterations take.

use super::super::protocol::WORD;
use super::settle::keep_within;
use crate::ir::{Area, BinaryOp, Expr, ExprKind, Memory, ParallelLoop, Statement, VariableId};
use crate::ir::{ScalarType, for_each_statement, written_memories};
use crate::optimize::steps::Steps;
use crate::optimize::variables::only_place;
use crate::optimize::{Assumptions, Ranges, Scoping, TermId};
use kernel_abi::gpu::MAX_ITERATIONS;
use rustc_hash::{FxHashMap, FxHashSet};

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
            // A clamp needs nothing of what it holds down.
            let limit = match ranges.definition(index).map(|operation| operation.kind) {
                Some(ExprKind::Binary(BinaryOp::Min, left, right)) if index.ty == WORD => {
                    let last = length.map(|length| ranges.terms.offset(length, -1));
                    [left, right]
                        .map(|own| ranges.range(&own))
                        .into_iter()
                        .find(|own| own.point() == last && last.is_some())
                }
                _ => None,
            };
            let index = limit.unwrap_or_else(|| ranges.range(index));
            let beyond = ranges.terms.offset(index.high, 1);
            match length.and_then(|length| ranges.terms.within(beyond, length)) {
                Some(needs) => ranges.terms.adopt(&needs | &index.needs),
                None => is_sure = false,
            }
        }
    });
    is_sure.then_some(())
}

/// Each loop's counter with the memories of which the guard ensures that no two of its steps access one element, as where they
/// walk down a column.
pub(super) fn keep_steps_apart(
    body: &mut ParallelLoop,
    terms: &mut Assumptions,
    lengths: &FxHashMap<VariableId, Length>,
) -> FxHashSet<(VariableId, Memory)> {
    let (scoping, mut strides) = (Scoping::of(&body.function), Vec::new());
    for_each_statement(&body.function.body, &mut |statement| {
        let Statement::For { counter, start: Expr { ty: WORD, .. }, body, .. } = statement else { return };
        for memory in written_memories(body).into_iter().filter(|own| matches!(own, Memory::Area(_))) {
            if let Some((place, _)) = only_place(body, memory)
                && let Some(stride) = Steps::of(Some(*counter), body, &scoping).stride(&place.indices[0])
            {
                strides.extend((!stride.is_empty()).then(|| (*counter, place.clone(), stride)));
            }
        }
    });
    let mut apart = FxHashSet::default();
    if strides.is_empty() {
        return apart;
    }
    Ranges::walk(body, terms, |ranges, statement| {
        // What a branch knows of a stride holds only there.
        let Some((stored, _)) = statement.access().filter(|_| ranges.branches().is_empty()) else { return };
        'loops: for (counter, place, products) in strides.iter().filter(|(_, place, _)| place == stored) {
            let mut sum = ranges.range(&Expr::word(0));
            for (atoms, factor) in products {
                let mut product = ranges.range(&Expr::integer(ScalarType::I32, (*factor).into()));
                for atom in atoms {
                    let own = ranges.range(atom);
                    if own.point().is_none() {
                        continue 'loops;
                    }
                    product.low = ranges.terms.multiply(product.low, own.low);
                    product.needs.extend(own.needs);
                }
                sum.low = ranges.terms.add(sum.low, product.low);
                sum.needs.extend(product.needs);
            }
            let (terms, zero) = (&mut *ranges.terms, sum.high);
            let stride = terms.distance(sum.low, zero);
            let reach = terms.multiply(stride, lengths[counter].furthest);
            keep_within(terms, reach, 1, u32::MAX);
            terms.adopt(sum.needs);
            apart.insert((*counter, place.memory));
        }
    });
    apart
}
