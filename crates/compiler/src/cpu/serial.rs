//! Turns what one thread does alone into plain statements: lanes, reductions and updates.

use crate::ir::{Function, Statement, for_each_statement_mut};
use std::mem::{replace, take};

/// Removes every `Parallel`, `Reduce` and `Update`.
pub(super) fn lower(function: &mut Function) {
    let mut body = take(&mut function.body);
    for_each_statement_mut(&mut body, &mut |statement| {
        *statement = match replace(statement, Statement::Return) {
            Statement::Parallel(lanes) => lanes.into_nest(|| function.add_label()),
            other => other.into_plain(),
        }
    });
    function.body = body;
}
