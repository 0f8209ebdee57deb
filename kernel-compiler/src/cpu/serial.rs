//! Turns what one thread does alone into plain statements: lanes, reductions and updates.

use crate::ir::{Axis, Block, Expr, Function, Label, Statement, for_each_statement_mut};
use std::mem::take;

/// Removes every `Parallel`, `Reduce` and `Update`.
pub(super) fn lower(function: &mut Function) {
    let mut body = take(&mut function.body);
    for_each_statement_mut(&mut body, &mut |statement| {
        *statement = match statement {
            Statement::Reduce(..) | Statement::Update(..) => statement.clone().into_plain(),
            Statement::Parallel(lanes) => {
                let (last, outer) = lanes.axes.split_last().expect("a parallel loop has an axis");
                let innermost = vec![over_axis(lanes.label, last, take(&mut lanes.body))];
                nest(function, outer, innermost).remove(0)
            }
            _ => return,
        }
    });
    function.body = body;
}

/// `body` inside a sequential loop over each axis.
pub(super) fn nest(function: &mut Function, axes: &[Axis], body: Block) -> Block {
    axes.iter().rev().fold(body, |inner, axis| vec![over_axis(function.add_label(), axis, inner)])
}

fn over_axis(label: Label, axis: &Axis, body: Block) -> Statement {
    let start = Expr::constant(axis.count.ty, 0);
    Statement::For { label, counter: axis.counter, start, end: axis.count.clone(), body }
}
