//! The sequential meaning of the parallel statements.

use crate::ir::{Block, Label, Statement};

/// Removes every `Parallel`, `Reduce` and `Update`. A loop to which `head` gives a position gets its mark at the
/// start of each iteration.
pub(super) fn flatten(block: &mut Block, head: &impl Fn(Label) -> Option<u32>) {
    for statement in std::mem::take(block) {
        let mut statement = match statement {
            Statement::Parallel(mut parallel) => {
                parallel.body.splice(..0, head(parallel.label).map(Statement::Commit));
                parallel.into_nest(|| UNNAMED)
            }
            other => other.into_plain(),
        };
        statement.blocks_mut().for_each(|inner| flatten(inner, head));
        block.push(statement);
    }
}

/// Stands for the label of a loop that no jump names, until `renumber` gives it one of its own.
pub(super) const UNNAMED: Label = Label(u32::MAX);
