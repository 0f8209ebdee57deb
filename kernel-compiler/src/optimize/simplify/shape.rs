//! When a loop is worth writing out, and a branch worth running both ways.

use crate::ir::{BinaryOp, Expr, ExprKind, Statement, for_each_expr, for_each_statement};
use std::ops::Range;

const MOST_TRIPS: usize = 32;
const MOST_UNROLLED_OPERATIONS: usize = 1500;
const MOST_SPECULATED_OPERATIONS: usize = 12;
/// The guess for a loop whose bounds are not constant yet.
const UNKNOWN_TRIPS: usize = 8;

pub(super) fn constant_trips(start: &Expr, end: &Expr) -> Option<Range<i128>> {
    Some(start.ty.number(start.as_constant()?)..end.ty.number(end.as_constant()?))
}

pub(super) fn is_worth_unrolling(trips: &Range<i128>, body: &[Statement]) -> bool {
    let trips = trip_count(trips);
    trips == 1 || trips <= MOST_TRIPS && operations(body).saturating_mul(trips) <= MOST_UNROLLED_OPERATIONS
}

/// Whether both sides only assign values that are cheap and safe to compute whatever the condition is.
pub(super) fn is_worth_speculating(then: &[Statement], otherwise: &[Statement]) -> bool {
    let plain = |statement: &Statement| matches!(statement, Statement::Assign(..) | Statement::If { .. });
    let (mut safe, mut cost) = (then.iter().chain(otherwise).all(plain), 0);
    for side in [then, otherwise] {
        if !safe {
            return false;
        }
        for_each_statement(side, &mut |statement| safe &= plain(statement));
        for_each_expr(side, &mut |expr| {
            use ExprKind::{Binary, Load, Math};
            safe &=
                !matches!(expr.kind, Load(_) | Math(..) | Binary(BinaryOp::Divide | BinaryOp::Remainder, ..));
            cost += usize::from(!expr.is_atom());
        });
    }
    safe && cost <= MOST_SPECULATED_OPERATIONS
}

fn trip_count(trips: &Range<i128>) -> usize {
    (trips.end - trips.start).clamp(0, u32::MAX.into()) as usize
}

/// A guess at the size of `block` once its own short loops are written out.
fn operations(block: &[Statement]) -> usize {
    let size = |statement: &Statement| {
        let mut own = 0;
        if !matches!(statement, Statement::Check { .. }) {
            statement.for_each_own_expr(|expr| expr.walk(&mut |expr| own += usize::from(!expr.is_atom())));
            own += usize::from(!matches!(statement, Statement::Assign(..)));
        }
        let copies = match statement {
            Statement::For { start, end, .. } => {
                constant_trips(start, end).as_ref().map_or(UNKNOWN_TRIPS, trip_count)
            }
            Statement::Loop { .. } | Statement::Parallel(_) => MOST_TRIPS,
            _ => 1,
        };
        statement
            .blocks()
            .map(|inner| operations(inner))
            .fold(0, usize::saturating_add)
            .saturating_mul(copies)
            .saturating_add(own)
    };
    block.iter().map(size).fold(0, usize::saturating_add)
}
