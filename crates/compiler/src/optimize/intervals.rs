//! The numbers that an integer expression can come to, whatever the arguments are. [`super::ranges`] knows more, within a loop.

use crate::ir::{BinaryOp, Expr, ExprKind};

/// The least and the greatest value of an integer.
pub(crate) type Bounds = (i128, i128);

pub(crate) fn join(a: Bounds, b: Bounds) -> Bounds {
    (a.0.min(b.0), a.1.max(b.1))
}

pub(crate) fn is_within(inner: Bounds, outer: Bounds) -> bool {
    join(inner, outer) == outer
}

/// `known` gives those of variables, loads and the like, where it has any.
pub(crate) fn bounds_of(expr: &Expr, known: &impl Fn(&ExprKind) -> Option<Bounds>) -> Bounds {
    let (limits, of) = (expr.ty.limits(), |operand| bounds_of(operand, known));
    let found = match &expr.kind {
        ExprKind::Constant(_) => expr.as_number().map(|number| (number, number)),
        ExprKind::Cast(operand) if !operand.ty.is_float() => Some(of(operand)),
        ExprKind::Select(operands) => Some(join(of(&operands[1]), of(&operands[2]))),
        ExprKind::Binary(op, left, right) if !op.is_comparison() => {
            let (a, b) = (of(left), of(right));
            match op {
                BinaryOp::Add => Some((a.0 + b.0, a.1 + b.1)),
                BinaryOp::Subtract => Some((a.0 - b.1, a.1 - b.0)),
                BinaryOp::Min => Some((a.0.min(b.0), a.1.min(b.1))),
                BinaryOp::Max => Some((a.0.max(b.0), a.1.max(b.1))),
                BinaryOp::And if b.0 >= 0 => Some((0, b.1)),
                _ if a.0 < 0 || b.0 < 0 => None,
                BinaryOp::Multiply => Some((a.0.saturating_mul(b.0), a.1.saturating_mul(b.1))),
                BinaryOp::Divide => Some((0, a.1 / b.0.max(1))),
                BinaryOp::Remainder => Some((0, a.1.min(b.1.max(1) - 1))),
                BinaryOp::ShiftRight if b.1 < expr.ty.bits().into() => Some((0, a.1 >> b.0)),
                _ => None,
            }
        }
        other => known(other),
    };
    found.filter(|&found| is_within(found, limits)).unwrap_or(limits)
}
