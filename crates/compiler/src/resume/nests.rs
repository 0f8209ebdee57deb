//! Merging nested parallel loops into one loop with several axes, and making the other inner ones sequential.

use super::effects::Effects;
use super::sequential;
use crate::ir::{
    Axis, BinaryOp, Block, Expr, ExprKind, Function, Label, Level, Parallel, ReduceOp, Statement, Variable,
    VariableId, any_statement, for_each_expr, for_each_statement,
};
use std::collections::BTreeSet;
use std::mem::take;

/// Afterwards a `Device` loop is never inside a parallel loop, and a `Lanes` loop is inside just one, of `Device`.
pub(super) fn normalise(function: &mut Function) {
    let mut targets = BTreeSet::new();
    for_each_statement(&function.body, &mut |statement| {
        if let Statement::Break(label) = statement {
            targets.insert(*label);
        }
    });
    merge_below(&mut function.body, &function.variables, &targets);
    settle_levels(&mut function.body, Some(Level::Device), &[]);
}

/// The parallel loops that are not inside another, in source order.
pub(super) fn outermost_parallel_loops(block: &[Statement]) -> Vec<&Parallel> {
    let loops = block.iter().flat_map(|statement| match statement {
        Statement::Parallel(parallel) => vec![parallel],
        _ => statement.blocks().flat_map(|inner| outermost_parallel_loops(inner)).collect(),
    });
    loops.collect()
}

/// Also dissolves the scopes that are not among `targets`, as a helper's scope may stand between two levels.
fn merge_below(block: &mut Block, variables: &[Variable], targets: &BTreeSet<Label>) {
    for mut statement in take(block) {
        statement.blocks_mut().for_each(|inner| merge_below(inner, variables, targets));
        match statement {
            Statement::Scope { label, body } if !targets.contains(&label) => block.extend(body),
            Statement::Parallel(mut outer) => {
                block.extend(merge(&mut outer, variables).unwrap_or_default());
                block.push(Statement::Parallel(outer));
            }
            other => block.push(other),
        }
    }
}

/// Merges the loop that ends `outer`'s body into it, if that keeps the meaning. Gives what must now run before it.
fn merge(outer: &mut Parallel, variables: &[Variable]) -> Option<Block> {
    let at = outer.body.iter().rposition(|statement| *statement != Statement::Checkpoint)?;
    let Statement::Parallel(inner) = &outer.body[at] else { return None };
    let same_reductions = inner.reductions.iter().all(|reduction| outer.reductions.contains(reduction));
    let is_scanned =
        |axis: &Axis| outer.reductions.iter().any(|(total, _)| axis.count.as_variable() == Some(*total));
    if inner.level != outer.level || !same_reductions || inner.axes.iter().any(is_scanned) {
        return None;
    }
    let hoisted = choose_hoisted(outer, &outer.body[..at], inner)?;

    let had_checkpoint = outer.body.contains(&Statement::Checkpoint);
    let mut between = take(&mut outer.body);
    between.truncate(at + 1);
    let Some(Statement::Parallel(inner)) = between.pop() else { unreachable!("it was matched above") };
    let is_entered =
        outer.axes.iter().map(|axis| axis.count.clone().differs(Expr::constant(axis.count.ty, 0)));
    let is_entered = is_entered.reduce(|all, axis| all & axis).expect("a loop has an axis");
    let mut before = Block::new();
    outer.body.extend(had_checkpoint.then_some(Statement::Checkpoint));
    for (statement, is_hoisted) in between.into_iter().zip(hoisted) {
        match statement {
            Statement::Checkpoint => {}
            _ if is_hoisted => before.push(only_if_entered(statement, &is_entered, variables)),
            _ => outer.body.push(statement),
        }
    }
    outer.body.extend(inner.body);
    outer.axes.extend(inner.axes);
    outer.label = inner.label;
    Some(before)
}

/// For each statement between two levels, whether it runs once before the nest, or else in every inner iteration.
/// The inner counts must be hoisted, and so must checks, which an empty inner loop would skip.
fn choose_hoisted(outer: &Parallel, between: &[Statement], inner: &Parallel) -> Option<Vec<bool>> {
    if !between.iter().all(|statement| *statement == Statement::Checkpoint || only_computes(statement)) {
        return None;
    }
    let effects: Vec<_> =
        between.iter().map(|statement| Effects::of(std::slice::from_ref(statement))).collect();
    let written = Effects::of(&inner.body).written;
    let mut needed: BTreeSet<_> = inner.axes.iter().filter_map(|axis| axis.count.as_variable()).collect();
    let mut hoisted = vec![false; between.len()];
    let is_needed =
        |effects: &Effects, needed: &_| effects.may_fault || !effects.assigned.is_disjoint(needed);
    while let Some(next) = (0..between.len()).rfind(|&at| !hoisted[at] && is_needed(&effects[at], &needed)) {
        hoisted[next] = true;
        needed.extend(effects[next].read.iter().chain(&effects[next].assigned));
    }
    // A scan's value between the levels is not its value in each inner iteration.
    if effects.iter().any(|own| outer.reductions.iter().any(|(total, _)| own.read.contains(total))) {
        return None;
    }
    let mut read_by_sunk = BTreeSet::new();
    for (effects, &is_hoisted) in effects.iter().zip(&hoisted) {
        if !effects.loaded.is_disjoint(&written) || is_hoisted && !effects.assigned.is_disjoint(&read_by_sunk)
        {
            return None;
        }
        if !is_hoisted {
            read_by_sunk.extend(&effects.read);
        }
    }
    outer.axes.iter().all(|axis| !needed.contains(&axis.counter)).then_some(hoisted)
}

/// Whether a statement does nothing but set variables and check, and always reaches its end otherwise.
fn only_computes(statement: &Statement) -> bool {
    let mut scopes = Vec::new();
    !any_statement(std::slice::from_ref(statement), |statement| match statement {
        Statement::Assign(..) | Statement::Check { .. } | Statement::If { .. } => false,
        Statement::Scope { label, .. } => {
            scopes.push(*label);
            false
        }
        Statement::Break(label) => !scopes.contains(label),
        _ => true,
    })
}

/// Whether this operator can be evaluated without the checks that stand before it.
pub(super) fn needs_no_check(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Load(_) => false,
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) if expr.ty.is_integer() => {
            divisor.is_safe_divisor()
        }
        _ => true,
    }
}

/// Keeps a hoisted statement from faulting in a loop that has no iterations.
fn only_if_entered(statement: Statement, is_entered: &Expr, variables: &[Variable]) -> Statement {
    let mut then = vec![statement];
    let effects = Effects::of(&then);
    let mut harmless = !effects.may_fault;
    for_each_expr(&then, &mut |expr| harmless &= needs_no_check(expr));
    if harmless {
        return then.remove(0);
    }
    let zero = |variable: VariableId| {
        Statement::Assign(variable, Expr::constant(variables[variable.0 as usize].ty, 0))
    };
    Statement::If {
        condition: is_entered.clone(),
        then,
        otherwise: effects.assigned.into_iter().map(zero).collect(),
    }
}

/// Only a loop of the level `free` stays parallel. `reduced` holds the reductions of the nearest one around that did.
fn settle_levels(block: &mut Block, free: Option<Level>, reduced: &[(VariableId, ReduceOp)]) {
    for statement in take(block) {
        let mut statement = match statement {
            Statement::Parallel(parallel) if Some(parallel.level) != free => {
                parallel.into_nest(|| sequential::UNNAMED)
            }
            Statement::Reduce(variable, op, value) if !reduced.contains(&(variable, op)) => {
                Statement::Reduce(variable, op, value).into_plain()
            }
            other => other,
        };
        match &mut statement {
            Statement::Parallel(parallel) => {
                let below = (parallel.level == Level::Device).then_some(Level::Lanes);
                settle_levels(&mut parallel.body, below, &parallel.reductions)
            }
            other => other.blocks_mut().for_each(|inner| settle_levels(inner, free, reduced)),
        }
        block.push(statement);
    }
}
