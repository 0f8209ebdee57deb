//! Loops that each iteration of a strip leaves in its own time. All take each step, and those that have left keep their
//! values. The last few finish one by one.

use super::{Lanes, Strip};
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Function, MathFn, ScalarType, Statement};
use crate::ir::{any_statement, for_each_expr, for_each_statement_mut};
use crate::target::host;
use std::slice::from_ref;

const MOST_BRANCH_COST: u64 = 8;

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
pub(super) fn suits(function: &Function, whole: &Statement) -> bool {
    let (Statement::For { label, body, .. } | Statement::Loop { label, body }) = whole else { return false };
    let mut is_cheap = true;
    for_each_expr(body, &mut |expr| {
        is_cheap &= has_vector_form(expr) && !matches!(expr.kind, ExprKind::Load(_))
    });
    let is_odd = |own: &Statement| {
        !matches!(own, Statement::Assign(..) | Statement::If { .. }) && *own != Statement::Break(*label)
    };
    // Every iteration pays for both sides of a branch.
    let has_dear_side = |own: &Statement| {
        own.blocks().any(|side| host::COSTS.time(function, side).is_none_or(|cost| cost > MOST_BRANCH_COST))
    };
    is_cheap && !any_statement(body, |own| is_odd(own) || has_dear_side(own))
}

pub(super) fn write(
    strip: &Strip,
    function: &mut Function,
    mut whole: Statement,
    lanes: &mut Lanes,
) -> Block {
    let [is_inside, inside] =
        ["is_inside", "inside"].map(|name| function.add_variable(name, ScalarType::U32));
    strip.carry(function, lanes, is_inside);
    let goes_on = function.read(is_inside).differs(Expr::word(0));
    let mut code = strip.needed_by(from_ref(&whole));
    code.push(strip.each(function, vec![Statement::Assign(is_inside, Expr::word(1))], lanes));

    let (mut rest, mut leave) = (whole.clone(), Block::new());
    if let Statement::For { counter, start, end, .. } = &mut rest {
        let next = function.add_variable("next", start.ty);
        code.push(Statement::Assign(next, end.clone()));
        leave.push(Statement::Assign(next, function.read(*counter) + Expr::constant(start.ty, 1)));
        *start = function.read(next);
    }
    let (Statement::For { label, body, .. } | Statement::Loop { label, body }) = &mut whole else {
        unreachable!("only a loop is masked")
    };
    leave.push(Statement::Break(*label));
    for_each_statement_mut(body, &mut |statement| match statement {
        Statement::Break(_) => *statement = Statement::Assign(is_inside, Expr::word(0)),
        Statement::Assign(variable, value) if strip.carried.contains(variable) => {
            *value = goes_on.clone().select(value.take(), function.read(*variable))
        }
        _ => {}
    });
    body.push(Statement::Assign(inside, function.read(inside) + function.read(is_inside)));
    let are_few = function.read(inside).less(Expr::word(host::SHORTEST_STRIP));
    let step = strip.each(function, std::mem::take(body), lanes);
    *body = vec![Statement::Assign(inside, Expr::word(0)), step, Statement::when(are_few, leave)];

    let singly = strip.each(function, vec![Statement::when(goes_on, vec![rest])], lanes);
    let are_any = function.read(inside).differs(Expr::word(0));
    code.extend([Statement::Assign(inside, Expr::word(0)), whole, Statement::when(are_any, vec![singly])]);
    code
}
