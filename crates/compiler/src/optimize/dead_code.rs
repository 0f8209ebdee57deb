//! Removes assignments and local stores that nothing reads, and the branches and counted loops left empty.

use crate::ir::{Block, Expr, ExprKind, Function, Memory, Statement, Storage, for_each_statement};

pub(crate) fn remove(function: &mut Function) {
    while remove_once(function) {}
}

/// Variables and then arrays, numbered together.
struct Cells {
    variables: usize,
}

impl Cells {
    /// The cell that `statement` exists only to set.
    fn set_by(&self, statement: &Statement) -> Option<usize> {
        match (statement, statement.written_memory()) {
            (Statement::Assign(variable, _), _) => Some(variable.0 as usize),
            (Statement::Atomic { .. }, _) => None,
            (_, Some(Memory::Array(array))) => Some(self.variables + array.0 as usize),
            _ => None,
        }
    }

    fn push_read(&self, statement: &Statement, read: &mut Vec<usize>) {
        let array = |memory| {
            if let Memory::Array(array) = memory { Some(self.variables + array.0 as usize) } else { None }
        };
        statement.for_each_own_expr(|expr| {
            expr.walk(&mut |expr: &Expr| match &expr.kind {
                ExprKind::Variable(variable) => read.push(variable.0 as usize),
                ExprKind::Load(place) => read.extend(array(place.memory)),
                _ => {}
            });
        });
        match statement {
            Statement::Reduce(variable, ..) => read.push(variable.0 as usize),
            Statement::Atomic { place, .. } => read.extend(array(place.memory)),
            _ => {}
        }
    }
}

/// Returns whether a branch or loop went, so that its condition may now be dead too.
fn remove_once(function: &mut Function) -> bool {
    let cells = Cells { variables: function.variables.len() };
    let mut setters = vec![Vec::new(); cells.variables + function.arrays.len()];
    let mut needed: Vec<usize> = function.results.iter().map(|result| result.0 as usize).collect();
    // Other invocations may read those.
    let shared =
        function.arrays.iter().zip(cells.variables..).filter(|(own, _)| own.storage == Storage::Workgroup);
    needed.extend(shared.map(|(_, cell)| cell));
    for_each_statement(&function.body, &mut |statement| match cells.set_by(statement) {
        Some(cell) => setters[cell].push(statement),
        None => cells.push_read(statement, &mut needed),
    });
    let mut live = vec![false; setters.len()];
    while let Some(cell) = needed.pop() {
        if !std::mem::replace(&mut live[cell], true) {
            setters[cell].iter().for_each(|statement| cells.push_read(statement, &mut needed));
        }
    }
    sweep(&mut function.body, &|statement| cells.set_by(statement).is_none_or(|cell| live[cell]))
}

fn sweep(block: &mut Block, is_live: &impl Fn(&Statement) -> bool) -> bool {
    let mut emptied = false;
    block.retain_mut(|statement| {
        statement.blocks_mut().for_each(|inner| emptied |= sweep(inner, is_live));
        let ends = matches!(
            statement,
            Statement::If { .. } | Statement::For { .. } | Statement::Scope { .. } | Statement::Parallel(_)
        );
        let empty = ends && statement.blocks().all(Vec::is_empty);
        emptied |= empty;
        !empty && is_live(statement)
    });
    emptied
}
