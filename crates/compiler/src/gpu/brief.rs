//! A loop's fast form without polls, for the arguments with which its iterations are too short to be worth a pause, as those of a
//! filter of any radius mostly are. Where there are very many, each with a few steps, its claims are larger too.

use super::schedule::{Schedule, Version};
use super::{parallel_loop, pauses};
use crate::ir::{Function, ParallelLoop, Program, Statement, any_statement};
use crate::optimize::{Assumptions, Ranges, TermId};
use crate::target::{Polling, Workgroups};
use kernel_abi::Guard;

fn is_loop(statement: &Statement) -> bool {
    matches!(statement, Statement::For { .. })
}

/// The entry point for a flat body, if it gains from one. It does if its other forms can stop at checkpoints.
pub(super) fn form(
    program: &Program,
    body: &ParallelLoop,
    [has_checkpoints, walks_columns]: [bool; 2],
    target: &Workgroups,
) -> Option<(Guard, Function, Schedule)> {
    let (block, mut terms) = (&body.function.body, Assumptions::guarded(&program.info.parameters, body));
    let (mut polling, mut target) = (target.polling?, Workgroups { polling: None, ..*target });
    // Loops in loops pay most for their polls. A single one is held back by the rate at which claims can be drawn.
    let has_nest = any_statement(block, |outer| {
        is_loop(outer) && outer.blocks().any(|inner| any_statement(inner, is_loop))
    });
    if !has_checkpoints && !has_nest {
        // Down columns, larger claims take up to a third longer through Vulkan.
        let ([axis], true) = (&body.axes[..], any_statement(block, is_loop) && !walks_columns) else {
            return None;
        };
        let (each, fewest_iterations) = target.short_loops;
        let (fewest, count) = (terms.constant(fewest_iterations.into()), terms.invariant(&axis.count)?);
        terms.require(fewest, count);
        (target.with_loops, polling.operations) = (each, polling.operations / (2 * each));
    }
    assume(body, &mut terms, &polling)?;
    let (mut function, schedule) =
        parallel_loop::lower(program, body.clone(), Version::Fast, &mut terms, &target, |_, _| {});
    pauses::forgo(&mut function);
    Some((terms.guard(), function, schedule))
}

/// Assumes that an iteration of a flat body takes no longer than the time between two polls, if the arguments can say so.
fn assume(body: &ParallelLoop, terms: &mut Assumptions, polling: &Polling) -> Option<()> {
    let mut rounds = Vec::new();
    Ranges::walk(&mut body.clone(), terms, |ranges, statement| {
        if let Statement::For { start, end, .. } = statement {
            let (start, end) = (ranges.range(start), ranges.range(end));
            let (most, zero) = (ranges.terms.subtract(end.high, start.low), ranges.terms.constant(0));
            rounds.push(ranges.terms.max(most, zero));
            [start.needs, end.needs].into_iter().for_each(|needs| ranges.terms.adopt(needs));
        }
    });
    let all = operations(&body.function.body, &mut rounds.into_iter(), terms, polling)?;
    let most = terms.constant(polling.operations.into());
    // Bounds that come from memory have their types' limits.
    let is_known = terms.as_constant(all).is_none()
        && terms.limits(all).is_none_or(|(least, _)| least <= polling.operations.into());
    is_known.then(|| terms.require(all, most))
}

/// `rounds` has the most of each `For` loop, outer ones first.
fn operations(
    block: &[Statement],
    rounds: &mut impl Iterator<Item = TermId>,
    terms: &mut Assumptions,
    polling: &Polling,
) -> Option<TermId> {
    let mut total =
        terms.constant(block.iter().map(|statement| i128::from(polling.costs.own(statement))).sum());
    for statement in block {
        let times = match statement {
            Statement::Loop { .. } | Statement::Parallel(_) => return None,
            Statement::For { .. } => rounds.next()?,
            _ => terms.constant(1),
        };
        for inner in statement.blocks() {
            let each = operations(inner, rounds, terms, polling)?;
            let each = terms.offset(each, 1);
            let all = terms.multiply(times, each);
            total = terms.add(total, all);
        }
    }
    Some(total)
}
