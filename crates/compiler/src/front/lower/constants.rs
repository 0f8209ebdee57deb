//! Constants: lowered like any code, then run while compiling.

use super::evaluation::Machine;
use super::{Flow, Lowerer, Stop, Value};
use crate::front::items::Unit;
use crate::front::limits;
use crate::front::tree::{Body, ConstantId, Known};
use crate::front::types::{Head, Type};
use crate::ir::Expr;
use proc_macro2::Span;
use std::rc::Rc;

/// The value of a constant's body.
pub(in crate::front) fn constant(unit: &mut Unit, body: Rc<Body>) -> Option<Known> {
    let span = body.routine.value.span;
    let mut lowerer = Lowerer::new(unit, body.clone(), Vec::new(), span);
    let ty = lowerer.resolve(&body.routine.result);
    if lowerer.unit.total(&ty, |_| 1) > limits::TABLE_SCALARS {
        let problem = format!("a constant holds at most {} numbers", limits::TABLE_SCALARS);
        lowerer.refuse(span, problem, "pass the table to the kernel as a buffer");
        return None;
    }
    let value =
        lowerer.scope(Some(body.routine.target), &ty, span, |lowerer| lowerer.value(&body.routine.value));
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

impl From<Known> for Value {
    fn from(known: Known) -> Self {
        match known {
            Known::Scalar(ty, bits) => Self::Scalar(Expr::constant(ty, bits)),
            Known::Fields(fields) => Self::Fields(fields.into_iter().map(Self::from).collect()),
            Known::List(elements) => Self::List(elements.into_iter().map(Self::from).collect()),
            Known::Reference(target) => Self::from(*target).reference(),
            Known::Absent => Self::Absent,
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn constant_item(&mut self, id: ConstantId, span: Span) -> Flow<Value> {
        if let Some(value) = self.tables.get(&id) {
            return Ok(value.clone());
        }
        let (value, ty) = (self.unit.constant_value(id).ok_or(Stop::Refused)?, self.unit.constant_type(id));
        let value = self.as_tables(value.into(), &ty, &self.unit.constant_name(id), span)?;
        self.tables.insert(id, value.clone());
        Ok(value)
    }

    pub(super) fn as_tables(&mut self, value: Value, ty: &Type, name: &str, span: Span) -> Flow<Value> {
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
