//! Keeps an element with the place that a loop has chosen, as in `if x[j] > x[best] { best = j }`, so that no step loads
//! from a place that an earlier one decided.

use crate::ir::{
    Builder, Expr, ExprKind, Function, Memory, Statement, VariableId, any_statement, for_each_statement,
    replace_statements, written_memories,
};
use crate::optimize::steps::Steps;
use crate::optimize::{Scoping, may_leave, simplify};
use rustc_hash::{FxHashMap, FxHashSet};

/// Takes and leaves a flat body, and returns whether it changed. It then loads and checks every candidate, chosen or not, so
/// those must all be shown to be in bounds.
pub(super) fn carry_chosen_loads(function: &mut Function) -> bool {
    let (scoping, written, mut has_changed) =
        (Scoping::of(function), written_memories(&function.body), false);
    replace_statements(function, |code, mut statement| {
        if let Statement::For { counter, body, .. } = &mut statement
            && !may_leave(body)
            && !any_statement(body, super::settle::is_loop)
        {
            let steps = Steps::of(Some(*counter), body, &scoping);
            has_changed |= (0..body.len()).any(|at| carry(code, (&steps, &written), body, at).is_some());
        }
        code.push(statement);
    });
    if has_changed {
        simplify(function);
    }
    has_changed
}

/// Does it for the variable that the statement `at` sets, if that either keeps its value or takes a candidate.
fn carry(
    code: &mut Builder<'_>,
    (steps, written): (&Steps, &FxHashSet<Memory>),
    body: &mut Vec<Statement>,
    at: usize,
) -> Option<()> {
    let Statement::Assign(chosen, new) = &body[at] else { return None };
    let ExprKind::Select(operands) = &steps.definition(new)?.kind else { return None };
    let ([condition, sides @ ..], chosen) = (&**operands, *chosen);
    let kept =
        sides.iter().position(|own| steps.definition(own).and_then(Expr::as_variable) == Some(chosen))?;
    let (old, mut assignments) = (sides[kept].as_variable()?, 0);
    for_each_statement(body, &mut |own| own.for_each_assigned(|own| assignments += u32::from(own == chosen)));
    (assignments == 1).then_some(())?;

    // The statements that need the old place, and nothing else that changes.
    let (mut following, mut slice) = (FxHashSet::from_iter([old]), Vec::new());
    for (number, statement) in body[..at].iter().enumerate() {
        let follows = |atom: &Expr| atom.as_variable().is_some_and(|own| following.contains(&own));
        match statement {
            Statement::Check { condition, .. } if follows(condition) => slice.push(number),
            Statement::Assign(variable, value)
                if steps.definition(&code.function.read(*variable)).is_some() =>
            {
                let (mut any, mut all) = (false, !value.may_divide_by_zero());
                value.for_each_operand(|own| {
                    (any, all) = (any || follows(own), all && (follows(own) || steps.fixed(own).is_some()))
                });
                if any && all && statement.access().is_none_or(|(place, _)| !written.contains(&place.memory))
                {
                    following.insert(*variable);
                    slice.push(number);
                }
            }
            _ => {}
        }
    }
    slice.iter().any(|&number| body[number].access().is_some()).then_some(())?;

    let loads = |code: &mut Builder<'_>, place: Expr| {
        let (mut values, mut loads) = (FxHashMap::<VariableId, _>::from_iter([(old, place)]), Vec::new());
        for statement in slice.iter().map(|&number| &body[number]) {
            let known = |atom: &Expr| match atom.as_variable().and_then(|own| values.get(&own)) {
                Some(value) => value.clone(),
                None => steps.fixed(atom).expect("the slice reads nothing else"),
            };
            match statement {
                Statement::Assign(variable, value) => {
                    let value = code.value("", value.map_operands(known));
                    loads.extend(statement.access().map(|_| value.clone()));
                    values.insert(*variable, value);
                }
                Statement::Check { condition, site, .. } => code.push(Statement::Check {
                    condition: known(condition),
                    site: *site,
                    operands: Vec::new(),
                }),
                _ => unreachable!("the slice has only those"),
            }
        }
        loads
    };
    let first = loads(code, code.function.read(chosen));
    let carried: Vec<_> = first.into_iter().map(|value| code.variable("chosen", value)).collect();
    let updates = Builder::block(code.function, |code| {
        for (&variable, candidate) in carried.iter().zip(loads(code, sides[1 - kept].clone())) {
            let mut values = [code.function.read(variable), candidate];
            values.rotate_left(kept);
            let [then, otherwise] = values;
            code.assign(variable, condition.clone().select(then, otherwise));
        }
    });
    body.splice(at + 1..at + 1, updates);
    let mut carried = carried.into_iter();
    for number in slice {
        match &mut body[number] {
            Statement::Check { condition, .. } => *condition = Expr::boolean(true),
            Statement::Assign(_, value @ Expr { kind: ExprKind::Load(_), .. }) => {
                *value = code.function.read(carried.next().expect("each load has a variable"))
            }
            _ => {}
        }
    }
    Some(())
}
