//! One forward walk that flattens a body while it numbers values, folds, unrolls and turns branches to selections.

mod algebra;
pub(super) mod polynomial;
mod shape;
mod values;

use super::jumps::{diverges, jumps_to};
use super::scoping::Scoping;
use crate::ir::{Area, for_each_expr, for_each_statement, written_memories};
use crate::ir::{
    ArrayId, Block, Expr, ExprKind, Function, Label, Memory, Statement, Storage, VariableId, trip_count,
};
use values::{Cell, Values};

/// Unrolling stops once a walk has made this many values, which keeps compile time linear.
const MOST_VALUES: usize = 6000;

/// Returns whether another walk may find more, because a branch or scope changed shape.
pub(super) fn run(function: &mut Function, unrolls: bool) -> bool {
    let scoping = Scoping::of(function);
    let body = std::mem::take(&mut function.body);
    let mut shared = Vec::new();
    for_each_expr(&body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            shared.push(place.memory);
        }
    });
    let is_private = |id: ArrayId| function[id].storage != Storage::Workgroup;
    let written = written_memories(&body);
    shared.retain(|memory| match *memory {
        Memory::Array(id) => !is_private(id),
        Memory::Area(area) => !matches!(area, Area::Buffer(_)) || written.contains(memory),
    });
    shared.sort_unstable();
    shared.dedup();
    let value_limit = if unrolls { function.variables.len() + MOST_VALUES } else { 0 };
    let (line, values) = (function.lines.current, Values::new(function));
    let mut simplifier =
        Simplifier { values, scoping, shared, value_limit, speculating: false, reshaped: false };
    simplifier.block(&body);
    simplifier.values.function.body = std::mem::take(&mut simplifier.values.output);
    simplifier.values.function.lines.current = line;
    simplifier.reshaped
}

struct Simplifier<'a> {
    values: Values<'a>,
    scoping: Scoping,
    /// What other invocations may have changed by the end of a barrier.
    shared: Vec<Memory>,
    value_limit: usize,
    /// Set while running both sides of a branch, whose assignments are then only remembered.
    speculating: bool,
    reshaped: bool,
}

impl Simplifier<'_> {
    fn value(&mut self, expr: &Expr) -> Expr {
        match expr.kind {
            ExprKind::Variable(variable) if !self.scoping.is_input(variable) => {
                let atom = self.values.compute(expr.clone());
                self.values.settled(atom)
            }
            _ if expr.is_atom() => self.values.settled(expr.clone()),
            _ => {
                let operation = expr.map_operands(|operand| self.value(operand));
                self.values.operate(operation)
            }
        }
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            if diverges(&self.values.output) {
                return;
            }
            self.statement(statement);
        }
    }

    fn nested(&mut self, block: &[Statement], first: impl FnOnce(&mut Self)) -> Block {
        let outer = self.values.enter_block();
        first(self);
        self.block(block);
        self.values.leave_block(outer)
    }

    fn statement(&mut self, statement: &Statement) {
        self.values.function.follow(statement);
        let simplified = match statement {
            Statement::Assign(variable, value) => {
                let atom = self.value(value);
                return self.assign(*variable, atom);
            }
            Statement::If { condition, then, otherwise } => return self.branch(condition, then, otherwise),
            Statement::For { label, counter, start, end, body } => {
                let (start, end) = (self.value(start), self.value(end));
                if self.unroll(*label, *counter, &start, &end, body) {
                    return;
                }
                let (body, counters) = self.loop_body(body, &[*counter]);
                Statement::For { label: *label, counter: counters[0], start, end, body }
            }
            Statement::Loop { label, body } => {
                Statement::Loop { label: *label, body: self.loop_body(body, &[]).0 }
            }
            Statement::Parallel(lanes) => {
                let mut lanes = lanes.clone();
                let counters: Vec<_> = lanes.axes.iter().map(|axis| axis.counter).collect();
                let (body, counters) = self.loop_body(&lanes.body, &counters);
                lanes.axes.iter_mut().zip(counters).for_each(|(axis, counter)| axis.counter = counter);
                lanes.body = body;
                Statement::Parallel(lanes)
            }
            Statement::Scope { label, body } => {
                let simplified = self.nested(body, |_| {});
                self.forget(&self.changed(&[body]));
                self.reshaped |= !jumps_to(&simplified, *label);
                Statement::Scope { label: *label, body: simplified }
            }
            _ => return self.simple_statement(statement),
        };
        self.values.output.push(simplified);
    }

    fn simple_statement(&mut self, original: &Statement) {
        let mut statement = original.clone();
        if let Statement::Check { condition, .. } = &statement
            && self.value(condition).as_constant() == Some(1)
        {
            return;
        }
        statement.for_each_own_expr_mut(|expr| *expr = self.value(expr));
        self.forget(&self.changed(&[std::slice::from_ref(&statement)]));
        match &mut statement {
            Statement::Check { condition, .. } => self.values.settle(condition, true),
            Statement::Store(place, value) => {
                self.values.remember(self.values.key(Expr::load(value.ty, place.clone())), value.clone());
            }
            Statement::Atomic { result: Some(result), .. } => {
                let variable = std::mem::replace(result, self.fresh(*result));
                let atom = self.values.function.read(*result);
                self.values.output.push(statement);
                return self.assign(variable, atom);
            }
            _ => {}
        }
        self.values.output.push(statement);
    }

    fn fresh(&mut self, like: VariableId) -> VariableId {
        let original = self.values.function[like].clone();
        self.values.function.add_variable_from(original.name, original.ty, original.origin)
    }

    fn assign(&mut self, variable: VariableId, atom: Expr) {
        if self.scoping.is_carried(variable) && !self.speculating {
            self.values.output.push(Statement::Assign(variable, atom.clone()));
        }
        self.values.bind(variable, atom);
    }

    /// What the blocks may change that code after them can see.
    fn changed(&self, blocks: &[&[Statement]]) -> Vec<Cell> {
        let mut cells = Vec::new();
        for block in blocks {
            for_each_statement(block, &mut |statement| {
                statement.for_each_assigned(|variable| {
                    cells.extend(self.scoping.is_carried(variable).then_some(Cell::Variable(variable)));
                });
                cells.extend(statement.written_memory().map(Cell::Memory));
                if let Statement::Barrier { .. } = statement {
                    cells.extend(self.shared.iter().copied().map(Cell::Memory));
                }
            });
        }
        cells.sort_unstable();
        cells.dedup();
        cells
    }

    fn forget(&mut self, cells: &[Cell]) {
        cells.iter().for_each(|&cell| self.values.forget(cell));
    }

    fn loop_body(&mut self, body: &[Statement], counters: &[VariableId]) -> (Block, Vec<VariableId>) {
        let changed = self.changed(&[body]);
        self.forget(&changed);
        let fresh: Vec<_> = counters.iter().map(|&counter| self.fresh(counter)).collect();
        let body = self.nested(body, |this| {
            for (&counter, &fresh) in counters.iter().zip(&fresh) {
                this.values.bind(counter, this.values.function.read(fresh));
            }
        });
        self.forget(&changed);
        (body, fresh)
    }

    /// Writes out a short counted loop's iterations, or returns false.
    fn unroll(
        &mut self,
        label: Label,
        counter: VariableId,
        start: &Expr,
        end: &Expr,
        body: &[Statement],
    ) -> bool {
        let (Some(first), Some(trips)) = (start.as_number(), trip_count(start, end)) else { return false };
        let room = self.values.function.variables.len() < self.value_limit;
        let is_suitable = room && shape::is_worth_unrolling(trips, body) && !jumps_to(body, label);
        if trips > 0 && !is_suitable {
            return false;
        }
        for trip in first..first + i128::from(trips) {
            self.values.bind(counter, Expr::integer(start.ty, trip));
            self.block(body);
        }
        true
    }

    fn branch(&mut self, condition: &Expr, then: &[Statement], otherwise: &[Statement]) {
        let condition = self.value(condition);
        if let Some(value) = condition.as_constant() {
            self.reshaped = true;
            return self.block(if value == 1 { then } else { otherwise });
        }
        let changed = self.changed(&[then, otherwise]);
        let before: Vec<u32> = changed.iter().map(|&cell| self.values.version(cell)).collect();
        let rewind = |this: &mut Self| {
            changed.iter().zip(&before).for_each(|(&cell, &version)| this.values.restore(cell, version));
        };
        if self.speculating || shape::is_worth_speculating(then, otherwise) {
            let variables = changed
                .iter()
                .filter_map(|cell| if let Cell::Variable(id) = cell { Some(*id) } else { None });
            let was_speculating = std::mem::replace(&mut self.speculating, true);
            let [if_true, if_false] = [then, otherwise].map(|side| {
                self.block(side);
                let results =
                    variables.clone().map(|variable| self.value(&self.values.function.read(variable)));
                let results: Vec<Expr> = results.collect();
                rewind(self);
                results
            });
            self.speculating = was_speculating;
            for (variable, (if_true, if_false)) in variables.zip(if_true.into_iter().zip(if_false)) {
                let atom = self.values.operate(condition.clone().select(if_true, if_false));
                self.assign(variable, atom);
            }
            // A variable that only carried a value out of this branch needs no assignment any more.
            self.reshaped = true;
            return;
        }
        let then = self.nested(then, |this| this.values.settle(&condition, true));
        rewind(self);
        let otherwise = self.nested(otherwise, |this| this.values.settle(&condition, false));
        self.forget(&changed);
        self.reshaped |= shape::is_worth_speculating(&then, &otherwise);
        if diverges(&then) != diverges(&otherwise) {
            self.values.settle(&condition, diverges(&otherwise));
        }
        self.values.output.push(Statement::If { condition, then, otherwise });
    }
}
