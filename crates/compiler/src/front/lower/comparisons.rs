//! `==` and `<` on every type that has them.

use super::folding::{both, either, fold, not};
use super::{Flow, Lowerer, Value};
use crate::front::tree::Operator;
use crate::front::types::{Head, Type};
use crate::ir::{BinaryOp, Expr, ScalarType, Statement};
use proc_macro2::Span;

impl Lowerer<'_> {
    pub(super) fn comparison(
        &mut self,
        operator: Operator,
        left: Value,
        right: Value,
        types: &[Type; 2],
        span: Span,
    ) -> Flow<Expr> {
        let ty = types[0].peeled();
        let ordered = matches!(operator.op, BinaryOp::Less | BinaryOp::LessEqual);
        let name = if ordered { "PartialOrd" } else { "PartialEq" };
        let sides = types.each_ref().map(Type::peeled);
        if self.unit.implements(name, &sides) {
            let method = match (operator.op, operator.swapped) {
                (BinaryOp::Equal, _) => "eq",
                (BinaryOp::NotEqual, _) => "ne",
                (BinaryOp::Less, swapped) => {
                    if swapped {
                        "gt"
                    } else {
                        "lt"
                    }
                }
                (_, swapped) => {
                    if swapped {
                        "ge"
                    } else {
                        "le"
                    }
                }
            };
            let (left, right) = (self.hold(left, &types[0], span)?, self.hold(right, &types[1], span)?);
            let values = [left, right].map(|value| value.peeled().reference());
            let result = self.call_trait((name, method), &sides, values.into(), span)?;
            return self.as_scalar(result, span);
        }
        if !self.unit.compares(&ty, name) {
            let problem = format!(
                "kernels can compare `{}` only by its own `impl {name}`, or if all its structs and enums derive that",
                self.unit.describe(&ty)
            );
            return Err(self.refuse(
                span,
                problem,
                format!("add `#[derive({name})]`, or compare the fields"),
            ));
        }
        let (left, right) = match ty.head {
            Head::Scalar(_) | Head::Tag(_) => (left, right),
            _ => (self.hold(left, &types[0], span)?, self.hold(right, &types[1], span)?),
        };
        let (left, right) = if operator.swapped { (right, left) } else { (left, right) };
        self.compare(operator.op, left, right, &ty, span)
    }

    /// Aggregates must be held, since their scalars are read more than once.
    pub(super) fn compare(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
        ty: &Type,
        span: Span,
    ) -> Flow<Expr> {
        let (ty, ordered) = (ty.peeled(), matches!(op, BinaryOp::Less | BinaryOp::LessEqual));
        let pointer = |head| matches!(head, Head::Slice | Head::Reference { mutable: true });
        let absent = |field: &Type| field.is_reference() && self.zero(field) == Value::Absent;
        let unreadable = (ty.head == Head::Option
            || self.unit.definition(&ty).is_some_and(|own| own.is_enum))
            && (self.unit.holds(&ty, &pointer)
                || self.unit.fields(&ty).unwrap_or_default().iter().any(absent));
        let (left, right) =
            if ordered && self.unit.is_standard(ty.head, "Reverse") { (right, left) } else { (left, right) };
        match (left.peeled(), right.peeled()) {
            (Value::Scalar(mut left), Value::Scalar(mut right)) if left.ty == right.ty => {
                match ty.head {
                    Head::Tag(id) if ordered => {
                        let signed = self
                            .unit
                            .discriminants(id)
                            .is_some_and(|values| values.iter().any(|&value| value < 0));
                        let wide = ScalarType::integer(64, signed);
                        (left, right) =
                            (self.discriminant(id, left, wide)?, self.discriminant(id, right, wide)?);
                    }
                    Head::Scalar(ScalarType::Bool) if ordered => {
                        (left, right) = (fold(left.cast(ScalarType::U32)), fold(right.cast(ScalarType::U32)));
                    }
                    _ => {}
                }
                Ok(fold(left.binary(op, right)))
            }
            (left, right) if op == BinaryOp::NotEqual => {
                self.compare(BinaryOp::Equal, left, right, &ty, span).map(not)
            }
            (Value::Fields(left), Value::Fields(right)) if !unreadable => {
                let types = self.field_types(&ty, left.len(), span)?;
                let mut rest = Expr::boolean(op != BinaryOp::Less);
                for ((left, right), ty) in left.into_iter().zip(right).zip(types.iter()).rev() {
                    rest = both(self.compare(BinaryOp::Equal, left.clone(), right.clone(), ty, span)?, rest);
                    if ordered {
                        rest = either(self.compare(BinaryOp::Less, left, right, ty, span)?, rest);
                    }
                    rest = self.repeatable(rest);
                }
                Ok(rest)
            }
            (left, right) if !ordered && matches!(ty.head, Head::Array | Head::Slice) => {
                self.same_elements(left, right, &ty, span)
            }
            (left, right) if matches!(ty.head, Head::Array | Head::Slice) => {
                self.ordered_elements(op, left, right, &ty, span)
            }
            _ => {
                let problem = format!("kernels cannot compare `{}` in this way", self.unit.describe(&ty));
                Err(self.refuse(span, problem, "compare its parts"))
            }
        }
    }

    /// The first elements that differ decide, and else the lengths.
    fn ordered_elements(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
        ty: &Type,
        span: Span,
    ) -> Flow<Expr> {
        let (left, right) = (self.sequence(left, ty, span)?, self.sequence(right, ty, span)?);
        let holds = self.define("", fold(left.length.clone().binary(op, right.length.clone())), true);
        let variable = holds.as_variable().expect("it was just defined");
        let common = self.steady(fold(left.length.clone().binary(BinaryOp::Min, right.length.clone())));
        self.for_each_index(common.clone(), |lowerer, step| {
            let index = lowerer.steady(common - lowerer.index(1) - step);
            let [equal, less] = [BinaryOp::Equal, BinaryOp::Less].map(|op| {
                lowerer.compare(op, left.at(index.clone()), right.at(index.clone()), &ty.inner(), span)
            });
            lowerer.emit(Statement::Assign(variable, either(less?, both(equal?, holds.clone()))));
            Ok(())
        })?;
        Ok(holds)
    }

    fn same_elements(&mut self, left: Value, right: Value, ty: &Type, span: Span) -> Flow<Expr> {
        let (left, right) = (self.sequence(left, ty, span)?, self.sequence(right, ty, span)?);
        let same = self.define("", fold(left.length.clone().equals(right.length.clone())), true);
        let variable = same.as_variable().expect("it was just defined");
        self.for_each_index(
            fold(left.length.clone().binary(BinaryOp::Min, right.length.clone())),
            |lowerer, index| {
                let equal = lowerer.compare(
                    BinaryOp::Equal,
                    left.at(index.clone()),
                    right.at(index),
                    &ty.inner(),
                    span,
                )?;
                lowerer.emit(Statement::Assign(variable, same.clone() & equal));
                Ok(())
            },
        )?;
        Ok(same)
    }
}
