//! Keeps in a variable what one step stores and the next loads, as in `sums[j] = sums[j - 1] + x[j]`.

use crate::ir::{
    Builder, Expr, ExprKind, Function, Place, Statement, for_each_statement, replace_statements,
};
use crate::optimize::steps::Steps;
use crate::optimize::{Scoping, may_leave, simplify};

/// Takes and leaves a flat body without checks, whose indices have 32 bits.
pub(super) fn carry_stores(function: &mut Function) {
    let (scoping, mut has_changed) = (Scoping::of(function), false);
    replace_statements(function, |code, mut statement| {
        if let Statement::For { counter, start, end, body, .. } = &mut statement
            && !has_changed_inside(body, has_changed)
            && !may_leave(body)
        {
            let mut steps = Steps::of(Some(*counter), body, &scoping);
            for at in (0..body.len()).rev() {
                has_changed |= carry(code, &mut steps, [start, end], body, at).is_some();
            }
        }
        code.push(statement);
    });
    if has_changed {
        simplify(function);
    }
}

/// Whether a loop's body may no longer be flat.
fn has_changed_inside(body: &[Statement], has_any_changed: bool) -> bool {
    has_any_changed && crate::ir::any_statement(body, super::settle::is_loop)
}

/// Does it for the statement `at`, if that is the body's only store to its memory, and its place moves.
fn carry(
    code: &mut Builder<'_>,
    steps: &mut Steps,
    [start, end]: [&Expr; 2],
    body: &mut Vec<Statement>,
    at: usize,
) -> Option<()> {
    let Statement::Store(Place { memory, indices }, value) = body[at].clone() else { return None };
    let ([index], mut stores) = (&indices[..], 0) else { return None };
    for_each_statement(body, &mut |own| stores += u32::from(own.written_memory() == Some(memory)));
    (stores == 1 && !steps.stride(index)?.is_empty()).then_some(())?;
    let (load, first) = body[..at].iter_mut().find_map(|statement| {
        let Statement::Assign(_, load) = statement else { return None };
        let ExprKind::Load(place) = &load.kind else { return None };
        (place.memory == memory && load.ty == value.ty && steps.follows(&place.indices[0], index))
            .then_some(())?;
        let first = Expr::load(load.ty, Place { memory, indices: vec![steps.at(&place.indices[0], start)?] });
        Some((load, first))
    })?;
    let first = code.choose(start.clone().less(end.clone()), |_| first, Expr::constant(value.ty, 0));
    let carried = code.variable("carried", first);
    *load = code.function.read(carried);
    body.insert(at + 1, Statement::Assign(carried, value));
    Some(())
}
