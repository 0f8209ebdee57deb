//! Where each variable lives: in the id of its latest value, or in an `OpVariable`.
//!
//! An id will do if every read follows an assignment in its own or an enclosing block, and no inner block assigns
//! the variable in between. That assignment then dominates the read and is the only one to reach it.

use crate::writer::{Value, Writer, ids};
use kernel_compiler::ir::{Function, ScalarType, Statement, VariableId, for_each_expr};
use rspirv::spirv::{Op, StorageClass, Word};
use std::collections::BTreeMap;

#[derive(Clone)]
pub(crate) struct Variable {
    ty: ScalarType,
    home: Home,
    reads: u32,
}

#[derive(Clone, Copy)]
enum Home {
    Id(Word),
    Memory(Word),
}

struct Analysis<'a> {
    results: &'a [VariableId],
    /// The depth of the open block that last assigned each variable.
    assigned_at: Vec<Option<u32>>,
    needs_memory: Vec<bool>,
    reads: Vec<u32>,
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
        self.reads[variable.0 as usize] += 1;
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

impl Writer<'_> {
    pub fn declare_variables(&mut self, function: &Function) {
        let count = function.variables.len();
        let mut analysis = Analysis {
            results: &function.results,
            assigned_at: vec![None; count],
            needs_memory: vec![false; count],
            reads: vec![0; count],
        };
        analysis.block(&function.body, 0, None);
        let findings = analysis.needs_memory.into_iter().zip(analysis.reads);
        for (variable, (needs_memory, reads)) in function.variables.iter().zip(findings) {
            let mut home = Home::Id(0);
            if needs_memory {
                let ty = self.value_type(variable.ty);
                home = Home::Memory(self.local_variable(ty, &variable.name));
            }
            self.body.variables.push(Variable { ty: variable.ty, home, reads });
        }
    }

    pub fn local_variable(&mut self, ty: Word, name: &str) -> Word {
        let (pointer, id) = (self.pointer_type(StorageClass::Function, ty), self.id());
        let instruction =
            self.instruction(Op::Variable, Some(pointer), Some(id), vec![StorageClass::Function.into()]);
        self.body.declarations.push(instruction);
        self.name(id, name);
        id
    }

    /// The variables that a run of assignments sets, less those that only it sees.
    pub fn lasting_variables(&self, run: &[Statement]) -> Vec<VariableId> {
        let mut reads = BTreeMap::new();
        for statement in run {
            statement.for_each_assigned(|variable| _ = reads.insert(variable, 0));
        }
        for_each_expr(run, &mut |expr| {
            if let Some(count) = expr.as_variable().and_then(|variable| reads.get_mut(&variable)) {
                *count += 1;
            }
        });
        reads.retain(|variable, &mut within| {
            let Variable { home, reads, .. } = self.body.variables[variable.0 as usize];
            within < reads || matches!(home, Home::Memory(_))
        });
        reads.into_keys().collect()
    }

    /// Evaluates a run of assignments, changing no variable, and gives what it would leave in these.
    pub fn values_after(&mut self, run: &[Statement], variables: &[VariableId]) -> Vec<Value> {
        self.body.held = Some(Default::default());
        run.iter().for_each(|statement| self.statement(statement));
        let held = self.body.held.take().expect("set above");
        variables.iter().map(|variable| held[variable]).collect()
    }

    pub fn variable_type(&self, variable: VariableId) -> ScalarType {
        self.body.variables[variable.0 as usize].ty
    }

    pub fn read(&mut self, variable: VariableId) -> Value {
        if let Some(&value) = self.body.held.as_ref().and_then(|held| held.get(&variable)) {
            return value;
        }
        let Variable { ty, home, .. } = self.body.variables[variable.0 as usize];
        match home {
            Home::Id(id) => Value { id, ty },
            Home::Memory(id) => self.operation(Op::Load, ty, &[Value { id, ty }]),
        }
    }

    pub fn assign(&mut self, variable: VariableId, value: Value) {
        if let Some(held) = &mut self.body.held {
            held.insert(variable, value);
            return;
        }
        match &mut self.body.variables[variable.0 as usize].home {
            Home::Id(id) => *id = value.id,
            &mut Home::Memory(pointer) => self.effect(Op::Store, ids(&[pointer, value.id])),
        }
    }
}
