//! Statements and their control flow.

use crate::function::Writer;
use crate::text::{Operand, passed_as, register_kind, suffix};
use kernel_compiler::ir::{Expr, Label, ScalarType, Statement, VariableId};

impl Writer<'_> {
    pub fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        self.locate(self.function.line_of(statement, self.line));
        match statement {
            Statement::Assign(variable, value) => {
                let to = self.variable(*variable);
                self.expression_into(value, Some(to));
            }
            Statement::Store(place, value) => self.store(place, value, None),
            Statement::Prefetch(place, ty) => self.prefetch(place, *ty),
            Statement::LoadWords { words, place, unit } => self.load_words(words, place, *unit),
            Statement::Tensor(op) => self.tensor(op),
            Statement::Atomic { place, op, result } => self.atomic(place, op, *result),
            Statement::If { condition, then, otherwise } => {
                let (condition, number) = (self.expression(condition), self.new_number());
                self.branch_unless(condition, "else", number);
                self.block(then);
                if !otherwise.is_empty() {
                    self.branch("end", number);
                }
                self.label("else", number);
                if !otherwise.is_empty() {
                    self.block(otherwise);
                    self.label("end", number);
                }
            }
            Statement::Scope { label, body } => {
                let number = self.new_number();
                self.within(*label, number, body);
                self.label("end", number);
            }
            Statement::Loop { label, body } => {
                let number = self.new_number();
                self.label("next", number);
                self.within(*label, number, body);
                self.branch("next", number);
                self.label("end", number);
            }
            Statement::For { label, counter, start, end, body } => {
                self.count(*label, *counter, [start, end], body)
            }
            Statement::Break(label) | Statement::Continue(label) => {
                let &(_, number) =
                    self.open.iter().rfind(|(open, _)| open == label).expect("a jump is inside its target");
                self.branch(if matches!(statement, Statement::Break(_)) { "end" } else { "next" }, number);
            }
            Statement::Return => self.leave(),
            // It orders all memory among the workgroup.
            Statement::Nap(nanoseconds) => self.instruction(&["nanosleep", "u32"], &[nanoseconds]),
            Statement::Fence => self.instruction(&["fence", "acq_rel", "gpu"], &[]),
            Statement::Barrier { .. } => self.instruction(&["bar", "sync"], &[&0]),
            other => unreachable!("not legal IR: {other:?}"),
        }
    }

    /// Returns from the function.
    pub fn leave(&mut self) {
        if let Some(&result) = self.function.results.first() {
            let result = self.function.read(result);
            let result = self.expression(&result.clone().cast(passed_as(result.ty)));
            self.instruction(&["mov", register_kind(result.ty).1], &[&"%result", &result]);
        }
        self.instruction(&["ret"], &[]);
    }

    /// Tests at the bottom, and once before the loop.
    fn count(&mut self, label: Label, counter: VariableId, bounds: [&Expr; 2], body: &[Statement]) {
        let ([start, end], counter, number) =
            (bounds.map(|bound| self.expression(bound)), self.variable(counter), self.new_number());
        let ty = suffix(counter.ty);
        self.copy(counter, start);
        let is_entered = self.operation(ScalarType::Bool, &["setp", "lt", ty], &[&counter, &end]);
        self.branch_unless(is_entered, "end", number);
        self.label("loop", number);
        self.within(label, number, body);
        self.label("next", number);
        self.instruction(&["add", ty], &[&counter, &counter, &1]);
        let is_done = self.operation(ScalarType::Bool, &["setp", "ge", ty], &[&counter, &end]);
        self.branch_unless(is_done, "loop", number);
        self.label("end", number);
    }

    fn within(&mut self, label: Label, number: u32, body: &[Statement]) {
        self.open.push((label, number));
        self.block(body);
        self.open.pop();
    }

    fn new_number(&mut self) -> u32 {
        self.labels += 1;
        self.labels
    }

    fn label(&mut self, name: &str, number: u32) {
        self.code.push(&format!("${name}{number}:\n"));
    }

    fn branch(&mut self, name: &str, number: u32) {
        self.code.push(&format!("\tbra ${name}{number};\n"));
    }

    fn branch_unless(&mut self, condition: Operand, name: &str, number: u32) {
        self.code.push(&format!("\t@!{condition} bra ${name}{number};\n"));
    }
}
