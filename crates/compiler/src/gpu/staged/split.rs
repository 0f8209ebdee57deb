//! Makes several axes of one whose counter is taken apart, as in `at / n` and `at % n`.

use super::settle::keep_within;
use crate::ir::{
    Axis, BinaryOp, Expr, ExprKind, ParallelLoop, Statement, VariableId, for_each_expr, rewrite_exprs,
};
use crate::optimize::steps::Steps;
use crate::optimize::{Assumptions, Ranges, Scoping, simplify};
use kernel_abi::gpu::MAX_ITERATIONS;
use rustc_hash::FxHashMap;

const MOST_SPLITS: usize = 3;

/// Splits the last axis of a flat loop, and then its parts. Returns whether it did.
pub(super) fn split_last_axis(body: &mut ParallelLoop, terms: &mut Assumptions) -> bool {
    let last = body.axes.len() - 1;
    let splits = |_: &usize| (last..body.axes.len()).rev().any(|axis| split(body, axis, terms).is_some());
    (0..MOST_SPLITS).take_while(splits).count() > 0
}

fn divisor(expr: &Expr, counter: VariableId) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, left, right) => {
            (left.as_variable() == Some(counter)).then_some(right)
        }
        _ => None,
    }
}

/// `whole / part`, if one is plainly a multiple of the other.
fn quotient(whole: &Expr, part: &Expr, steps: &Steps) -> Option<Expr> {
    if whole == part {
        return Some(Expr::constant(whole.ty, 1));
    }
    if let Some((large, small)) = whole.as_constant().zip(part.as_constant()) {
        return (large.checked_rem(small)? == 0).then(|| Expr::constant(whole.ty, large / small));
    }
    let ExprKind::Binary(BinaryOp::Multiply, left, right) = &steps.definition(whole)?.kind else {
        return None;
    };
    let rest = |one, other: &Expr| Some(quotient(one, part, steps)? * other.clone());
    rest(left, right).or_else(|| rest(right, left))
}

/// Splits an axis by the divisor of its counter that divides all its others.
fn split(body: &mut ParallelLoop, axis: usize, known: &mut Assumptions) -> Option<()> {
    let (whole, mut divisors) = (body.axes[axis].clone(), Vec::new());
    for_each_expr(&body.function.body, &mut |expr| divisors.extend(divisor(expr, whole.counter).cloned()));
    (!divisors.is_empty()).then_some(())?;
    let steps = Steps::of(None, &body.function.body, &Scoping::of(&body.function));
    let length =
        divisors.iter().find(|&own| divisors.iter().all(|other| quotient(other, own, &steps).is_some()))?;

    // A branch further down may know more of a divisor, which does not hold for its other uses.
    let (mut terms, mut values) = (known.clone(), FxHashMap::default());
    Ranges::walk(body, &mut terms, |ranges, statement| {
        if let Statement::Assign(variable, _) = statement
            && let Some(divisor) = divisors.iter().find(|own| own.as_variable() == Some(*variable))
        {
            let range = ranges.range(divisor);
            values.extend(range.point().map(|value| (divisor, value)));
            ranges.terms.adopt(range.needs);
        }
    });
    let mut value = |divisor: &Expr| {
        let value = terms.invariant(divisor).or(values.get(divisor).copied())?;
        keep_within(&mut terms, value, 1, MAX_ITERATIONS);
        Some(value)
    };
    divisors.iter().try_for_each(|divisor| value(divisor).map(drop))?;
    let (each, all) = (value(length)?, terms.invariant(&whole.count)?);
    let rows = terms.divide(all, each);
    let covered = terms.multiply(rows, each);
    terms.require(all, covered);
    let counts = [terms.count(rows, length.ty)?, terms.count(each, length.ty)?];
    *known = terms;

    let counters = ["row", "column"].map(|name| body.function.add_variable(name, length.ty));
    let [row, column] = counters.map(|counter| body.function.read(counter));
    rewrite_exprs(&mut body.function.body, &mut |expr| {
        if let Some(rows) = divisor(expr, whole.counter).and_then(|own| quotient(own, length, &steps)) {
            *expr = match expr.kind {
                ExprKind::Binary(BinaryOp::Divide, ..) => row.clone() / rows,
                _ => row.clone() % rows * counts[1].clone() + column.clone(),
            };
        }
    });
    body.function.body.insert(0, Statement::Assign(whole.counter, row * counts[1].clone() + column));
    let parts = counters.into_iter().zip(counts).map(|(counter, count)| Axis { counter, count });
    body.axes.splice(axis..=axis, parts);
    simplify(&mut body.function);
    Some(())
}
