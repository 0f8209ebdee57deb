//! Finds the variables into which a sequential loop only folds values, so that its steps may come in any order.

use super::jumps::jumps_to;
use super::simplify_loops_kept;
use super::variables::{assigned, find_carried, read};
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Function, MathFn, ReduceOp, Statement, VariableId};
use crate::ir::{any_statement, for_each_statement, rewrite_exprs};
use rustc_hash::{FxHashMap, FxHashSet};

/// The operator with which each step of a flat `body` folds something into `total`, if that is all that it does with it and
/// the order does not matter. A variable `is_local` if it carries nothing to the next step or out of the loop.
pub(crate) fn fold_operator(
    function: &Function,
    body: &[Statement],
    total: VariableId,
    is_local: impl Fn(VariableId) -> bool,
) -> Option<ReduceOp> {
    let mut statements = Vec::new();
    for_each_statement(body, &mut |statement| statements.push(statement));
    // Another copy of a step may be all that reads some of its variables.
    let reads = read(body);
    statements.retain(
        |statement| !matches!(statement, Statement::Assign(own, _) if is_local(*own) && !reads.contains(own)),
    );
    // The variables that hold the total so far.
    let mut holders = FxHashSet::from_iter([total]);
    let holds = |holders: &FxHashSet<_>, value: &Expr| {
        value.any(|part| part.as_variable().is_some_and(|variable| holders.contains(&variable)))
    };
    while let Some(next) = statements.iter().find_map(|statement| match statement {
        Statement::Assign(variable, value) if !holders.contains(variable) && holds(&holders, value) => {
            Some(*variable)
        }
        _ => None,
    }) {
        is_local(next).then(|| holders.insert(next))?;
    }
    let mut operators = Vec::new();
    for statement in statements {
        match statement {
            Statement::Assign(variable, value) if holders.contains(variable) => {
                operators.extend(step_operator(value, |operand| holds(&holders, operand))?)
            }
            _ => {
                let mut is_seen = false;
                statement.for_each_own_expr(|expr| is_seen |= holds(&holders, expr));
                (!is_seen).then_some(())?;
            }
        }
    }
    operators.dedup();
    let ([op], variable) = (&operators[..], &function[total]) else { return None };
    let rounds = variable.ty.is_float() && matches!(op, ReduceOp::Add | ReduceOp::Mul);
    (!rounds || variable.is_unordered).then_some(*op)
}

/// `None` unless an operation passes the total on. It then gives the operator, unless the total stays as it is.
fn step_operator(value: &Expr, holds: impl Fn(&Expr) -> bool) -> Option<Option<ReduceOp>> {
    let mut held = Vec::new();
    value.for_each_operand(|operand| held.push(holds(operand)));
    Some(match (&value.kind, &held[..]) {
        (ExprKind::Variable(_), _) if holds(value) => None,
        (ExprKind::Select(_), [false, true, true]) => None,
        (ExprKind::Math(MathFn::MulAdd, _), [false, false, true]) => Some(ReduceOp::Add),
        (ExprKind::Binary(BinaryOp::Subtract, ..), [true, false]) => Some(ReduceOp::Add),
        (ExprKind::Binary(op, ..), [true, false] | [false, true]) => {
            use ReduceOp::{Add, And, Max, Min, Mul, Or, Xor};
            Some([Add, Mul, Min, Max, And, Or, Xor].into_iter().find(|&own| BinaryOp::from(own) == *op)?)
        }
        _ => return None,
    })
}

/// Takes the first step out of an innermost loop whose steps ask whether they are the first, as those of `reduce`, `min` and
/// `max` do. Gives the code for a loop that has a step, which is not flat.
pub(crate) fn without_first_step(statement: &Statement) -> Option<Block> {
    let Statement::For { label, counter, start, end, body } = statement else { return None };
    let is_odd = |statement: &Statement| {
        matches!(statement, Statement::For { .. } | Statement::Loop { .. } | Statement::Parallel(_))
    };
    (!any_statement(body, is_odd) && !jumps_to(body, *label)).then_some(())?;
    let (at, flag) = first_step_flag(body)?;
    let mut later = body.clone();
    later.remove(at);
    (!any_statement(&later, |statement| matches!(statement, Statement::Assign(other, _) if *other == flag)))
        .then_some(())?;
    rewrite_exprs(&mut later, &mut |expr| {
        if expr.as_variable() == Some(flag) {
            *expr = Expr::boolean(true);
        }
    });
    let mut block = vec![Statement::Assign(*counter, start.clone())];
    block.extend_from_slice(body);
    let start = start.clone() + Expr::constant(start.ty, 1);
    block.push(Statement::For { label: *label, counter: *counter, start, end: end.clone(), body: later });
    Some(block)
}

/// Where a body sets the variable that says that a step has been taken, and that variable.
fn first_step_flag(body: &[Statement]) -> Option<(usize, VariableId)> {
    let reads = read(body);
    body.iter().enumerate().find_map(|(at, statement)| match statement {
        Statement::Assign(flag, value) if *value == Expr::boolean(true) && reads.contains(flag) => {
            Some((at, *flag))
        }
        _ => None,
    })
}

/// As [`without_first_step`], for a loop whose first step only gives integer totals what a later one would fold into them. They
/// then start as identities, and no step stands apart. The function's results are what is read after the loop.
pub(crate) fn from_identities(function: &Function, statement: &Statement) -> Option<Block> {
    let (Statement::For { start, body, .. }, Some(mut later)) =
        (statement, without_first_step(statement)?.pop())
    else {
        return None;
    };
    let ((_, flag), mut lasting) =
        (first_step_flag(body)?, FxHashSet::from_iter(function.results.iter().copied()));
    find_carried(body, &mut FxHashSet::default(), &mut lasting);
    let mut totals = Vec::from_iter(&assigned(body) & &lasting);
    totals.retain(|&own| own != flag);
    totals.sort_unstable();
    let [first, next] = [false, true].map(|has_begun| {
        let body = [&[Statement::Assign(flag, Expr::boolean(has_begun))], &body[..]].concat();
        let mut step = Function { body, results: totals.clone(), ..function.clone() };
        simplify_loops_kept(&mut step);
        final_values(&step.body)
    });
    let (first, next, mut block) = (first?, next?, Block::new());
    for total in totals {
        use ReduceOp::{Add, And, Max, Min, Mul, Or, Xor};
        let (earlier, operand, folded) = (function.read(total), first.get(&total)?, next.get(&total)?);
        let folds = |&op: &ReduceOp| {
            [[&earlier, operand], [operand, &earlier]]
                .iter()
                .any(|[a, b]| (*a).clone().binary(op.into(), (*b).clone()) == *folded)
        };
        let is_own = !operand.any(|part| part.as_variable().is_some_and(|own| first.contains_key(&own)));
        let op = [Add, Mul, Min, Max, And, Or, Xor]
            .into_iter()
            .find(folds)
            .filter(|_| is_own && earlier.ty.is_integer())?;
        let identity = Expr::constant(earlier.ty, op.identity(earlier.ty));
        block.push(Statement::Assign(total, function.read(flag).select(earlier, identity)));
    }
    if let Statement::For { start: own, .. } = &mut later {
        own.clone_from(start);
    }
    block.extend([Statement::Assign(flag, Expr::boolean(true)), later]);
    Some(block)
}

/// What a few assignments leave in each variable, in terms of the values before them.
fn final_values(block: &[Statement]) -> Option<FxHashMap<VariableId, Expr>> {
    /// Each may double the size of a value.
    const MOST_STATEMENTS: usize = 16;
    let mut values = FxHashMap::<_, Expr>::default();
    (block.len() <= MOST_STATEMENTS).then_some(())?;
    for statement in block {
        let Statement::Assign(variable, value) = statement else { return None };
        let mut value = value.clone();
        value.rewrite(&mut |part| {
            if let Some(known) = part.as_variable().and_then(|own| values.get(&own)) {
                *part = known.clone();
            }
        });
        values.insert(*variable, value);
    }
    Some(values)
}
