//! What a block reads and sets.

use crate::ir::{Memory, Place, ScalarType, Statement, VariableId, for_each_expr, for_each_statement};
use rustc_hash::FxHashSet;

/// The variables that a block reads, in order and with repeats.
pub(crate) fn read(block: &[Statement]) -> Vec<VariableId> {
    let mut variables = Vec::new();
    for_each_expr(block, &mut |expr| variables.extend(expr.as_variable()));
    variables
}

/// The variables that a block sets, apart from reductions.
pub(crate) fn assigned(block: &[Statement]) -> FxHashSet<VariableId> {
    let mut variables = FxHashSet::default();
    for_each_statement(block, &mut |statement| {
        if let Statement::Assign(variable, _) = statement {
            variables.insert(*variable);
        }
    });
    variables
}

/// The place of all of a flat block's accesses to a memory, if they have one.
pub(crate) fn only_place(block: &[Statement], memory: Memory) -> Option<(&Place, ScalarType)> {
    let mut accesses = Vec::new();
    for_each_statement(block, &mut |statement| {
        accesses.extend(statement.access().filter(|(place, _)| place.memory == memory))
    });
    accesses.dedup();
    (accesses.len() == 1).then(|| accesses[0])
}

/// Adds to `carried` the variables that a block may read before it sets them.
pub(crate) fn find_carried(
    block: &[Statement],
    set: &mut FxHashSet<VariableId>,
    carried: &mut FxHashSet<VariableId>,
) {
    for statement in block {
        statement.for_each_own_expr(|expr| {
            expr.walk(&mut |part| {
                carried.extend(part.as_variable().filter(|variable| !set.contains(variable)))
            })
        });
        let mut sides = statement.blocks().map(|inner| {
            let mut set = set.clone();
            find_carried(inner, &mut set, carried);
            set
        });
        match (statement, sides.next(), sides.next()) {
            (Statement::Assign(variable, _), ..) => _ = set.insert(*variable),
            (_, Some(then), Some(otherwise)) => *set = &then & &otherwise,
            _ => {}
        }
    }
}

/// The memories that a flat block loads from or stores to.
pub(crate) fn accessed(block: &[Statement]) -> FxHashSet<Memory> {
    let mut memories = FxHashSet::default();
    for_each_statement(block, &mut |statement| {
        memories.extend(statement.access().map(|(place, _)| place.memory))
    });
    memories
}
