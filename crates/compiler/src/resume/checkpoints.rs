//! Putting checkpoints in standard places, so that those which mark the same moment become one point.

use super::effects::for_each_loaded;
use crate::ir::{Block, Statement};

/// - Of checkpoints with only arithmetic between them, the first stays.
/// - A checkpoint at either end of a `For` loop's body moves to the very start. One from the end also appears
///   after the loop, where it stands for the last iteration's.
/// - A checkpoint at either end of a parallel loop's body goes, as the loop's head is a stop point.
pub(super) fn normalise(block: &mut Block) {
    let mut just_passed = false;
    for mut statement in std::mem::take(block) {
        statement.blocks_mut().for_each(normalise);
        let mut follows = false;
        match &mut statement {
            Statement::Checkpoint if just_passed => continue,
            Statement::For { body, .. } => {
                let leads = remove_leading(body);
                follows = remove_trailing(body);
                body.splice(..0, (leads || follows).then_some(Statement::Checkpoint));
            }
            Statement::Parallel(parallel) => {
                remove_leading(&mut parallel.body);
                remove_trailing(&mut parallel.body);
            }
            _ => {}
        }
        just_passed =
            follows || statement == Statement::Checkpoint || just_passed && is_arithmetic(&statement);
        block.push(statement);
        block.extend(follows.then_some(Statement::Checkpoint));
    }
}

fn is_arithmetic(statement: &Statement) -> bool {
    let mut loads = false;
    for_each_loaded(statement, |_| loads = true);
    matches!(statement, Statement::Assign(..)) && !loads
}

fn remove_leading(body: &mut Block) -> bool {
    let first = body.iter().position(|statement| !is_arithmetic(statement));
    first.filter(|&at| body[at] == Statement::Checkpoint).map(|at| body.remove(at)).is_some()
}

fn remove_trailing(body: &mut Block) -> bool {
    body.pop_if(|last| *last == Statement::Checkpoint).is_some()
}

/// Removes the marks of all stop points.
pub(super) fn remove_marks(block: &mut Block) {
    block.retain(|statement| !matches!(statement, Statement::Commit(_)));
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(remove_marks);
}
