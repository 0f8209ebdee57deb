//! What statements read and write.

use crate::ir::{AtomicOp, ExprKind, Memory, Statement, VariableId, for_each_statement};
use std::collections::BTreeSet;

/// Calls `visit` on each variable that this statement itself reads.
pub(crate) fn for_each_read(statement: &Statement, mut visit: impl FnMut(VariableId)) {
    if let Statement::Reduce(variable, ..) = statement {
        visit(*variable);
    }
    if let Statement::Tensor(_) = statement {
        statement.for_each_assigned(&mut visit);
    }
    statement
        .for_each_own_expr(|expr| expr.walk(&mut |expr| expr.as_variable().into_iter().for_each(&mut visit)));
}

/// Calls `visit` on each memory that this statement itself reads.
pub(crate) fn for_each_loaded(statement: &Statement, mut visit: impl FnMut(Memory)) {
    match statement {
        Statement::Atomic { op: AtomicOp::Store(_), .. } => {}
        Statement::Update(place, ..) | Statement::Atomic { place, .. } => visit(place.memory),
        _ => {}
    }
    statement.for_each_own_expr(|expr| {
        expr.walk(&mut |expr| {
            if let ExprKind::Load(place) = &expr.kind {
                visit(place.memory);
            }
        })
    });
}

/// Calls `visit` on each memory that this statement itself reads or writes.
pub(crate) fn for_each_accessed(statement: &Statement, mut visit: impl FnMut(Memory)) {
    for_each_loaded(statement, &mut visit);
    statement.written_memory().into_iter().for_each(visit);
}

/// All that a block and the blocks below it touch.
#[derive(Default)]
pub(crate) struct Effects {
    pub read: BTreeSet<VariableId>,
    pub assigned: BTreeSet<VariableId>,
    pub loaded: BTreeSet<Memory>,
    pub written: BTreeSet<Memory>,
    pub may_fault: bool,
}

impl Effects {
    pub fn of(block: &[Statement]) -> Self {
        let mut effects = Self::default();
        for_each_statement(block, &mut |statement| {
            for_each_read(statement, |variable| _ = effects.read.insert(variable));
            statement.for_each_assigned(|variable| _ = effects.assigned.insert(variable));
            for_each_loaded(statement, |memory| _ = effects.loaded.insert(memory));
            effects.written.extend(statement.written_memory());
            effects.may_fault |= matches!(statement, Statement::Check { .. });
        });
        effects
    }
}
