//! The invariants of source IR about where variables are set.

use super::require;
use crate::ir::{Function, Statement, VariableId, for_each_statement};
use crate::resume::{Effects, live_at_start};
use std::slice::from_ref;

pub(super) fn check(function: &Function) -> Result<(), String> {
    let name = |id: VariableId| format!("variable {} (`{}`)", id.0, function[id].name);
    let unset = live_at_start(function);
    if let Some(&variable) = unset.variables.first() {
        return Err(format!("{} may be read before it is set", name(variable)));
    }
    if let Some(&array) = unset.arrays.first() {
        return Err(format!(
            "array {} (`{}`) may be used before it is filled",
            array.0, function[array].name
        ));
    }

    let everywhere = mentions(function, &function.body);
    let mut statements = Vec::new();
    for_each_statement(&function.body, &mut |statement| statements.push(statement));
    statements.into_iter().try_for_each(|statement| {
        let (mut counters, mut private) = (Vec::new(), Vec::new());
        match statement {
            Statement::For { counter, .. } => counters.push(*counter),
            Statement::Parallel(parallel) => {
                counters.extend(parallel.axes.iter().map(|axis| axis.counter));
                private.extend(Effects::of(&parallel.body).assigned);
                private
                    .retain(|variable| parallel.reductions.iter().all(|reduction| reduction.0 != *variable));
            }
            _ => return Ok(()),
        }
        let inside = mentions(function, from_ref(statement));
        counters.into_iter().chain(private).try_for_each(|variable| {
            let index = variable.0 as usize;
            let escapes = inside[index] != everywhere[index] || function.results.contains(&variable);
            require(!escapes, || format!("{} belongs to a loop, but is used outside it", name(variable)))
        })
    })
}

/// How often each variable is read or set.
fn mentions(function: &Function, block: &[Statement]) -> Vec<u32> {
    let mut counts = vec![0; function.variables.len()];
    for_each_statement(block, &mut |statement| {
        crate::resume::for_each_read(statement, |variable| counts[variable.0 as usize] += 1);
        statement.for_each_assigned(|variable| counts[variable.0 as usize] += 1);
    });
    counts
}
