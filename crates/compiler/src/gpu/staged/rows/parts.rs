//! A few very long rows with no serial part, each shared among many workgroups.
//!
//! A claim is one *part* of the steps of a band of iterations. It leaves its totals in the control block, and counts itself
//! there. The workgroup that counts the band's last part folds all its totals, in an order that depends only on the
//! arguments, and finishes the iterations. So none waits for another, and a stop finishes whole bands as it does tiles.

use super::super::super::protocol::{BARRIER, WORD, atomic, divide_up, in_leader, input, local_index};
use super::super::super::schedule::MOST_BAND_CLAIMS;
use super::super::copies::Copies;
use super::super::settle::keep_within;
use super::super::stage::{Pool, Stage};
use super::super::{Claims, Outline, StagedForm, plus};
use super::Walk;
use super::group::{Group, Shares};
use super::rounds::{Order, Pass};
use crate::ir::{Area, AtomicOp, Builder, Expr, Place, ReduceOp, ScalarType, Statement};
use crate::ir::{any_statement, written_memories};
use crate::optimize::variables::accessed;
use crate::target::RowShape;
use kernel_abi::gpu::{Input, control};

/// `None` unless an iteration is one loop, whose parts can all do what comes before it. A part has so many `rounds`.
pub(super) fn form(
    walk: &Walk<'_>,
    shape: &RowShape,
    rounds: u32,
    mut outline: Outline<'_>,
) -> Option<StagedForm> {
    let (nest, [rows, width]) = (walk.nest, shape.tile.size());
    let ([inner], [split]) = (&nest.loops[..], &walk.splits[..]) else { return None };
    let reduces = |block, test: fn(ScalarType) -> bool| {
        any_statement(block, |statement| matches!(statement, Statement::Reduce(.., value) if test(value.ty)))
    };
    let stored = written_memories(&inner.body);
    let is_apart = [&inner.before, &nest.last].iter().all(|block| accessed(block).is_disjoint(&stored));
    let is_repeatable = written_memories(&inner.before).is_empty() && !reduces(&inner.before, |_| true);
    // Which claim finishes a band differs from run to run, and so would the order of a float total.
    let is_steady = !reduces(&nest.last, ScalarType::is_float);
    let is_plain = nest.row_axis.is_none() && !inner.is_ragged && split.serial.is_empty();
    (is_apart && is_repeatable && is_steady && is_plain).then_some(())?;

    let (terms, length) = (&mut outline.terms, rounds * width);
    let (steps, extent) = (inner.steps.term, terms.computed(inner.steps.term, ScalarType::I64)?);
    keep_within(terms, steps, 1, length.saturating_mul(MOST_BAND_CLAIMS).min(1 << 31));
    let words: u32 = split.totals.iter().map(|&(total, _)| words_of(nest.function()[total].ty)).sum();
    let [bands, parts] = [(nest.iterations, rows), (steps, length)].map(|(count, each)| {
        let (rounded, each) = (terms.offset(count, (each - 1).into()), terms.constant(each.into()));
        terms.divide(rounded, each)
    });
    keep_within(terms, bands, 0, control::BAND_COUNT);
    let claims = terms.multiply(bands, parts);
    keep_within(terms, claims, 0, control::TOTAL_WORDS / (rows * words).max(1));

    let grid = [nest.iterations, terms.constant(1), steps];
    let parts = divide_up(extent.cast(WORD), length);
    outline.claims = Claims::Tiles { grid, size: [rows, length], together: 1 };
    outline.kind = if walk.is_along_rows { "row_parts" } else { "column_parts" };
    outline.band = parts.clone();
    let form = outline.finish(nest, |code, claim| {
        let parts = code.value("parts", parts);
        let band = code.value("band", claim.clone() / parts.clone());
        let first = (input(Input::Origin) + band.clone()) * Expr::word(rows);
        let (group, copies) = (Group::new(code, walk, shape, first), &mut Copies::new(nest));
        let pool = &mut Pool::default();
        group.as_owner(copies, code, &inner.before);
        group.spread_inputs(copies, code, &split.inputs, &BARRIER);
        let order = Order::Some(rounds, claim.clone() % parts.clone() * Expr::word(rounds));
        let shares = Pass { group: &group, inner, split }.write(copies, code, pool, order);
        let totals = group.gather(code, pool, &shares);
        pool.release();
        let place = |claim: Expr, row: Expr| {
            plus(&((claim * Expr::word(rows) + row) * Expr::word(words)), control::TOTALS)
        };
        code.when(group.is_owner.clone(), |code| {
            leave(code, place(claim, local_index()), totals);
            code.push(Statement::Fence);
        });
        let is_last = count_in(code, &band, &parts);
        copies.when(code, is_last, |copies, code| {
            code.push(Statement::Fence);
            let shares: Vec<_> =
                split.totals.iter().map(|&total| Shares::new(code, total, group.rows.len())).collect();
            let lanes = Expr::word(shape.tile.lanes[1]);
            let turns = Expr::word(MOST_BAND_CLAIMS.div_ceil(shape.tile.lanes[1]));
            code.count(Expr::word(0), turns, |code, turn| {
                let part = code.value("part", turn * lanes + group.lane[1].clone());
                code.when(part.clone().less(parts.clone()), |code| {
                    for row in 0..group.rows.len() {
                        let claim = band.clone() * parts.clone() + part.clone();
                        collect(code, place(claim, group.row(row)), &shares, row);
                    }
                });
            });
            let totals = group.gather(code, pool, &shares);
            group.fold_in(copies, code, &shares, totals);
            group.as_owner(copies, code, &nest.last);
        });
    });
    Some(form)
}

fn words_of(ty: ScalarType) -> u32 {
    ty.bytes().div_ceil(4)
}

/// Stores totals one after another, from this word of the control block on.
fn leave(code: &mut Builder<'_>, start: Expr, totals: Vec<Expr>) {
    let start = code.value("", start);
    let words = totals.into_iter().flat_map(|total| {
        let count = words_of(total.ty) as usize;
        total.unsigned_bits().halves().into_iter().take(count)
    });
    for (index, word) in (0..).zip(words) {
        code.push(atomic(Place::area(Area::Control, plus(&start, index)), AtomicOp::Store(word)));
    }
}

/// Adds the totals that [`leave`] has stored to a worker's shares for one of its rows.
fn collect(code: &mut Builder<'_>, start: Expr, all: &[Shares], row: usize) {
    let (start, mut indices) = (code.value("", start), 0..);
    for shares in all {
        let ty = code.function[shares.total].ty;
        let mut word = || {
            let index = indices.next().expect("the range has no end");
            code.fetch(WORD, Place::area(Area::Control, plus(&start, index)), AtomicOp::Load)
        };
        let bits = if words_of(ty) == 1 { word() } else { Expr::join_halves([word(), word()]) };
        shares.add(code, row, bits.into_scalar(ty));
    }
}

/// Counts this part as finished, and tells every invocation whether it is the band's last, which clears the count again.
fn count_in(code: &mut Builder<'_>, band: &Expr, parts: &Expr) -> Expr {
    let (count, verdict) =
        (Place::area(Area::Control, plus(band, control::BANDS)), Stage::new(code, WORD, 1));
    let counting = Builder::block(code.function, |code| {
        code.push(Statement::Fence);
        let earlier = code.fetch(WORD, count.clone(), AtomicOp::Update(ReduceOp::Add, Expr::word(1)));
        let is_last = code.value("is_last", plus(&earlier, 1).equals(parts.clone()));
        let clear = atomic(count, AtomicOp::Store(Expr::word(0)));
        code.push(Statement::when(is_last.clone(), vec![Statement::Fence, clear]));
        code.push(verdict.store(Expr::word(0), is_last));
    });
    let barrier = Statement::Barrier { buffers: true };
    code.block.extend([barrier.clone(), in_leader(counting), barrier]);
    code.value("is_last", verdict.load(Expr::word(0)).differs(Expr::word(0)))
}
