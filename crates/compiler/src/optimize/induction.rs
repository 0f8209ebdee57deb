//! Makes a counted loop of a `while` that counts, and gives a variable that rises evenly its value from the counter.
//!
//! So `while k < n { ..; at += w; k += 1 }` has the indices of `for k in 0..n`, and whatever those allow.

use super::steps::Steps;
use super::{Scoping, may_leave, simplify_loops_kept};
use crate::ir::{
    BinaryOp, Builder, Expr, ExprKind, Function, Label, Name, Statement, VariableId, any_statement,
    for_each_statement, for_each_statement_mut,
};

/// So many loops may lie inside each other, and pass a variable on.
const MOST_ROUNDS: usize = 3;

/// Takes and leaves a flat body.
pub(crate) fn count_loops(function: &mut Function) {
    for _ in 0..MOST_ROUNDS {
        let (scoping, mut body) = (Scoping::of(function), std::mem::take(&mut function.body));
        let has_changed = visit(function, &mut body, &scoping);
        function.body = body;
        if !has_changed {
            return;
        }
        // The first leaves the assignments that nothing reads any more.
        (0..2).for_each(|_| simplify_loops_kept(function));
    }
}

/// A loop that holds one which changes waits for the next round.
fn visit(function: &mut Function, block: &mut Vec<Statement>, scoping: &Scoping) -> bool {
    let mut has_changed = false;
    for mut statement in std::mem::take(block) {
        let mut is_new = false;
        statement.blocks_mut().for_each(|inner| is_new |= visit(function, inner, scoping));
        let mut code = Builder { function, block: Vec::new() };
        let is_replaced = !is_new
            && match &statement {
                Statement::Loop { label, body } => counted(&mut code, *label, body, scoping).is_some(),
                Statement::For { .. } => with_closed_forms(&mut code, &statement, scoping).is_some(),
                _ => false,
            };
        block.extend(if is_replaced { code.block } else { vec![statement] });
        has_changed |= is_new || is_replaced;
    }
    has_changed
}

/// The integers to which each step adds the same amount, with that.
fn rising(label: Label, body: &[Statement], steps: &Steps, scoping: &Scoping) -> Vec<(VariableId, Expr)> {
    if any_statement(body, |statement| *statement == Statement::Continue(label)) {
        return Vec::new();
    }
    let amount = |statement: &Statement| {
        let Statement::Assign(variable, value) = statement else { return None };
        (scoping.is_carried(*variable) && value.ty.is_integer()).then_some(())?;
        let mut assignments = 0;
        for_each_statement(body, &mut |own| {
            own.for_each_assigned(|own| assignments += u32::from(own == *variable))
        });
        // A flat body reads a variable that it sets once only before that.
        let is_old = |atom: &Expr| steps.definition(atom).and_then(Expr::as_variable) == Some(*variable);
        let amount = match &steps.definition(value).filter(|_| assignments == 1)?.kind {
            ExprKind::Binary(BinaryOp::Add, old, amount) | ExprKind::Binary(BinaryOp::Add, amount, old)
                if is_old(old) =>
            {
                steps.fixed(amount)?
            }
            ExprKind::Binary(BinaryOp::Subtract, old, amount) if is_old(old) => {
                Expr::constant(value.ty, 0) - steps.fixed(amount)?
            }
            _ => return None,
        };
        Some((*variable, amount))
    };
    body.iter().filter_map(amount).collect()
}

/// Writes a `Loop` as a `For`, if it first tests whether a variable that rises by one has reached a fixed end.
fn counted(code: &mut Builder<'_>, label: Label, body: &[Statement], scoping: &Scoping) -> Option<()> {
    let is_value =
        |own: &Statement| matches!(own, Statement::Assign(variable, _) if scoping.is_temporary(*variable));
    let test = body.iter().position(|statement| !is_value(statement))?;
    let Statement::If { condition, then, otherwise } = &body[test] else { return None };
    (then[..] == [Statement::Break(label)] && otherwise.is_empty()).then_some(())?;
    let steps = Steps::of(None, body, scoping);
    let ExprKind::Binary(BinaryOp::LessEqual, end, old) = &steps.definition(condition)?.kind else {
        return None;
    };
    let (variable, end) = (steps.definition(old)?.as_variable()?, steps.fixed(end)?);
    rising(label, body, &steps, scoping).contains(&(variable, Expr::constant(end.ty, 1))).then_some(())?;

    let (start, end) = (code.value("", code.function.read(variable)), code.value("", end));
    let counter = code.function.add_variable(code.function[variable].name.clone(), end.ty);
    let first = Statement::Assign(variable, code.function.read(counter));
    let body = [&[first], &body[..test], &body[test + 1..]].concat();
    code.push(Statement::For { label, counter, start, end, body });
    Some(())
}

/// Writes a `For` whose rising variables take nothing from the step before, if it has any.
fn with_closed_forms(code: &mut Builder<'_>, statement: &Statement, scoping: &Scoping) -> Option<()> {
    let Statement::For { label, counter, start, end, body } = statement else { return None };
    let mut rising = rising(*label, body, &Steps::of(Some(*counter), body, scoping), scoping);
    // The distance from the start must not wrap in a type that is narrower than the variable's.
    rising.retain(|(_, amount)| !start.ty.is_signed() || amount.ty.bits() <= start.ty.bits());
    (!rising.is_empty()).then_some(())?;
    let (mut body, mut after, is_left_early) = (body.clone(), Vec::new(), may_leave(body));
    for (variable, amount) in rising {
        let (origin, amount) = (code.value("", code.function.read(variable)), code.value("", amount));
        let at = |counter: Expr| origin.clone() + (counter - start.clone()).cast(amount.ty) * amount.clone();
        body.insert(0, Statement::Assign(variable, at(code.function.read(*counter))));
        if !is_left_early {
            let inside = code.function.add_variable("", amount.ty);
            for_each_statement_mut(&mut body, &mut |statement| {
                statement.rename(|name| match name {
                    Name::Variable(own) if *own == variable => *own = inside,
                    _ => {}
                })
            });
            after.push(Statement::Assign(variable, at(end.clone().binary(BinaryOp::Max, start.clone()))));
        }
    }
    code.push(Statement::For {
        label: *label,
        counter: *counter,
        start: start.clone(),
        end: end.clone(),
        body,
    });
    code.block.extend(after);
    Some(())
}
