//! Numbering variables, arrays and labels in the order in which they first appear, and dropping the unused.

use crate::ir::{ArrayId, ExprKind, Function, Label, Memory, Statement, VariableId};

/// A function whose numbering depends only on its shape. `outside` names variables that are used apart from the
/// function; they come first, and are updated. Every scope and loop gets a label of its own.
pub(super) fn renumbered<'a>(
    mut old: Function,
    outside: impl IntoIterator<Item = &'a mut VariableId>,
) -> Function {
    let (mut body, mut results) = (std::mem::take(&mut old.body), std::mem::take(&mut old.results));
    let mut numbering = Numbering {
        variables: vec![None; old.variables.len()],
        arrays: vec![None; old.arrays.len()],
        labels: Vec::new(),
        new: Function::default(),
        old,
    };
    outside.into_iter().for_each(|variable| numbering.variable(variable));
    body.iter_mut().for_each(|statement| numbering.statement(statement));
    results.iter_mut().for_each(|result| numbering.variable(result));
    Function { body, results, ..numbering.new }
}

struct Numbering {
    old: Function,
    new: Function,
    variables: Vec<Option<VariableId>>,
    arrays: Vec<Option<ArrayId>>,
    /// The old and new label of each enclosing statement.
    labels: Vec<(Label, Label)>,
}

impl Numbering {
    fn statement(&mut self, statement: &mut Statement) {
        let depth = self.labels.len();
        statement.for_each_own_expr_mut(|expr| {
            expr.rewrite(&mut |expr| match &mut expr.kind {
                ExprKind::Variable(variable) => self.variable(variable),
                ExprKind::Load(place) => self.memory(&mut place.memory),
                _ => {}
            })
        });
        match statement {
            Statement::Assign(variable, _) | Statement::Reduce(variable, ..) | Statement::Poll(variable) => {
                self.variable(variable)
            }
            Statement::Store(place, _) | Statement::Update(place, ..) => self.memory(&mut place.memory),
            Statement::Atomic { place, result, .. } => {
                self.memory(&mut place.memory);
                result.iter_mut().for_each(|result| self.variable(result));
            }
            Statement::Fill(array, _) => self.array(array),
            Statement::Scope { label, .. } | Statement::Loop { label, .. } => self.enter(label),
            Statement::For { label, counter, .. } => {
                self.enter(label);
                self.variable(counter);
            }
            Statement::Parallel(parallel) => {
                self.enter(&mut parallel.label);
                parallel.axes.iter_mut().for_each(|axis| self.variable(&mut axis.counter));
                parallel.reductions.iter_mut().for_each(|(variable, _)| self.variable(variable));
                parallel.reductions.sort_by_key(|(variable, _)| *variable);
            }
            Statement::Break(label) | Statement::Continue(label) => {
                let target = self.labels.iter().rfind(|(old, _)| old == label);
                *label = target.expect("a jump names an enclosing statement").1;
            }
            Statement::Check { .. }
            | Statement::If { .. }
            | Statement::Return
            | Statement::Checkpoint
            | Statement::Commit(_)
            | Statement::Barrier { .. } => {}
        }
        statement.blocks_mut().flatten().for_each(|inner| self.statement(inner));
        self.labels.truncate(depth);
    }

    fn enter(&mut self, label: &mut Label) {
        let new = self.new.add_label();
        self.labels.push((std::mem::replace(label, new), new));
    }

    fn variable(&mut self, id: &mut VariableId) {
        let old = &self.old[*id];
        *id = *self.variables[id.0 as usize].get_or_insert_with(|| self.new.add_variable(&old.name, old.ty));
    }

    fn array(&mut self, id: &mut ArrayId) {
        let old = &self.old[*id];
        *id = *self.arrays[id.0 as usize].get_or_insert_with(|| self.new.add_array(old.clone()));
    }

    fn memory(&mut self, memory: &mut Memory) {
        if let Memory::Array(array) = memory {
            self.array(array);
        }
    }
}
