//! Takes every check out of a loop and into a guard, even one that is unlikely to hold, since other forms stand behind.

use super::chosen::carry_chosen_loads;
use super::lengths::keep_all_pairs_in_bounds;
use super::recurrences::carry_stores;
use super::split::split_last_axis;
use super::widen::has_storing_loop;
use super::{NO_GAIN, Reason};
use crate::ir::{
    BinaryOp, ExprKind, ParallelLoop, Statement, any_statement, for_each_expr, replace_statements,
};
use crate::optimize::totals::without_first_step;
use crate::optimize::{Assumptions, Ranges, TermId, assume_full_rows, jumps_to, narrow};
use crate::optimize::{remove_settled_checks, restore_origins, simplify};

pub(super) const NOT_PLAIN: Reason = "it has lanes, atomics, a `loop`, or a `while` that does not count";
pub(super) const UNSETTLED: Reason = "it has a check that its arguments do not settle";

/// A flat loop with 32-bit indices, no `Update` and no check before the end of its inner loops, and what that takes.
#[derive(Clone)]
pub(crate) struct Settled {
    pub body: ParallelLoop,
    pub terms: Assumptions,
    /// How many of its last axes were loops inside an iteration.
    pub own_axes: usize,
    /// Whether one of the source's axes has become several.
    pub is_split: bool,
    /// If nested loops have become one, the length of an innermost.
    pub run: Option<TermId>,
}

pub(super) fn has_check(block: &[Statement]) -> bool {
    any_statement(block, |statement| matches!(statement, Statement::Check { .. }))
}

pub(super) fn is_loop(statement: &Statement) -> bool {
    matches!(statement, Statement::For { .. } | Statement::Loop { .. })
}

/// Whether a block's loops are at most this many deep, under no condition, and never left early.
pub(super) fn has_plain_loops(block: &[Statement], levels: u32) -> bool {
    block.iter().all(|statement| match statement {
        Statement::For { label, body, .. } => {
            levels > 0 && !jumps_to(body, *label) && has_plain_loops(body, levels - 1)
        }
        _ => !any_statement(std::slice::from_ref(statement), is_loop),
    })
}

pub(super) fn settle(original: &ParallelLoop, terms: Assumptions) -> Result<Settled, Reason> {
    prepare(original, terms, false)
}

/// As [`settle`], but it keeps the checks that it must, for a form that can fault.
pub(super) fn settle_most(original: &ParallelLoop, terms: Assumptions) -> Result<Settled, Reason> {
    prepare(original, terms, true)
}

fn prepare(original: &ParallelLoop, mut terms: Assumptions, may_fault: bool) -> Result<Settled, Reason> {
    let block = &original.function.body;
    let may_widen = has_storing_loop(block);
    let is_plain = |statement: &Statement| {
        use Statement::{Assign, Break, Check, Continue, Fill, For, If, Loop, Reduce, Scope, Store, Update};
        matches!(statement, Store(..) | Update(..) | Fill(..) | Assign(..) | Reduce(..) | Check { .. })
            || matches!(statement, If { .. } | For { .. } | Scope { .. } | Break(_))
            || may_widen && matches!(statement, Loop { .. } | Continue(_))
    };
    let mut divides = false;
    for_each_expr(block, &mut |expr| {
        divides |= expr.ty.is_pointer_sized() && matches!(expr.kind, ExprKind::Binary(BinaryOp::Divide, ..))
    });
    let may_gain = original.axes.len() > 1 || divides || any_statement(block, is_loop);
    may_gain.then_some(()).ok_or(NO_GAIN)?;
    (!any_statement(block, |statement| !is_plain(statement))).then_some(()).ok_or(NOT_PLAIN)?;

    let mut body = original.clone();
    let has_new_loads = !may_fault && carry_chosen_loads(&mut body.function);
    if !may_fault && restore_origins(&mut body.function) {
        simplify(&mut body.function);
    }
    let is_split = split_last_axis(&mut body, &mut terms);
    // Likely proofs come first, since a hopeful one may take the place of a better.
    remove_settled_checks(&mut body, &mut terms);
    terms.is_hopeful = true;
    if assume_full_rows(&mut body, &mut terms) {
        simplify(&mut body.function);
    }
    if take_out_first_steps(&mut body, &mut terms) {
        simplify(&mut body.function);
    }
    remove_settled_checks(&mut body, &mut terms);
    let block = &body.function.body;
    let loops_end =
        block.chunks(1).rposition(|own| any_statement(own, is_loop)).map_or(block.len(), |last| last + 1);
    (may_fault || !has_check(&block[..loops_end])).then_some(()).ok_or(UNSETTLED)?;
    if has_new_loads {
        keep_all_pairs_in_bounds(&mut body, &mut terms).ok_or(UNSETTLED)?;
    }
    terms.is_hopeful = false;
    narrow(&mut body, &mut terms);
    replace_statements(&mut body.function, |code, statement| match statement {
        Statement::Update(..) => code.push(statement.into_plain()),
        other => code.push(other),
    });
    simplify(&mut body.function);
    if !may_fault {
        carry_stores(&mut body.function);
    }
    terms.is_hopeful = true;
    Ok(Settled { body, terms, own_axes: 0, is_split, run: None })
}

/// Has the guard ensure a first step where later ones differ from it. Returns whether any loop changed.
fn take_out_first_steps(body: &mut ParallelLoop, terms: &mut Assumptions) -> bool {
    let mut counters = Vec::new();
    Ranges::walk(body, terms, |ranges, statement| {
        if without_first_step(statement).is_some()
            && let Statement::For { counter, start, end, .. } = statement
        {
            let (start, end) = (ranges.range(start), ranges.range(end));
            let second = ranges.terms.offset(start.high, 1);
            if let Some(needs) = ranges.terms.at_most(second, end.low) {
                ranges.terms.adopt(&(&start.needs | &end.needs) | &needs);
                counters.push(*counter);
            }
        }
    });
    replace_statements(&mut body.function, |code, statement| match statement {
        Statement::For { counter, .. } if counters.contains(&counter) => {
            code.block.extend(without_first_step(&statement).expect("it had one above"))
        }
        other => code.push(other),
    });
    !counters.is_empty()
}

pub(crate) fn keep_within(terms: &mut Assumptions, term: TermId, least: u32, greatest: u32) {
    let (least, greatest) = (terms.constant(least.into()), terms.constant(greatest.into()));
    terms.require(least, term);
    terms.require(term, greatest);
}
