//! Where each variable lives: in the id of its latest value, or in an `OpVariable`.
//!
//! An id will do if every read follows an assignment in its own or an enclosing block, and no inner block assigns
//! the variable in between. That assignment then dominates the read and is the only one to reach it.

use kernel_compiler::ir::{Function, Statement, VariableId};

struct Analysis<'a> {
    results: &'a [VariableId],
    /// The depth of the open block that last assigned each variable.
    assigned_at: Vec<Option<u32>>,
    needs_memory: Vec<bool>,
}

impl Analysis<'_> {
    fn block(&mut self, block: &[Statement], depth: u32, counter: Option<VariableId>) {
        let mut own = Vec::new();
        counter.into_iter().for_each(|counter| self.assign(counter, depth, &mut own));
        for statement in block {
            statement.for_each_own_expr(|expr| {
                expr.walk(&mut |expr| {
                    if let Some(variable) = expr.as_variable() {
                        self.read(variable);
                    }
                })
            });
            match statement {
                Statement::Return => self.results.iter().for_each(|&result| self.read(result)),
                Statement::For { counter, body, .. } => self.block(body, depth + 1, Some(*counter)),
                _ => {
                    statement.for_each_assigned(|variable| self.assign(variable, depth, &mut own));
                    statement.blocks().for_each(|inner| self.block(inner, depth + 1, None));
                }
            }
        }
        own.into_iter().for_each(|index| self.assigned_at[index] = None);
    }

    fn read(&mut self, variable: VariableId) {
        self.needs_memory[variable.0 as usize] |= self.assigned_at[variable.0 as usize].is_none();
    }

    fn assign(&mut self, variable: VariableId, depth: u32, own: &mut Vec<usize>) {
        let index = variable.0 as usize;
        match self.assigned_at[index] {
            Some(earlier) => self.needs_memory[index] |= earlier != depth,
            None => {
                self.assigned_at[index] = Some(depth);
                own.push(index);
            }
        }
    }
}

/// For each variable, whether it needs an `OpVariable`.
pub(crate) fn needing_memory(function: &Function) -> Vec<bool> {
    let count = function.variables.len();
    let mut analysis = Analysis {
        results: &function.results,
        assigned_at: vec![None; count],
        needs_memory: vec![false; count],
    };
    analysis.block(&function.body, 0, None);
    analysis.needs_memory
}
