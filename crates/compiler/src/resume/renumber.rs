//! Numbering variables, arrays and labels in the order in which they first appear, and dropping the unused.

use crate::ir::{ArrayId, Function, Label, Name, Statement, VariableId};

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
        new: Function { lines: old.lines.clone(), ..Function::default() },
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
        statement.rename(|name| match name {
            Name::Variable(variable) => self.variable(variable),
            Name::Array(array) => self.array(array),
        });
        match statement {
            Statement::Scope { label, .. } | Statement::Loop { label, .. } | Statement::For { label, .. } => {
                self.enter(label)
            }
            Statement::Parallel(parallel) => {
                self.enter(&mut parallel.label);
                parallel.reductions.sort_by_key(|(variable, _)| *variable);
            }
            Statement::Break(label) | Statement::Continue(label) => {
                let target = self.labels.iter().rfind(|(old, _)| old == label);
                *label = target.expect("a jump names an enclosing statement").1;
            }
            _ => {}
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
        *id = *self.variables[id.0 as usize].get_or_insert_with(|| {
            self.new.variables.push(old.clone());
            VariableId(self.new.variables.len() as u32 - 1)
        });
    }

    fn array(&mut self, id: &mut ArrayId) {
        let old = &self.old[*id];
        *id = *self.arrays[id.0 as usize].get_or_insert_with(|| self.new.add_array(old.clone()));
    }
}
