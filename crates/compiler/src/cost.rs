//! A rough count of the operations in some code, for every pass that sizes work by it.

use crate::ir::{BinaryOp, Expr, ExprKind, Function, Statement, trip_count};
use crate::target::Costs;

impl Costs {
    /// The most operations that `block` performs, or `None` if it has a loop whose length is not a constant.
    pub(crate) fn time(&self, function: &Function, block: &[Statement]) -> Option<u64> {
        block.iter().try_fold(0, |total: u64, statement| {
            let slowest =
                || statement.blocks().try_fold(0, |most, inner| Some(self.time(function, inner)?.max(most)));
            let inner = match statement {
                Statement::Loop { .. } => return None,
                Statement::For { start, end, .. } => {
                    (slowest()?.saturating_add(1)).saturating_mul(trip_count(start, end)?)
                }
                Statement::Parallel(lanes) => lanes.axes.iter().try_fold(slowest()?, |inner, axis| {
                    Some(inner.saturating_mul(axis.count.as_constant()?))
                })?,
                Statement::Fill(array, _) => function[*array].length().into(),
                _ => slowest()?,
            };
            Some(total.saturating_add(self.own(statement).into()).saturating_add(inner))
        })
    }

    /// The operations of a statement itself, without its blocks.
    pub(crate) fn own(&self, statement: &Statement) -> u32 {
        let mut total = match statement {
            Statement::Assign(..) => 0,
            Statement::Atomic { .. } => self.atomic,
            _ => 1,
        };
        statement
            .for_each_own_expr(|expr| expr.walk(&mut |part| total = total.saturating_add(self.weight(part))));
        total
    }

    fn weight(&self, expr: &Expr) -> u32 {
        match expr.kind {
            ExprKind::Math(function, _) if function.is_exact() => self.exact_function,
            ExprKind::Math(..) => self.function,
            ExprKind::Binary(BinaryOp::Remainder, ..) if expr.ty.is_float() => self.function,
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => self.division,
            ExprKind::Cast(_) => self.cast,
            _ => u32::from(!expr.is_atom()),
        }
    }
}
