//! A rough count of the operations in an iteration, from which the runtime sizes its first claims.

use crate::ir::{BinaryOp, Expr, ExprKind, Function, Statement, trip_count};

/// A body with more operations than this is not held back by the latency of one accumulator.
pub(super) const VECTORISABLE: u32 = 256;
/// A call into the maths library.
const SLOW_OPERATION: u32 = 32;
const DIVISION: u32 = 8;

/// The most operations that `block` performs, or `None` if it has a loop whose length is not a constant.
pub(super) fn operations(function: &Function, block: &[Statement]) -> Option<u32> {
    block.iter().try_fold(0, |total: u32, statement| {
        let mut own = 1_u32;
        statement.for_each_own_expr(|expr| expr.walk(&mut |part| own = own.saturating_add(weight(part))));
        let inner = match statement {
            Statement::Loop { .. } => return None,
            Statement::For { start, end, body, .. } => operations(function, body)?
                .saturating_mul(trip_count(start, end)?.try_into().unwrap_or(u32::MAX)),
            Statement::Parallel(lanes) => {
                lanes.axes.iter().try_fold(operations(function, &lanes.body)?, |inner, axis| {
                    Some(inner.saturating_mul(axis.count.as_number()? as u32))
                })?
            }
            Statement::Fill(array, _) => function[*array].length(),
            Statement::Atomic { .. } => DIVISION,
            _ => statement
                .blocks()
                .try_fold(0, |most: u32, inner| Some(most.max(operations(function, inner)?)))?,
        };
        Some(total.saturating_add(own).saturating_add(inner))
    })
}

fn weight(expr: &Expr) -> u32 {
    match expr.kind {
        ExprKind::Math(function, _) if !function.is_exact() => SLOW_OPERATION,
        ExprKind::Binary(BinaryOp::Remainder, ..) if expr.ty.is_float() => SLOW_OPERATION,
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => DIVISION,
        _ => u32::from(!expr.is_atom()),
    }
}
