//! Gives each workgroup its own copy of a buffer that a loop only accumulates into, so that colliding updates meet
//! in workgroup memory. The copy is added to the buffer when the workgroup has finished its claims.

use super::protocol::{WORD, atomic, workgroup_array};
use crate::ir::{
    Area, ArrayId, AtomicOp, Builder, Expr, ExprKind, Function, Memory, ParallelLoop, Place, ReduceOp,
    replace_statements,
};
use crate::ir::{ScalarType, Statement};
use crate::optimize::{Assumptions, Ranges, ordered_areas};
use std::collections::{BTreeMap, BTreeSet};

/// The bins kept where the indices have no small bound. Updates past them go straight to the buffer.
const USUAL_BINS: u32 = 1024;

/// The first `length` elements of an area, in workgroup memory.
pub(super) struct Histogram {
    area: Area,
    bins: ArrayId,
    length: u32,
    /// Whether no index lies past the bins.
    whole: bool,
    ty: ScalarType,
    op: ReduceOp,
}

/// The shared areas that the loop touches only with one kind of update, in at most `room` bytes.
pub(super) fn find(
    body: &mut ParallelLoop,
    shared: &BTreeSet<Area>,
    terms: &mut Assumptions,
    mut room: u32,
) -> Vec<Histogram> {
    let mut updated = BTreeMap::new();
    let mut others: BTreeSet<_> = ordered_areas(&body.function).into_iter().map(Memory::Area).collect();
    Ranges::walk(body, terms, |ranges, statement| match statement {
        Statement::Update(Place { memory: Memory::Area(area), indices }, op, value)
            if shared.contains(area) =>
        {
            let range = ranges.range(&indices[0]);
            let last =
                ranges.terms.as_constant(range.high).filter(|_| range.needs.is_empty()).unwrap_or(i128::MAX);
            let (kind, greatest) = updated.entry(*area).or_insert(((value.ty, *op), 0));
            *greatest = last.max(*greatest);
            others.extend((*kind != (value.ty, *op)).then_some(Memory::Area(*area)));
        }
        Statement::Store(place, _) | Statement::Assign(_, Expr { kind: ExprKind::Load(place), .. }) => {
            others.insert(place.memory);
        }
        _ => {}
    });
    let histogram = |(area, ((ty, op), last)): (Area, ((ScalarType, ReduceOp), i128))| {
        let bin_bytes = ty.bytes().max(4);
        let whole = last < (room / bin_bytes).into();
        let length = if whole { last as u32 + 1 } else { USUAL_BINS };
        room = room.checked_sub(length * bin_bytes)?;
        Some(Histogram {
            area,
            bins: workgroup_array(&mut body.function, "bins", ty, length),
            length,
            whole,
            ty,
            op,
        })
    };
    updated
        .into_iter()
        .filter(|(area, _)| !others.contains(&Memory::Area(*area)))
        .filter_map(histogram)
        .collect()
}

/// Sends the updates of these histograms to their bins.
pub(super) fn redirect(function: &mut Function, histograms: &[Histogram]) {
    replace_statements(function, |code, statement| match statement {
        Statement::Update(place, op, value)
            if let Some(histogram) =
                histograms.iter().find(|histogram| place.memory == Memory::Area(histogram.area)) =>
        {
            let (index, update) = (place.indices[0].clone(), AtomicOp::Update(op, value));
            let binned =
                atomic(Place::element(histogram.bins, vec![index.clone().cast(WORD)]), update.clone());
            let condition = index.clone().less(Expr::constant(index.ty, histogram.length.into()));
            let condition = condition | Expr::boolean(histogram.whole);
            code.push(Statement::If {
                condition,
                then: vec![binned],
                otherwise: vec![atomic(place, update)],
            });
        }
        other => code.push(other),
    });
}

impl Histogram {
    fn identity(&self) -> Expr {
        Expr::constant(self.ty, self.op.identity(self.ty))
    }

    pub fn clear(&self, code: &mut Builder<'_>, group_size: u32) {
        code.share_out(self.length, group_size, |code, bin| {
            code.store_element(self.bins, bin, self.identity())
        });
    }

    /// A bin that has changed was reached by a checked index, so it lies inside the buffer.
    pub fn flush(&self, code: &mut Builder<'_>, group_size: u32) {
        code.share_out(self.length, group_size, |code, bin| {
            let total =
                code.value("total", Expr::load(self.ty, Place::element(self.bins, vec![bin.clone()])));
            let changed = total.clone().unsigned_bits().differs(self.identity().unsigned_bits());
            let update = atomic(Place::area(self.area, bin), AtomicOp::Update(self.op, total));
            code.push(Statement::when(changed, vec![update]));
        });
    }
}
