//! What a function mentions, and so must declare.

use kernel_compiler::cpu::WIDTH;
use kernel_compiler::ir::{Area, ArrayId, Expr, ExprKind, Function, Memory, Query, ScalarType, Statement};
use std::collections::{BTreeMap, BTreeSet};

/// Statements are numbered in the order in which they are printed.
#[derive(Clone, Default)]
pub(super) struct VariableUse {
    pub is_mentioned: bool,
    /// The last statement within the block of its first mention, if that is an `Assign`.
    scope_end: Option<u32>,
    last_read: u32,
}

impl VariableUse {
    /// Whether rustc is sure to see that it needs no starting value.
    pub fn is_set_before_every_read(&self) -> bool {
        self.scope_end.is_some_and(|end| self.last_read <= end)
    }
}

#[derive(Default)]
pub(super) struct Usage {
    pub variables: Vec<VariableUse>,
    pub arrays: BTreeSet<ArrayId>,
    /// With whether each is written, or accessed atomically.
    pub areas: BTreeMap<Area, bool>,
    pub arguments: BTreeSet<(u32, ScalarType)>,
    pub captured: BTreeSet<(u32, ScalarType)>,
    pub has_width: bool,
    statements: u32,
}

impl Usage {
    pub fn of(function: &Function) -> Self {
        let variables = vec![VariableUse::default(); function.variables.len()];
        let mut usage = Self { variables, ..Self::default() };
        usage.block(&function.body);
        usage
    }

    fn block(&mut self, block: &[Statement]) {
        let mut declared = Vec::new();
        for statement in block {
            self.statements += 1;
            statement.for_each_own_expr(|expr| expr.walk(&mut |part| self.expr(part)));
            match statement {
                Statement::Assign(variable, _) if !self.variables[variable.0 as usize].is_mentioned => {
                    declared.push(variable.0 as usize);
                }
                Statement::Store(place, _) | Statement::Atomic { place, .. } => {
                    self.memory(place.memory, true)
                }
                Statement::Fill(array, _) => self.memory(Memory::Array(*array), true),
                Statement::Commit(_) => self.memory(Memory::Area(Area::Context), true),
                _ => {}
            }
            statement.for_each_assigned(|variable| self.variables[variable.0 as usize].is_mentioned = true);
            statement.blocks().for_each(|inner| self.block(inner));
        }
        for variable in declared {
            self.variables[variable].scope_end = Some(self.statements);
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Variable(variable) => {
                let variable = &mut self.variables[variable.0 as usize];
                variable.is_mentioned = true;
                variable.last_read = self.statements;
            }
            ExprKind::Argument(index) => _ = self.arguments.insert((*index, expr.ty)),
            ExprKind::Captured(offset) => _ = self.captured.insert((*offset, expr.ty)),
            ExprKind::Query(Query::Setting(WIDTH)) => self.has_width = true,
            ExprKind::Load(place) => self.memory(place.memory, false),
            _ => {}
        }
    }

    fn memory(&mut self, memory: Memory, written: bool) {
        match memory {
            Memory::Array(array) => _ = self.arrays.insert(array),
            Memory::Area(area) => *self.areas.entry(area).or_default() |= written,
        }
    }
}
