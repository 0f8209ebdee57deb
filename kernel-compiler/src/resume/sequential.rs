//! The sequential meaning of the parallel statements.

use crate::ir::{Block, Expr, Label, Parallel, Statement};

/// Removes every `Parallel`, `Reduce` and `Update`. A loop to which `head` gives a position gets its mark at the
/// start of each iteration.
pub(super) fn flatten(block: &mut Block, head: &impl Fn(Label) -> Option<u32>) {
    for statement in std::mem::take(block) {
        let mut statement = match statement {
            Statement::Parallel(mut parallel) => {
                parallel.body.splice(..0, head(parallel.label).map(Statement::Commit));
                for_nest(parallel)
            }
            other => other.into_plain(),
        };
        statement.blocks_mut().for_each(|inner| flatten(inner, head));
        block.push(statement);
    }
}

/// Stands for the label of a loop that no jump names, until `renumber` gives it one of its own.
pub(super) const UNNAMED: Label = Label(u32::MAX);

/// One `For` for each axis.
pub(super) fn for_nest(parallel: Parallel) -> Statement {
    let (mut label, mut body) = (parallel.label, parallel.body);
    for axis in parallel.axes.into_iter().rev() {
        let start = Expr::constant(axis.count.ty, 0);
        body = vec![Statement::For { label, counter: axis.counter, start, end: axis.count, body }];
        label = UNNAMED;
    }
    body.remove(0)
}
