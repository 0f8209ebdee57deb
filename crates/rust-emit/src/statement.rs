//! Statements.

use super::emit;
use super::function::{Printer, Role};
use kernel_abi::fault::MAX_OPERANDS;
use kernel_compiler::ir::{AtomicOp, Expr, Place, ReduceOp, Statement, VariableId};

impl Printer<'_> {
    pub(super) fn block(&mut self, block: &[Statement]) {
        for statement in block {
            self.statement(statement);
            self.text.push_str(";\n");
        }
    }

    fn braced(&mut self, block: &[Statement]) {
        self.text.push_str(" {\n");
        self.block(block);
        self.text.push('}');
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(variable, value) => {
                emit!(self.text, "v{} = ", variable.0);
                self.expr(value);
            }
            Statement::Store(place, value) => self.access("put", value.ty, place, &[value]),
            Statement::Fill(array, value) => {
                emit!(self.text, "fill(a{}, {}, ", array.0, self.function[*array].length());
                self.expr(value);
                self.text.push(')');
            }
            Statement::Check { condition, site, operands } => self.check(condition, *site, operands),
            Statement::If { condition, then, otherwise } => {
                self.text.push_str("if ");
                self.expr(condition);
                self.braced(then);
                if !otherwise.is_empty() {
                    self.text.push_str(" else");
                    self.braced(otherwise);
                }
            }
            Statement::Scope { label, body } => {
                emit!(self.text, "'b{}:", label.0);
                self.braced(body);
            }
            Statement::Loop { label, body } => {
                emit!(self.text, "'b{}: loop {{ 'c{0}:", label.0);
                self.braced(body);
                self.text.push('}');
            }
            Statement::For { label, counter: VariableId(counter), start, end, body } => {
                emit!(self.text, "v{counter} = ");
                self.expr(start);
                emit!(self.text, ";\n'b{}: while v{counter} < ", label.0);
                self.expr(end);
                emit!(self.text, " {{ 'c{}:", label.0);
                self.braced(body);
                emit!(self.text, " v{counter} += 1; }}");
            }
            Statement::Break(label) => emit!(self.text, "break 'b{}", label.0),
            Statement::Continue(label) => emit!(self.text, "break 'c{}", label.0),
            Statement::Return => self.text.push_str("return Ok(())"),
            Statement::Poll { stop: variable, .. } => match self.role {
                Role::Sequential => emit!(self.text, "v{} = should_stop(frame)", variable.0),
                Role::Loop => emit!(self.text, "v{} = earlier_failed(iterations)", variable.0),
            },
            Statement::Commit(position) => emit!(self.text, "put(context, 0, {position}u32)"),
            Statement::Atomic { place, op, result } => self.atomic(place, op, *result),
            Statement::Reduce(..)
            | Statement::Update(..)
            | Statement::Parallel(_)
            | Statement::Checkpoint
            | Statement::LoadWords { .. }
            | Statement::Prefetch(..)
            | Statement::Tensor(_)
            | Statement::Nap(_)
            | Statement::Fence
            | Statement::Barrier { .. } => unreachable!("not lowered for the CPU: {statement:?}"),
        }
    }

    fn check(&mut self, condition: &Expr, site: u32, operands: &[Expr]) {
        self.text.push_str("if !");
        self.expr(condition);
        emit!(self.text, " {{ return fault({site}");
        for operand in operands {
            self.text.push_str(", ");
            self.expr(operand);
            if operand.ty.is_float() {
                self.text.push_str(".to_bits()");
            } else if operand.ty.is_signed() {
                emit!(self.text, " as u{}", operand.ty.bits());
            }
            self.text.push_str(" as u64");
        }
        emit!(self.text, "{}); }}", ", 0".repeat(MAX_OPERANDS - operands.len()));
    }

    fn atomic(&mut self, place: &Place, op: &AtomicOp, result: Option<VariableId>) {
        if let Some(result) = result {
            emit!(self.text, "v{} = ", result.0);
        }
        match op {
            AtomicOp::Load => {
                let ty = self.function[result.expect("an atomic load has a result")].ty;
                self.access("atomic_load", ty, place, &[]);
            }
            AtomicOp::Store(value) => self.access("atomic_store", value.ty, place, &[value]),
            AtomicOp::Update(op, value) => {
                let helper = match op {
                    ReduceOp::Add => "atomic_add",
                    ReduceOp::Mul => "atomic_mul",
                    ReduceOp::Min => "atomic_min",
                    ReduceOp::Max => "atomic_max",
                    ReduceOp::And => "atomic_and",
                    ReduceOp::Or => "atomic_or",
                    ReduceOp::Xor => "atomic_xor",
                };
                self.access(helper, value.ty, place, &[value]);
            }
            AtomicOp::CompareExchange(expected, new) => {
                self.access("atomic_exchange", new.ty, place, &[expected, new])
            }
        }
    }
}
