//! Writes short routines out where they are called, for a driver that would not. Calls overlap no work, and share none.

use crate::ir::{
    ArrayId, Builder, Expr, ExprKind, Function, GpuModule, MachineOp, Name, Routine, Statement, VariableId,
};
use crate::ir::{for_each_statement, for_each_statement_mut, replace_statements, rewrite_exprs};

pub(super) fn run(module: &mut GpuModule, most_statements: u32) {
    let routines = std::mem::take(&mut module.routines);
    let mut fates = Vec::new();
    for mut routine in routines {
        replace_calls(&mut routine.function, &fates);
        let mut statements = 0;
        for_each_statement(&routine.function.body, &mut |_| statements += 1);
        if statements <= most_statements {
            fates.push(Fate::Inlined(routine));
        } else {
            fates.push(Fate::Kept(module.routines.len() as u32));
            module.routines.push(routine);
        }
    }
    module.functions.iter_mut().for_each(|function| replace_calls(function, &fates));
}

/// Writes out every call of one function, however long.
pub(super) fn all(routines: Vec<Routine>, function: &mut Function) {
    let mut fates = Vec::new();
    for mut routine in routines {
        replace_calls(&mut routine.function, &fates);
        fates.push(Fate::Inlined(routine));
    }
    replace_calls(function, &fates);
}

enum Fate {
    Inlined(Routine),
    /// With its new index.
    Kept(u32),
}

fn replace_calls(function: &mut Function, fates: &[Fate]) {
    if fates.is_empty() {
        return;
    }
    replace_statements(function, |code, mut statement| {
        code.rewrite(&mut statement, |code, expr| {
            if let ExprKind::Machine(MachineOp::Call(index), arguments) = &mut expr.kind {
                match &fates[*index as usize] {
                    Fate::Kept(moved) => *index = *moved,
                    Fate::Inlined(routine) => {
                        *expr = inline(code, &routine.function, std::mem::take(arguments))
                    }
                }
            }
        });
        code.push(statement);
    });
}

pub(super) fn inline(code: &mut Builder<'_>, callee: &Function, arguments: Vec<Expr>) -> Expr {
    let arguments: Vec<_> = arguments.into_iter().map(|argument| code.atom(argument)).collect();
    let (end, function) = (code.function.add_label(), &mut *code.function);
    let (variables, arrays, labels) =
        (function.variables.len() as u32, function.arrays.len() as u32, function.labels);
    callee.variables.iter().for_each(|variable| _ = function.add_variable(&variable.name, variable.ty));
    function.arrays.extend_from_slice(&callee.arrays);
    function.labels += callee.labels;
    let mut body = callee.body.clone();
    for_each_statement_mut(&mut body, &mut |statement| {
        statement.rename(|name| match name {
            Name::Variable(VariableId(id)) => *id += variables,
            Name::Array(ArrayId(id)) => *id += arrays,
        });
        match statement {
            Statement::Scope { label, .. }
            | Statement::Loop { label, .. }
            | Statement::For { label, .. }
            | Statement::Break(label)
            | Statement::Continue(label) => label.0 += labels,
            Statement::Return => *statement = Statement::Break(end),
            _ => {}
        }
    });
    rewrite_exprs(&mut body, &mut |expr| {
        if let ExprKind::Argument(index) = expr.kind {
            *expr = arguments[index as usize].clone();
        }
    });
    code.push(Statement::Scope { label: end, body });
    code.function.read(VariableId(callee.results[0].0 + variables))
}
