//! Marks the float totals of inner parallel loops, which become sequential ones but may still fold in any order.

use crate::ir::{Function, Level, Statement, VariableId};
use std::collections::BTreeSet;

/// With `fast_math`, every total may.
pub(super) fn mark(function: &mut Function, fast_math: bool) {
    let mut walk = Walk::default();
    walk.block(&function.body, Depth::Outside);
    for (variable, id) in function.variables.iter_mut().zip((0..).map(VariableId)) {
        variable.is_unordered = fast_math || walk.reduced.contains(&id) && !walk.in_order.contains(&id);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Outside,
    Iteration,
    InnerLoop,
}

#[derive(Default)]
struct Walk {
    reduced: BTreeSet<VariableId>,
    /// What an inner loop may fold into by plain assignments.
    in_order: BTreeSet<VariableId>,
}

impl Walk {
    fn block(&mut self, block: &[Statement], depth: Depth) {
        for statement in block {
            let inside = match (statement, depth) {
                (Statement::Parallel(_), Depth::Outside) => Depth::Iteration,
                (_, Depth::Outside) => depth,
                (Statement::Parallel(inner), _) => {
                    let totals = inner.reductions.iter().filter(|_| inner.level == Level::Device);
                    self.reduced.extend(totals.map(|&(total, _)| total));
                    // It may be merged into the loop around it.
                    depth
                }
                (Statement::For { .. } | Statement::Loop { .. }, _) => Depth::InnerLoop,
                (Statement::Assign(variable, value), Depth::InnerLoop) if value.as_constant().is_none() => {
                    self.in_order.insert(*variable);
                    depth
                }
                _ => depth,
            };
            statement.blocks().for_each(|inner| self.block(inner, inside));
        }
    }
}
