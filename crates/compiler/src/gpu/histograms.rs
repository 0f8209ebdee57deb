//! Gives each workgroup its own copy of a buffer that a loop only accumulates into, so that colliding updates meet
//! in workgroup memory. The copy is added to the buffer when the workgroup has finished its claims.

use super::protocol::{WORD, atomic, workgroup_array};
use crate::ir::{
    Area, ArrayId, AtomicOp, Builder, Expr, ExprKind, Function, Memory, ParallelLoop, Place, ReduceOp,
    replace_statements,
};
use crate::ir::{BinaryOp, ScalarType, Statement, UnaryOp};
use crate::optimize::{Assumptions, Ranges, ordered_areas};
use std::collections::{BTreeMap, BTreeSet};

/// The bins kept where the indices have no small bound. Updates past them go straight to the buffer.
const USUAL_BINS: u32 = 1024;
/// The bits of an integer that its summary keeps.
const DIGITS: u32 = 25;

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

/// Whether a bin is two words, `length` apart. Not every device has 64-bit atomics in workgroup memory.
fn is_halved(ty: ScalarType, op: ReduceOp) -> bool {
    ty.is_integer()
        && ty.bits() == 64
        && matches!(op, ReduceOp::Add | ReduceOp::And | ReduceOp::Or | ReduceOp::Xor)
}

/// Whether a bin only holds a word that rises with the best value so far, to keep worse ones from going to the buffer.
fn is_filtered(ty: ScalarType, op: ReduceOp) -> bool {
    ty.bits() == 64 && matches!(op, ReduceOp::Min | ReduceOp::Max)
}

/// A word that never falls as a value of 64 bits rises, and whether no other value has it.
fn summary(code: &mut Builder<'_>, value: Expr) -> (Expr, Expr) {
    let top = Expr::word(1 << 31);
    if value.ty.is_float() {
        let [_, high] = value.unsigned_bits().halves();
        let high = code.value("", high);
        return (high.clone().less(top.clone()).select(high.clone() | top, !high), Expr::boolean(false));
    }
    // As in a float, an exponent and the leading digits. Small numbers keep all of theirs.
    let is_negative = code.value("", value.clone().less(Expr::constant(value.ty, 0)));
    let size = code.value("", is_negative.clone().select(!value.clone(), value).cast(ScalarType::U64));
    let dropped = Expr::word(64 - DIGITS).binary(BinaryOp::Max, size.clone().unary(UnaryOp::LeadingZeros));
    let dropped = code.value("", dropped - size.clone().unary(UnaryOp::LeadingZeros));
    let word = code
        .value("", ((dropped.clone() << Expr::word(DIGITS)) + (size >> dropped.clone()).cast(WORD)) | top);
    (is_negative.select(!word.clone(), word), dropped.equals(Expr::word(0)))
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
        let bin_bytes = if is_filtered(ty, op) { 4 } else { ty.bytes().max(4) };
        let whole = last < (room / bin_bytes).into();
        let length = if whole { last as u32 + 1 } else { USUAL_BINS };
        room = room.checked_sub(length * bin_bytes)?;
        let (element, count) = match is_halved(ty, op) {
            true => (WORD, 2 * length),
            false => (if is_filtered(ty, op) { WORD } else { ty }, length),
        };
        Some(Histogram {
            area,
            bins: workgroup_array(&mut body.function, "bins", element, count),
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
            let index = place.indices[0].clone();
            let then = Builder::block(code.function, |code| {
                histogram.update(code, index.clone().cast(WORD), value.clone())
            });
            let condition = index.clone().less(Expr::constant(index.ty, histogram.length.into()));
            let condition = condition | Expr::boolean(histogram.whole);
            code.push(Statement::If {
                condition,
                then,
                otherwise: vec![atomic(place, AtomicOp::Update(op, value))],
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
        let (element, count) = (code.function[self.bins].element, code.function[self.bins].length());
        let empty = if is_filtered(self.ty, self.op) { Expr::word(0) } else { self.identity().cast(element) };
        code.share_out(count, group_size, |code, bin| code.store_element(self.bins, bin, empty));
    }

    fn halves(&self, bin: Expr) -> [Place; 2] {
        [bin.clone(), bin + Expr::word(self.length)].map(|index| Place::element(self.bins, vec![index]))
    }

    fn update(&self, code: &mut Builder<'_>, bin: Expr, value: Expr) {
        let fold = |value| AtomicOp::Update(self.op, value);
        if is_filtered(self.ty, self.op) {
            let (word, is_exact) = summary(code, value.clone());
            // A NaN changes no element, and so must keep nothing out.
            let word = if self.op == ReduceOp::Max { word } else { !word };
            let word = code.value("", value.clone().equals(value.clone()).select(word, Expr::word(0)));
            let place = Place::element(self.bins, vec![bin.clone()]);
            let best = code.fetch(WORD, place, AtomicOp::Update(ReduceOp::Max, word.clone()));
            let may_win = best.clone().less(word.clone()) | best.equals(word) & !is_exact;
            return code
                .push(Statement::when(may_win, vec![atomic(Place::area(self.area, bin), fold(value))]));
        }
        if !is_halved(self.ty, self.op) {
            return code.push(atomic(Place::element(self.bins, vec![bin]), fold(value)));
        }
        let ([lower, upper], [low, mut high]) = (self.halves(bin), value.halves());
        let earlier = code.fetch(WORD, lower, fold(low.clone()));
        if self.op == ReduceOp::Add {
            high = high + (earlier + low.clone()).less(low).cast(WORD);
        }
        code.push(Statement::when(
            high.clone().differs(self.identity().cast(WORD)),
            vec![atomic(upper, fold(high))],
        ));
    }

    fn total(&self, bin: Expr) -> Expr {
        match is_halved(self.ty, self.op) {
            true => Expr::join_halves(self.halves(bin).map(|half| Expr::load(WORD, half))).cast(self.ty),
            false => Expr::load(self.ty, Place::element(self.bins, vec![bin])),
        }
    }

    /// A bin that has changed was reached by a checked index, so it lies inside the buffer.
    pub fn flush(&self, code: &mut Builder<'_>, group_size: u32) {
        if is_filtered(self.ty, self.op) {
            return;
        }
        code.share_out(self.length, group_size, |code, bin| {
            let total = code.value("total", self.total(bin.clone()));
            let changed = total.clone().unsigned_bits().differs(self.identity().unsigned_bits());
            let update = atomic(Place::area(self.area, bin), AtomicOp::Update(self.op, total));
            code.push(Statement::when(changed, vec![update]));
        });
    }
}
