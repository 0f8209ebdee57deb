//! Building expressions, with what is constant worked out.

use crate::ir::{
    BinaryOp, Expr, ExprKind, ScalarType, UnaryOp, evaluate_binary, evaluate_cast, evaluate_unary,
};

/// The expression, or its value if its operands are constants. Those are not folded in turn.
pub(super) fn fold(expr: Expr) -> Expr {
    let bits = match &expr.kind {
        ExprKind::Unary(op, operand) => {
            operand.as_constant().map(|bits| evaluate_unary(*op, operand.ty, bits))
        }
        ExprKind::Binary(op, left, right) => {
            let operands = left.as_constant().zip(right.as_constant());
            operands.and_then(|(a, b)| evaluate_binary(*op, left.ty, a, b))
        }
        ExprKind::Cast(operand) => operand.as_constant().map(|bits| evaluate_cast(operand.ty, expr.ty, bits)),
        ExprKind::Bitcast(operand) => operand.as_constant(),
        ExprKind::Select(operands) => match operands.each_ref().map(Expr::as_constant) {
            [Some(condition), ..] => return operands[2 - condition as usize].clone(),
            [_, Some(1), Some(0)] if expr.ty == ScalarType::Bool => return operands[0].clone(),
            _ => None,
        },
        _ => None,
    };
    bits.map_or(expr.clone(), |bits| Expr::constant(expr.ty, bits))
}

/// The sum of two integers, leaving out a zero.
pub(super) fn add(left: Expr, right: Expr) -> Expr {
    match (left.as_constant(), right.as_constant()) {
        (Some(0), _) => right,
        (_, Some(0)) => left,
        _ => fold(left + right),
    }
}

/// The difference of two integers, leaving out a zero.
pub(super) fn subtract(left: Expr, right: Expr) -> Expr {
    if right.as_constant() == Some(0) { left } else { fold(left - right) }
}

pub(super) fn not(condition: Expr) -> Expr {
    match condition.kind {
        ExprKind::Unary(UnaryOp::Not, inner) => *inner,
        _ => fold(!condition),
    }
}

/// `And` or `Or` of two conditions, leaving out constants.
pub(super) fn logical(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let neutral = u64::from(op == BinaryOp::And);
    match (left.as_constant(), right.as_constant()) {
        (Some(bits), _) => {
            if bits == neutral {
                right
            } else {
                left
            }
        }
        (_, Some(bits)) => {
            if bits == neutral {
                left
            } else {
                right
            }
        }
        _ => left.binary(op, right),
    }
}

pub(super) fn both(left: Expr, right: Expr) -> Expr {
    logical(BinaryOp::And, left, right)
}

pub(super) fn either(left: Expr, right: Expr) -> Expr {
    logical(BinaryOp::Or, left, right)
}
