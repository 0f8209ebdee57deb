//! Loops that each iteration of a strip leaves in its own time. All take each step until the last has left, and those that
//! have left keep their values.

use super::{Lanes, Strip};
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Function, MathFn, ScalarType, Statement};
use crate::ir::{any_statement, for_each_expr, for_each_statement_mut};

/// Whether AVX2 does an operation for a whole vector at once, if it is no load.
pub(super) fn has_vector_form(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Math(function, _) => function.is_exact() && *function != MathFn::Round,
        ExprKind::Binary(BinaryOp::Remainder, ..) if expr.ty.is_float() => false,
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) if !expr.ty.is_float() => {
            divisor.is_safe_divisor() && expr.ty.bits() <= 32
        }
        ExprKind::Cast(from) if from.ty.is_float() => expr.ty.is_float(),
        ExprKind::Cast(from) if expr.ty.is_float() => from.ty.bits() <= 32,
        _ => true,
    }
}

/// Whether a loop only works on variables, so that a step too many does no harm, and all its work is done in vectors.
pub(super) fn suits(whole: &Statement) -> bool {
    let (Statement::For { label, body, .. } | Statement::Loop { label, body }) = whole else { return false };
    let mut is_cheap = true;
    for_each_expr(body, &mut |expr| {
        is_cheap &= has_vector_form(expr) && !matches!(expr.kind, ExprKind::Load(_))
    });
    let is_odd = |own: &Statement| {
        !matches!(own, Statement::Assign(..) | Statement::If { .. }) && *own != Statement::Break(*label)
    };
    is_cheap && !any_statement(body, is_odd)
}

pub(super) fn write(
    strip: &Strip,
    function: &mut Function,
    mut whole: Statement,
    lanes: &mut Lanes,
) -> Block {
    let (Statement::For { label, body, .. } | Statement::Loop { label, body }) = &mut whole else {
        unreachable!("only a loop is masked")
    };
    let [is_inside, are_any] =
        ["is_inside", "are_any"].map(|name| function.add_variable(name, ScalarType::U32));
    strip.carry(function, lanes, is_inside);
    let mut step = std::mem::take(body);
    for_each_statement_mut(&mut step, &mut |statement| match statement {
        Statement::Break(_) => *statement = Statement::Assign(is_inside, Expr::word(0)),
        Statement::Assign(variable, value) if strip.carried.contains(variable) => {
            *value =
                function.read(is_inside).differs(Expr::word(0)).select(value.take(), function.read(*variable))
        }
        _ => {}
    });
    step.push(Statement::Assign(are_any, function.read(are_any) | function.read(is_inside)));
    let leave = Statement::when(function.read(are_any).equals(Expr::word(0)), vec![Statement::Break(*label)]);
    let mut code =
        vec![strip.each(function, vec![Statement::Assign(is_inside, Expr::word(u32::MAX))], lanes)];
    let round = [Statement::Assign(are_any, Expr::word(0)), strip.each(function, step, lanes), leave];
    code.extend(strip.needed_by(std::slice::from_ref(&whole)));
    whole.blocks_mut().for_each(|body| body.extend_from_slice(&round));
    code.push(whole);
    code
}
