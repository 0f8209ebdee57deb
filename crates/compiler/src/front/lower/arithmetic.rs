//! Arithmetic and casts, with the checks of a release build.

use super::folding::{add, either, fold, not};
use super::{Flow, Lowerer, Stop, Value};
use crate::front::library;
use crate::front::tree::{Node, Operator};
use crate::front::types::{Head, Type};
use crate::ir::{BinaryOp, Expr, ScalarType, UnaryOp};
use proc_macro2::Span;

pub(super) fn is_overloaded(types: &[Type]) -> bool {
    types.iter().any(|ty| ty.peeled().is_defined())
}

impl Lowerer<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Node, span: Span) -> Flow<Value> {
        let (value, ty) = (self.value(operand)?, [self.type_of(operand)]);
        if is_overloaded(&ty) {
            return self.call_trait(library::unary_trait(op), &ty, vec![value], span);
        }
        let operand = self.as_scalar(value, span)?;
        match op {
            UnaryOp::Not if !operand.ty.is_float() => Ok(Value::Scalar(not(operand))),
            UnaryOp::Negate if operand.ty != ScalarType::Bool => Ok(Value::Scalar(fold(operand.unary(op)))),
            _ => Err(self.mistyped(span)),
        }
    }

    pub(super) fn binary(&mut self, operator: Operator, left: &Node, right: &Node) -> Flow<Value> {
        let (types, span) = ([left, right].map(|node| self.type_of(node)), left.span);
        let (left, right) = self.pair(left, right)?;
        if operator.op.is_comparison() {
            return self.comparison(operator, left, right, &types, span).map(Value::Scalar);
        }
        if is_overloaded(&types) {
            return self.call_trait(
                library::binary_trait(operator.op, false),
                &types,
                vec![left, right],
                span,
            );
        }
        let (left, right) = (self.as_scalar(left, span)?, self.as_scalar(right, span)?);
        self.arithmetic(operator.op, left, right, span).map(Value::Scalar)
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Flow<Expr> {
        use BinaryOp::{And, Divide, Or, Remainder, RotateLeft, ShiftLeft, ShiftRight, Xor};
        let ty = left.ty;
        match op {
            ShiftLeft | ShiftRight | RotateLeft if ty.is_integer() && right.ty.is_integer() => {
                Ok(fold(left.binary(op, fold(right.cast(ScalarType::U32)))))
            }
            ShiftLeft | ShiftRight | RotateLeft => Err(self.mistyped(span)),
            _ if ty != right.ty => Err(self.mistyped(span)),
            And | Or | Xor if ty.is_float() => Err(self.mistyped(span)),
            And | Or | Xor => Ok(fold(left.binary(op, right))),
            _ if ty == ScalarType::Bool => Err(self.mistyped(span)),
            Divide | Remainder if ty.is_integer() => Ok(self.divide(op, left, right, span)),
            _ => Ok(fold(left.binary(op, right))),
        }
    }

    fn divide(&mut self, op: BinaryOp, mut left: Expr, right: Expr, span: Span) -> Expr {
        let (by_zero, overflow) = match op {
            BinaryOp::Divide => ("attempt to divide by zero", "attempt to divide with overflow"),
            _ => (
                "attempt to calculate the remainder with a divisor of zero",
                "attempt to calculate the remainder with overflow",
            ),
        };
        let (ty, right) = (left.ty, self.repeatable(right));
        let differs = |expr: &Expr, number| fold(expr.clone().differs(Expr::integer(ty, number)));
        self.check(differs(&right, 0), by_zero, [], span);
        if ty.is_signed() && differs(&right, -1).as_constant() != Some(1) {
            left = self.repeatable(left);
            self.check(either(differs(&left, ty.limits().0), differs(&right, -1)), overflow, [], span);
        }
        fold(left.binary(op, right))
    }

    pub(super) fn cast(&mut self, operand: &Node, ty: &Type) -> Flow<Value> {
        let (value, from) = (self.value(operand)?, self.type_of(operand));
        match (value, from.head, ty.scalar()) {
            (value, ..) if from == *ty => Ok(value),
            // A `char`, or a `u128`, whose low half comes last.
            (Value::Fields(mut parts), Head::Adt(id), _)
                if self.unit.standard_module(id) == Some("primitive") =>
            {
                let low = self.as_scalar(parts.pop().unwrap_or(Value::unit()), operand.span)?;
                self.cast_integer(low, ty, operand.span)
            }
            (Value::Scalar(number), Head::Scalar(_), None) => self.cast_integer(number, ty, operand.span),
            (Value::Scalar(index), Head::Tag(id), Some(to)) if to.is_integer() => {
                self.discriminant(id, index, to).map(Value::Scalar)
            }
            (Value::Scalar(expr), Head::Scalar(_), Some(to)) if to != ScalarType::Bool => {
                Ok(Value::Scalar(fold(expr.cast(to))))
            }
            _ => Err(self.mistyped(operand.span)),
        }
    }

    /// A cast to or from a `char` or a `u128`.
    fn cast_integer(&mut self, number: Expr, ty: &Type, span: Span) -> Flow<Value> {
        let parts = match (ty.head, ty.scalar()) {
            _ if number.ty.is_float() || ty.scalar().is_some_and(ScalarType::is_float) => {
                return Err(self.refuse(
                    span,
                    "kernels cannot cast between `u128` and a float",
                    "cast through `u64`",
                ));
            }
            (_, Some(to)) => return Ok(Value::Scalar(fold(number.cast(to)))),
            (Head::WIDE, _) if number.ty.is_signed() => {
                let extended = self.repeatable(fold(number.cast(ScalarType::I64)));
                let sign = fold(extended.clone().binary(BinaryOp::ShiftRight, Expr::word(63)));
                [sign, extended].map(|half| fold(half.cast(ScalarType::U64))).to_vec()
            }
            (Head::WIDE, _) => vec![Expr::constant(ScalarType::U64, 0), fold(number.cast(ScalarType::U64))],
            (Head::Adt(id), _) if self.unit.standard_module(id) == Some("primitive") => {
                vec![fold(number.cast(ScalarType::U32))]
            }
            _ => return Err(self.mistyped(span)),
        };
        Ok(Value::Fields(parts.into_iter().map(Value::Scalar).collect()))
    }

    /// The discriminant of the variant with this index, as a `ty`.
    pub(super) fn discriminant(&mut self, id: usize, index: Expr, ty: ScalarType) -> Flow<Expr> {
        let values = self.unit.discriminants(id).ok_or(Stop::Refused)?;
        if values.iter().zip(values[0]..).all(|(value, next)| *value == next) {
            return Ok(add(fold(index.cast(ty)), Expr::integer(ty, values[0])));
        }
        let list = Value::List(values.iter().map(|&value| Value::Scalar(Expr::integer(ty, value))).collect());
        let array = Type::new(
            Head::Array,
            [ty.into(), Head::Constant(self.unit.usize(), values.len() as u64).into()],
        );
        let table = self.sequence(list, &array, self.span)?;
        let index = self.repeatable(fold(index.cast(self.unit.usize())));
        self.as_scalar(self.element(&table, index), self.span)
    }
}
