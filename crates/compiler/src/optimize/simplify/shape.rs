//! When a loop is worth writing out, and a branch worth running both ways.

use crate::ir::{BinaryOp, ExprKind, Statement, for_each_expr, for_each_statement, trip_count};

const MOST_TRIPS: u64 = 32;
const MOST_UNROLLED_OPERATIONS: u64 = 1500;
const MOST_SPECULATED_OPERATIONS: usize = 12;
/// The guess for a loop whose bounds are not constant yet.
const UNKNOWN_TRIPS: u64 = 8;

pub(super) fn is_worth_unrolling(trips: u64, body: &[Statement]) -> bool {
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

/// A guess at the size of `block` once its own short loops are written out.
fn operations(block: &[Statement]) -> u64 {
    let size = |statement: &Statement| {
        let mut own = 0;
        if !matches!(statement, Statement::Check { .. }) {
            statement.for_each_own_expr(|expr| expr.walk(&mut |expr| own += u64::from(!expr.is_atom())));
            own += u64::from(!matches!(statement, Statement::Assign(..)));
        }
        let copies = match statement {
            Statement::For { start, end, .. } => trip_count(start, end).unwrap_or(UNKNOWN_TRIPS),
            Statement::Loop { .. } | Statement::Parallel(_) => MOST_TRIPS,
            _ => 1,
        };
        statement
            .blocks()
            .map(|inner| operations(inner))
            .fold(0, u64::saturating_add)
            .saturating_mul(copies)
            .saturating_add(own)
    };
    block.iter().map(size).fold(0, u64::saturating_add)
}
