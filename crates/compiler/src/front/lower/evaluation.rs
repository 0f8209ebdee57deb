//! Running the IR of a constant, within a budget of steps.

use super::Value;
use crate::front::tree::Known;
use crate::ir::{self, Expr, ExprKind, Function, Label, Memory, Place, Statement, Storage};

/// Runs the sequential code of a constant.
pub(super) struct Machine<'a> {
    function: &'a Function,
    variables: Vec<u64>,
    arrays: Vec<Vec<u64>>,
    steps: &'a mut u32,
}

/// Why a block did not reach its end.
pub(super) enum Left {
    Break(Label),
    Continue(Label),
    Failed,
}

impl<'a> Machine<'a> {
    pub fn new(function: &'a Function, steps: &'a mut u32) -> Self {
        let arrays = function.arrays.iter().map(|array| match &array.storage {
            Storage::Constant(table) => table.clone(),
            _ => vec![0; array.length() as usize],
        });
        Self { function, variables: vec![0; function.variables.len()], arrays: arrays.collect(), steps }
    }

    fn spend(&mut self, steps: u32) -> Option<()> {
        *self.steps = self.steps.saturating_sub(steps);
        (*self.steps > 0).then_some(())
    }

    fn cell(&mut self, place: &Place) -> Option<&mut u64> {
        let Memory::Array(array) = place.memory else { return None };
        let mut position = 0;
        for (index, &length) in place.indices.iter().zip(&self.function[array].dimensions) {
            position =
                position * u64::from(length) + self.evaluate(index).filter(|&index| index < length.into())?;
        }
        self.arrays[array.0 as usize].get_mut(position as usize)
    }

    fn evaluate(&mut self, expr: &Expr) -> Option<u64> {
        self.spend(1)?;
        match &expr.kind {
            ExprKind::Constant(bits) => Some(*bits),
            ExprKind::Variable(variable) => Some(self.variables[variable.0 as usize]),
            ExprKind::Load(place) => self.cell(place).copied(),
            ExprKind::Unary(op, operand) => {
                Some(ir::evaluate_unary(*op, operand.ty, self.evaluate(operand)?))
            }
            ExprKind::Binary(op, left, right) => {
                ir::evaluate_binary(*op, left.ty, self.evaluate(left)?, self.evaluate(right)?)
            }
            ExprKind::Select(operands) => {
                self.evaluate(&operands[0]).and_then(|bits| self.evaluate(&operands[2 - bits as usize]))
            }
            ExprKind::Cast(operand) => Some(ir::evaluate_cast(operand.ty, expr.ty, self.evaluate(operand)?)),
            ExprKind::Bitcast(operand) => self.evaluate(operand),
            ExprKind::Math(function, operands) => {
                let operands =
                    operands.iter().map(|operand| self.evaluate(operand)).collect::<Option<Vec<_>>>()?;
                Some(ir::evaluate_math(*function, expr.ty, &operands))
            }
            ExprKind::Argument(_) | ExprKind::Captured(_) | ExprKind::Query(_) | ExprKind::Machine(..) => {
                None
            }
        }
    }

    pub fn run(&mut self, block: &[Statement]) -> Result<(), Left> {
        self.spend(1).ok_or(Left::Failed)?;
        block.iter().try_for_each(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> Result<(), Left> {
        let mut evaluate = |expr| self.evaluate(expr).ok_or(Left::Failed);
        match statement {
            Statement::Assign(variable, value) => self.variables[variable.0 as usize] = evaluate(value)?,
            Statement::Store(place, value) => *self.cell(place).ok_or(Left::Failed)? = evaluate(value)?,
            Statement::Fill(array, value) => {
                let bits = evaluate(value)?;
                self.arrays[array.0 as usize].fill(bits);
                self.spend(self.function[*array].length() / 16);
            }
            Statement::Check { condition, .. } if evaluate(condition)? == 1 => {}
            Statement::If { condition, then, otherwise } => {
                let taken = if evaluate(condition)? == 1 { then } else { otherwise };
                self.run(taken)?;
            }
            Statement::Scope { label, body } => _ = self.pass(*label, body)?,
            Statement::Loop { label, body } => while self.pass(*label, body)? {},
            Statement::For { label, counter, start, end, body } => {
                for number in start.ty.number(evaluate(start)?)..end.ty.number(evaluate(end)?) {
                    self.variables[counter.0 as usize] = start.ty.wrap(number);
                    if !self.pass(*label, body)? {
                        break;
                    }
                }
            }
            Statement::Break(label) => return Err(Left::Break(*label)),
            Statement::Continue(label) => return Err(Left::Continue(*label)),
            _ => return Err(Left::Failed),
        }
        Ok(())
    }

    /// Runs a loop's body once, and says whether to go on.
    fn pass(&mut self, label: Label, body: &[Statement]) -> Result<bool, Left> {
        match self.run(body) {
            Err(Left::Break(own)) if own == label => Ok(false),
            Err(Left::Continue(own)) if own == label => Ok(true),
            other => other.map(|()| true),
        }
    }

    /// The value with all that it reads filled in.
    pub fn settle(&mut self, value: &Value) -> Option<Known> {
        self.spend(1)?;
        Some(match value {
            Value::Scalar(expr) => Known::Scalar(expr.ty, self.evaluate(expr)?),
            Value::Fields(fields) => {
                Known::Fields(fields.iter().map(|field| self.settle(field)).collect::<Option<_>>()?)
            }
            Value::List(elements) => {
                Known::List(elements.iter().map(|element| self.settle(element)).collect::<Option<_>>()?)
            }
            Value::Repeat(element, length) => {
                Known::List((0..*length).map(|_| self.settle(element)).collect::<Option<_>>()?)
            }
            Value::Sequence(sequence) => {
                let indices = (0..self.evaluate(&sequence.length)?)
                    .map(|index| Expr::constant(sequence.length.ty, index));
                Known::List(indices.map(|index| self.settle(&sequence.at(index))).collect::<Option<_>>()?)
            }
            Value::Reference(target) | Value::Copied(target) => {
                Known::Reference(Box::new(self.settle(target)?))
            }
            Value::Absent => Known::Absent,
            Value::View(_) | Value::Iterator(_) | Value::Closure(_) => return None,
        })
    }
}
