//! The loop in which a workgroup draws claims until none is left or the host wants a stop.

use super::histograms::Histogram;
use super::pauses::{BEGINNING, from_header, resumes};
use super::protocol::{BARRIER, WORD, atomic, halt, in_leader, input, local_index, minimum, record};
use super::protocol::{return_if_halted, word_at, workgroup_array};
use super::reductions::GroupFold;
use crate::ir::{
    Area, AtomicOp, Builder, Expr, ParallelLoop, Place, Query, ReduceOp, ScalarType, Statement, VariableId,
    replace_statements,
};
use kernel_abi::gpu::pause::header;
use kernel_abi::gpu::{Input, STOP_BIT, control, report};

/// Makes a whole entry point of a body that runs the claim in variable `claim`. A stop rounds up to `band` claims.
pub(super) fn wrap(
    body: &mut ParallelLoop,
    group_size: u32,
    band: Expr,
    claim: VariableId,
    histograms: &[Histogram],
) {
    wrap_with(body, group_size, band, claim, histograms, None);
}

/// For claims that wait for earlier ones. Even a workgroup's first is then drawn, so all before it are under way.
pub(super) struct InOrder<'a> {
    /// Two words that start as zero, in place of [`control::COUNTER`] and [`control::LIMIT`].
    pub words: [Place; 2],
    /// The reductions to which only the leader adds.
    pub led: &'a [VariableId],
}

/// As [`wrap`]. An entry point whose claims come `in_order` must not pause.
pub(super) fn wrap_with(
    body: &mut ParallelLoop,
    group_size: u32,
    band: Expr,
    claim: VariableId,
    histograms: &[Histogram],
    in_order: Option<InOrder<'_>>,
) {
    let led = in_order.as_ref().map_or(&[][..], |own| own.led);
    let (words, first) = match &in_order {
        Some(own) => (own.words.clone(), Expr::word(0)),
        None => ([control::COUNTER, control::LIMIT].map(record), first_drawn()),
    };
    replace_statements(&mut body.function, |code, statement| match statement {
        Statement::Reduce(total, op, value) => {
            code.assign(total, code.function.read(total).binary(op.into(), value))
        }
        other => code.push(other),
    });
    let work = std::mem::take(&mut body.function.body);
    let reductions = &body.reductions;
    let (group, claims) = (Expr::query(Query::GroupIndex, WORD), claims());
    // Two slots in turn, so that the leader can write the next claim while others still read this one.
    let slots = workgroup_array(&mut body.function, "next_claim", WORD, 2);
    let label = body.function.add_label();
    body.function.body = Builder::block(&mut body.function, |code| {
        code.block.extend([return_if_halted(), Statement::Assign(claim, group.clone()), BEGINNING]);
        histograms.iter().for_each(|histogram| histogram.clear(code, group_size));
        code.block.extend(histograms.first().map(|_| BARRIER));
        let turn = code.variable("turn", Expr::word(0));
        let slot = Place::element(slots, vec![code.function.read(turn)]);
        let drawing = |code: &mut Builder<'_>| {
            let next = code.variable("next", claims.clone());
            code.when(first.clone().less(claims.clone()), |code| {
                draw(code, next, band.clone(), &words, first.clone())
            });
            code.push(Statement::Store(slot.clone(), code.function.read(next)));
        };
        if in_order.is_some() {
            let drawing = in_leader(Builder::block(code.function, drawing));
            code.block.extend([drawing, BARRIER, Statement::Assign(claim, Expr::load(WORD, slot.clone()))]);
            code.assign(turn, Expr::word(1));
        }
        let is_idle = claims.clone().at_most(code.function.read(claim));
        let round = Builder::block(code.function, |code| {
            code.block.extend(
                in_order.as_ref().map(|_| Statement::when(is_idle.clone(), vec![Statement::Break(label)])),
            );
            for &(total, op) in reductions {
                let ty = code.function[total].ty;
                code.assign(total, Expr::constant(ty, op.identity(ty)));
            }
            code.block.extend(work);
            if reductions.is_empty() {
                // Invocations pass here on both sides of a pause, so the header has no say.
                let is_alone = input(Input::Claims).at_most(input(Input::Groups));
                code.push(Statement::when(is_alone, vec![Statement::Break(label)]));
            }
            let shared: Vec<_> =
                reductions.iter().filter(|(total, _)| !led.contains(total)).copied().collect();
            let mut folds = GroupFold::begin(code, &shared, group_size).into_iter().map(|fold| fold.total());
            let total = |(total, _): &(VariableId, _)| {
                if led.contains(total) { Some(code.function.read(*total)) } else { folds.next() }
            };
            let totals: Vec<_> = reductions.iter().filter_map(total).collect();
            let [drawing, again] = [(); 2].map(|()| in_leader(Builder::block(code.function, drawing)));
            code.block.extend([drawing, BARRIER]);
            publish(code, totals, claim);
            code.assign(claim, Expr::load(WORD, slot.clone()));
            // The stop that refused a claim may have ended in a pause, and be over.
            code.when(resumes(), |code| {
                code.when(claims.clone().at_most(code.function.read(claim)), |code| {
                    code.block.extend([BARRIER, again, BARRIER]);
                    code.assign(claim, Expr::load(WORD, slot.clone()));
                })
            });
            code.assign(turn, code.function.read(turn) ^ Expr::word(1));
            code.push(Statement::when(is_idle, vec![Statement::Break(label)]));
        });
        code.push(Statement::Loop { label, body: round });
        code.block.extend(histograms.first().map(|_| BARRIER));
        histograms.iter().for_each(|histogram| histogram.flush(code, group_size));
        // A dispatch that had nothing left to refuse still stops those queued behind it.
        code.when((group | local_index()).equals(Expr::word(0)), |code| {
            let asked = code.stop_requested();
            code.push(Statement::when(asked, halt()));
        });
    });
}

/// How many claims are to run.
fn claims() -> Expr {
    from_header(header::CLAIMS, input(Input::Claims))
}

/// The claim that the first draw gives.
fn first_drawn() -> Expr {
    from_header(header::FIRST_DRAWN, input(Input::Groups))
}

/// Whether there are claims besides those that the workgroups start with.
pub(super) fn may_draw() -> Expr {
    first_drawn().less(claims())
}

/// Sets `next` to a claim that must be run, or to a number that is no claim.
fn draw(code: &mut Builder<'_>, next: VariableId, band: Expr, [counter, limit]: &[Place; 2], first: Expr) {
    let (zero, one, claims) = (Expr::word(0), Expr::word(1), claims());
    let asked = code.stop_requested();
    let drawn = code.fetch(WORD, counter.clone(), AtomicOp::Update(ReduceOp::Add, one.clone()));
    let number = code.value("number", (drawn.clone() & Expr::word(!STOP_BIT)) + first);
    code.assign(next, number.clone());
    let marked = (drawn & Expr::word(STOP_BIT)).differs(zero.clone());
    // Every number drawn before the mark is below every marked one, so any marked one will do for the limit.
    let limited = Builder::block(code.function, |code| {
        let whole_bands = (number.clone() + band.clone() - one.clone()) / band.clone() * band;
        let proposed = code.value("proposed", minimum(whole_bands, claims.clone()) + one.clone());
        let earlier =
            code.fetch(WORD, limit.clone(), AtomicOp::CompareExchange(zero.clone(), proposed.clone()));
        let first = earlier.clone().equals(zero);
        code.when(first.clone(), |code| {
            code.push(atomic(word_at(Area::Report, report::LIMIT), AtomicOp::Store(proposed.clone())));
            code.block.extend(halt());
        });
        let limit = first.select(proposed, earlier) - one;
        code.assign(next, number.clone().less(limit).select(number, claims));
    });
    code.push(Statement::If {
        condition: marked,
        then: limited,
        otherwise: vec![Statement::when(
            asked,
            vec![atomic(counter.clone(), AtomicOp::Update(ReduceOp::Or, Expr::word(STOP_BIT)))],
        )],
    });
}

/// Hands the claim's reductions to the host.
fn publish(code: &mut Builder<'_>, totals: Vec<Expr>, claim: VariableId) {
    let wide = |value: Expr| value.cast(ScalarType::U64);
    let stores = Builder::block(code.function, |code| {
        for (index, total) in (0..).zip(totals) {
            let total = code.value("", total);
            let place =
                wide(Expr::word(index)) * wide(input(Input::Claims)) + wide(code.function.read(claim));
            code.push(Statement::Store(Place::area(Area::Partials, place), wide(total.unsigned_bits())));
        }
    });
    if !stores.is_empty() {
        code.push(in_leader(stores));
    }
}
