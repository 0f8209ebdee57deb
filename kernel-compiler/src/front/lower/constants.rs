//! Constants: lowered like any code, then run while compiling.

use super::{Flow, Lowerer, Stop, Value};
use crate::front::items::{ConstantId, Unit};
use crate::front::limits;
use crate::front::tree::Body;
use crate::front::types::{Head, Type};
use crate::ir::{self, Expr, ExprKind, Function, Label, Memory, Place, Statement, Storage};
use proc_macro2::Span;
use std::rc::Rc;

/// The value of a constant's body, made only of constant scalars, lists and references to those.
pub(in crate::front) fn constant(unit: &mut Unit, body: Rc<Body>) -> Option<Value> {
    let span = body.code.value.span;
    let mut lowerer = Lowerer::new(unit, body.clone(), Vec::new(), span);
    let ty = lowerer.resolve(&body.code.result);
    if lowerer.unit.total(&ty, |_| 1) > limits::TABLE_SCALARS {
        let problem = format!("a constant holds at most {} numbers", limits::TABLE_SCALARS);
        lowerer.refuse(span, problem, "pass the table to the kernel as a buffer");
        return None;
    }
    let value = lowerer.scope(Some(body.code.target), &ty, span, |lowerer| lowerer.value(&body.code.value));
    let Lowerer { unit, function, block, incomplete, .. } = lowerer;
    let mut machine = Machine::new(&function, &mut unit.constant_steps);
    let value = (!incomplete && machine.run(&block).is_ok()).then(|| machine.settle(&value.ok()?)).flatten();
    match value {
        None if unit.constant_steps == 0 => {
            let problem =
                format!("evaluating the kernel's constants takes more than {} steps", limits::CONSTANT_STEPS);
            unit.diagnostics.refuse(span, problem, "compute the table on the host and pass it as a buffer");
        }
        None => unit.diagnostics.ordinary(span, "this constant cannot be evaluated"),
        Some(_) => {}
    }
    value
}

impl Lowerer<'_> {
    pub(super) fn constant_item(&mut self, id: ConstantId, span: Span) -> Flow<Value> {
        if let Some(value) = self.tables.get(&id) {
            return Ok(value.clone());
        }
        let (value, ty) = (self.unit.constant_value(id).ok_or(Stop::Refused)?, self.unit.constant_type(id));
        let value = self.as_tables(value, &ty, &self.unit.constant_name(id), span)?;
        self.tables.insert(id, value.clone());
        Ok(value)
    }

    fn as_tables(&mut self, value: Value, ty: &Type, name: &str, span: Span) -> Flow<Value> {
        Ok(match value {
            Value::Reference(target) => self.as_tables(*target, &ty.inner(), name, span)?.reference(),
            Value::Fields(fields) => {
                let types = self.field_types(ty, fields.len(), span)?;
                let parts = fields.into_iter().zip(types.iter()).enumerate();
                let parts = parts.map(|(index, (field, own))| {
                    self.as_tables(field, own, &self.part_name(name, ty, index), span)
                });
                Value::Fields(parts.collect::<Flow<_>>()?)
            }
            Value::List(elements) => {
                let length = elements.len() as u64;
                let ty =
                    Type::new(Head::Array, [ty.inner(), Head::Constant(self.unit.usize(), length).into()]);
                let value = if length == 0 { self.zero(&ty) } else { Value::List(elements) };
                let (statements, table) =
                    self.nested(|lowerer| lowerer.new_array(value, &ty, name, false, span));
                if !statements.is_empty() {
                    let problem = format!(
                        "a constant holds at most {} numbers, and no empty arrays inside others",
                        limits::TABLE_SCALARS
                    );
                    return Err(self.refuse(span, problem, "pass the table to the kernel as a buffer"));
                }
                table?
            }
            other => other,
        })
    }
}

/// Runs the sequential code of a constant.
struct Machine<'a> {
    function: &'a Function,
    variables: Vec<u64>,
    arrays: Vec<Vec<u64>>,
    steps: &'a mut u32,
}

/// Why a block did not reach its end.
enum Left {
    Break(Label),
    Continue(Label),
    Failed,
}

impl<'a> Machine<'a> {
    fn new(function: &'a Function, steps: &'a mut u32) -> Self {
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
            ExprKind::Argument(_) | ExprKind::Captured(_) | ExprKind::Query(_) => None,
        }
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Left> {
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
    fn settle(&mut self, value: &Value) -> Option<Value> {
        self.spend(1)?;
        Some(match value {
            Value::Scalar(expr) => Value::Scalar(Expr::constant(expr.ty, self.evaluate(expr)?)),
            Value::Fields(fields) => {
                Value::Fields(fields.iter().map(|field| self.settle(field)).collect::<Option<_>>()?)
            }
            Value::List(elements) => {
                Value::List(elements.iter().map(|element| self.settle(element)).collect::<Option<_>>()?)
            }
            Value::Repeat(element, length) => {
                Value::List((0..*length).map(|_| self.settle(element)).collect::<Option<_>>()?)
            }
            Value::Sequence(sequence) => {
                let indices = (0..self.evaluate(&sequence.length)?)
                    .map(|index| Expr::constant(sequence.length.ty, index));
                Value::List(indices.map(|index| self.settle(&sequence.at(index))).collect::<Option<_>>()?)
            }
            Value::Reference(target) | Value::Copied(target) => self.settle(target)?.reference(),
            Value::Absent => Value::Absent,
            Value::View(_) | Value::Iterator(_) | Value::Closure(_) => return None,
        })
    }
}
