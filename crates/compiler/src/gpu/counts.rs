//! Scans to which each iteration adds at most a small constant, as a compaction's does.

use crate::ir::{Expr, ExprKind, ParallelLoop, ReduceOp, Statement, VariableId, for_each_statement};
use crate::optimize::Assumptions;
use crate::order::Scan;
use kernel_abi::context::LoopLayout;

/// The most that an iteration without loops adds to a total, if it adds only constants.
pub(super) fn most_added(body: &[Statement], (total, op): (VariableId, ReduceOp)) -> Option<u32> {
    let mut most = (op == ReduceOp::Add).then_some(0u32);
    for_each_statement(body, &mut |statement| match statement {
        Statement::Reduce(own, _, amount) if *own == total => {
            let amount =
                amount.as_number().filter(|_| amount.ty.is_integer()).and_then(|own| own.try_into().ok());
            most = most.zip(amount).and_then(|(most, amount)| most.checked_add(amount))
        }
        _ => {}
    });
    most
}

/// Lets the guard rely on a count, whose running variable the body never sets, rising by no more than all that are left can add. That
/// settles the check of a compaction whose output has room for all its input.
pub(super) fn bound(
    body: &ParallelLoop,
    layout: &LoopLayout,
    scan: &Scan,
    most: u32,
    terms: &mut Assumptions,
) -> Option<()> {
    let next = Expr { ty: body.axes[0].count.ty, kind: ExprKind::Captured(layout.axes[0].counter) };
    let (count, next, start) =
        (terms.invariant(&body.axes[0].count)?, terms.invariant(&next)?, terms.invariant(&scan.start)?);
    let (left, each) = (terms.subtract(count, next), terms.constant(most.into()));
    let mut added = terms.multiply(left, each);
    for axis in &body.axes[1..] {
        let count = terms.invariant(&axis.count)?;
        added = terms.multiply(added, count);
    }
    let (end, greatest) = (terms.add(start, added), terms.constant(scan.start.ty.limits().1));
    terms.require(end, greatest);
    let last = terms.offset(end, -i128::from(most));
    terms.inputs.push((scan.running, [start, last]));
    Some(())
}
