//! Takes every check out of a loop and into a guard, even one that is unlikely to hold, since other forms stand behind.

use super::axes::split_last_axis;
use super::{NO_GAIN, Reason};
use crate::ir::{
    BinaryOp, ExprKind, ParallelLoop, Statement, any_statement, for_each_expr, replace_statements,
};
use crate::optimize::totals::without_first_step;
use crate::optimize::{Assumptions, Ranges, TermId, assume_full_rows, jumps_to, narrow};
use crate::optimize::{remove_settled_checks, restore_origins, simplify};
use kernel_abi::Parameter;
use kernel_abi::gpu::Columns;

/// A flat loop without checks or `Update`s and with 32-bit indices, and what that takes.
pub(crate) struct Settled {
    pub body: ParallelLoop,
    pub terms: Assumptions,
    pub columns: Columns,
}

pub(super) fn is_loop(statement: &Statement) -> bool {
    matches!(statement, Statement::For { .. })
}

/// Whether a block's loops are at most this many deep, under no condition, and never left early.
pub(super) fn has_plain_loops(block: &[Statement], levels: u32) -> bool {
    block.iter().all(|statement| match statement {
        Statement::For { label, body, .. } => {
            levels > 0 && !jumps_to(body, *label) && has_plain_loops(body, levels - 1)
        }
        _ => !statement.blocks().any(|inner| any_statement(inner, is_loop)),
    })
}

pub(super) fn settle(original: &ParallelLoop, parameters: &[Parameter]) -> Result<Settled, Reason> {
    let block = &original.function.body;
    let is_plain = |statement: &Statement| {
        use Statement::{Assign, Break, Check, Fill, For, If, Reduce, Scope, Store, Update};
        matches!(statement, Store(..) | Update(..) | Fill(..) | Assign(..) | Reduce(..) | Check { .. })
            || matches!(statement, If { .. } | For { .. } | Scope { .. } | Break(_))
    };
    let mut divides = false;
    for_each_expr(block, &mut |expr| {
        divides |= expr.ty.is_pointer_sized() && matches!(expr.kind, ExprKind::Binary(BinaryOp::Divide, ..))
    });
    let may_gain = original.axes.len() > 1 || divides || block.iter().any(is_loop);
    may_gain.then_some(()).ok_or(NO_GAIN)?;
    (!any_statement(block, |statement| !is_plain(statement)))
        .then_some(())
        .ok_or("it has lanes, atomics, a `while` or a `loop`")?;
    has_plain_loops(block, 2)
        .then_some(())
        .ok_or("an inner loop is under a condition, is left early or lies three deep")?;

    let (mut body, mut terms) = (original.clone(), Assumptions::guarded(parameters, original));
    if restore_origins(&mut body.function) {
        simplify(&mut body.function);
    }
    let columns = split_last_axis(&mut body, &mut terms).unwrap_or(Columns::Axis);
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
    let has_check =
        any_statement(&body.function.body, |statement| matches!(statement, Statement::Check { .. }));
    (!has_check).then_some(()).ok_or("it has a check that its arguments do not settle")?;
    terms.is_hopeful = false;
    narrow(&mut body, &mut terms);
    replace_statements(&mut body.function, |code, statement| match statement {
        Statement::Update(..) => code.push(statement.into_plain()),
        other => code.push(other),
    });
    simplify(&mut body.function);
    terms.is_hopeful = true;
    Ok(Settled { body, terms, columns })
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
