//! Moves checks out of a loop and into its guard.

use super::{Assumptions, Ranges, differences};
use crate::ir::{Block, Expr, ParallelLoop, Statement};

/// Removes each check that the ranges of its operands settle.
pub(crate) fn remove_settled_checks(body: &mut ParallelLoop, assumptions: &mut Assumptions) {
    Ranges::walk(body, assumptions, |ranges, statement| {
        if let Statement::Check { condition, .. } = statement
            && let Some(needs) = ranges.prove(condition).or_else(|| differences::prove(ranges, condition))
        {
            ranges.terms.adopt(needs);
            *condition = Expr::boolean(true);
        }
    });
    remove_true_checks(&mut body.function.body);
}

fn remove_true_checks(block: &mut Block) {
    block.retain_mut(|statement| {
        statement.blocks_mut().for_each(remove_true_checks);
        !matches!(statement, Statement::Check { condition, .. } if condition.as_constant() == Some(1))
    });
}
