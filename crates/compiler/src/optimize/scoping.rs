//! Finds the variables that are only names for values, and carry nothing across a branch or around a loop.

use crate::ir::{Expr, Function, Statement, VariableId};

/// How each variable of a function is set.
pub(crate) struct Scoping {
    assignments: Vec<u32>,
    carried: Vec<bool>,
    /// The depth of the block whose assignment is in scope; 0 for none.
    bound_at: Vec<u32>,
}

impl Scoping {
    pub fn of(function: &Function) -> Self {
        let count = function.variables.len();
        let mut scoping =
            Self { assignments: vec![0; count], carried: vec![false; count], bound_at: vec![0; count] };
        function.results.iter().for_each(|result| scoping.carried[result.0 as usize] = true);
        scoping.visit(&function.body, 1, &[]);
        scoping
    }

    /// Whether the function had it then.
    pub fn knows(&self, variable: VariableId) -> bool {
        (variable.0 as usize) < self.carried.len()
    }

    /// Whether the body never sets it.
    pub fn is_input(&self, variable: VariableId) -> bool {
        self.assignments[variable.0 as usize] == 0
    }

    /// Whether some read may see an assignment other than the last one above it in an enclosing block.
    pub fn is_carried(&self, variable: VariableId) -> bool {
        self.carried[variable.0 as usize]
    }

    /// Whether it has one assignment, which every read sees.
    pub fn is_temporary(&self, variable: VariableId) -> bool {
        self.assignments[variable.0 as usize] == 1 && !self.is_carried(variable)
    }

    fn visit(&mut self, block: &[Statement], depth: u32, counters: &[VariableId]) {
        let mut bound = Vec::new();
        counters.iter().for_each(|&counter| self.bind(counter, depth, &mut bound));
        for statement in block {
            statement.for_each_own_expr(|expr| expr.walk(&mut |expr| self.read(expr)));
            match statement {
                Statement::Assign(variable, _) | Statement::Atomic { result: Some(variable), .. } => {
                    self.bind(*variable, depth, &mut bound);
                }
                Statement::Reduce(variable, ..) | Statement::Poll { stop: variable, .. } => {
                    self.assignments[variable.0 as usize] += 1;
                    self.carried[variable.0 as usize] = true;
                }
                _ => {
                    let mut counters = Vec::new();
                    statement.for_each_assigned(|counter| counters.push(counter));
                    statement.blocks().for_each(|inner| self.visit(inner, depth + 1, &counters));
                }
            }
        }
        bound.into_iter().for_each(|index| self.bound_at[index] = 0);
    }

    fn read(&mut self, expr: &Expr) {
        if let Some(VariableId(index)) = expr.as_variable() {
            self.carried[index as usize] |= self.bound_at[index as usize] == 0;
        }
    }

    fn bind(&mut self, variable: VariableId, depth: u32, bound: &mut Vec<usize>) {
        let index = variable.0 as usize;
        self.assignments[index] += 1;
        if self.bound_at[index] == 0 {
            self.bound_at[index] = depth;
            bound.push(index);
        }
        self.carried[index] |= self.bound_at[index] != depth;
    }
}
