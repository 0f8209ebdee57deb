//! Expressions, and the operators that do not depend on the kind of number.

use crate::writer::{Value, Writer};
use kernel_compiler::ir::{BinaryOp, Expr, ExprKind, ScalarType};
use rspirv::spirv::Op;

impl Writer<'_> {
    pub fn expression(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Constant(bits) if expr.ty.is_float() => self.float_constant(expr.ty, *bits),
            ExprKind::Constant(bits) => self.constant(expr.ty, *bits),
            ExprKind::Variable(variable) => self.read(*variable),
            ExprKind::Argument(index) => self.argument(*index, expr.ty),
            ExprKind::Captured(_) => unreachable!("a GPU entry point reads captured values as inputs"),
            ExprKind::Load(place) => self.load(place, expr.ty),
            ExprKind::Unary(op, operand) => match self.expression(operand) {
                // Intel's compiler, as Debian 12 has it, exits on `OpLogicalNot`.
                operand if operand.ty == ScalarType::Bool && self.is_opencl() => {
                    self.with_constant(BinaryOp::Xor, operand, 1)
                }
                operand if operand.ty == ScalarType::Bool => {
                    self.operation(Op::LogicalNot, expr.ty, &[operand])
                }
                operand if operand.ty.is_float() => self.float_unary(*op, operand),
                operand => self.integer_unary(*op, operand),
            },
            ExprKind::Binary(op, left, right) => {
                let operands = (self.expression(left), self.expression(right));
                let wide = self.wide_binary(*op, operands.0, operands.1, right.as_constant());
                let value = wide.unwrap_or_else(|| match right.as_constant() {
                    Some(_) => self.binary(*op, operands.0, operands.1),
                    None => self.disguised_binary(*op, operands.into()),
                });
                match (op, small_constant(left), small_constant(right)) {
                    (BinaryOp::Add, _, Some(term)) => self.note_sum(value, operands.0, term),
                    (BinaryOp::Add, Some(term), _) => self.note_sum(value, operands.1, term),
                    (BinaryOp::Subtract, _, Some(term)) => self.note_sum(value, operands.0, -term),
                    _ => {}
                }
                self.note_alignment(value, expr, &[operands.0, operands.1]);
                value
            }
            ExprKind::Select(operands) => {
                let [condition, then, otherwise] =
                    operands.each_ref().map(|operand| self.expression(operand));
                self.select(condition, then, otherwise)
            }
            ExprKind::Cast(operand) => {
                let operand = self.expression(operand);
                let value = self.disguised_cast(operand, expr.ty);
                self.note_alignment(value, expr, &[operand]);
                value
            }
            ExprKind::Bitcast(operand) => {
                let operand = self.expression(operand);
                self.bitcast(operand, expr.ty)
            }
            ExprKind::Math(function, operands) => {
                let operands: Vec<Value> = operands.iter().map(|operand| self.expression(operand)).collect();
                self.math(*function, &operands)
            }
            ExprKind::Query(query) => self.query(*query, expr.ty),
        }
    }

    /// Remembers that `sum` is `base + term`, so that an access can take the term as an immediate offset.
    fn note_sum(&mut self, sum: Value, base: Value, term: i64) {
        let terms = match self.body.sums.get(&base.id) {
            Some(&(inner, earlier)) if (earlier + term).abs() < MOST_OFFSET => (inner, earlier + term),
            _ => (base, term),
        };
        self.body.sums.insert(sum.id, terms);
    }

    /// An index as a value and a constant to add to it.
    pub fn base_and_offset(&self, index: Value) -> (Value, i64) {
        self.body.sums.get(&index.id).copied().unwrap_or((index, 0))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let [left, right] = self.disguised_operands(op, [left, right]);
        if left.ty.is_float() {
            return self.float_binary(op, left, right);
        }
        if left.ty.is_integer() {
            let result = self.integer_binary(op, left, right);
            if matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::Divide) {
                self.body.computed.insert(result.id);
            }
            return result;
        }
        let op = match op {
            BinaryOp::And | BinaryOp::Min => Op::LogicalAnd,
            BinaryOp::Or | BinaryOp::Max => Op::LogicalOr,
            BinaryOp::Xor | BinaryOp::NotEqual => Op::LogicalNotEqual,
            BinaryOp::Equal => Op::LogicalEqual,
            _ => unreachable!("{op:?} is not defined on bool"),
        };
        self.operation(op, ScalarType::Bool, &[left, right])
    }

    /// `left op right`, for a constant with the bits `right` and the type of `left`.
    pub fn with_constant(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.constant(left.ty, right);
        self.binary(op, left, right)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.operation(Op::Select, then.ty, &[condition, then, otherwise])
    }

    /// Rust's `as`. To `bool` it is `!= 0`.
    pub fn cast(&mut self, value: Value, to: ScalarType) -> Value {
        match (value.ty, to) {
            (from, _) if from == to => value,
            (ScalarType::Bool, _) => {
                let one = self.constant(to, if to.is_float() { to.float_bits(1.0) } else { 1 });
                let zero = self.constant(to, 0);
                self.select(value, one, zero)
            }
            (_, ScalarType::Bool) => self.with_constant(BinaryOp::NotEqual, value, 0),
            (from, _) if from.is_float() && to.is_float() => self.conversion(Op::FConvert, value, to),
            (from, _) if from.is_float() => self.saturating_cast(value, to),
            (from, _) if to.is_float() => {
                let value = self.disguised_for_conversion(value);
                self.conversion(if from.is_signed() { Op::ConvertSToF } else { Op::ConvertUToF }, value, to)
            }
            _ => self.integer_cast(value, to),
        }
    }

    /// The same register, seen as another type that has registers of its width.
    pub fn bitcast(&mut self, value: Value, to: ScalarType) -> Value {
        if self.value_type(value.ty) == self.value_type(to) {
            return Value { id: value.id, ty: to };
        }
        self.operation(Op::Bitcast, to, &[value])
    }

    /// The value of type `ty` whose bits are the low ones of the unsigned integer `bits`.
    pub fn value_of_bits(&mut self, bits: Value, ty: ScalarType) -> Value {
        if !ty.is_float() {
            return self.cast(bits, ty);
        }
        let bits = self.cast(bits, ScalarType::integer(ty.bits(), false));
        self.bitcast(bits, ty)
    }
}

/// The bound on a constant term that is worth folding into an address.
const MOST_OFFSET: i64 = kernel_compiler::ir::Place::MOST_OFFSET as i64;

/// A small constant of 32 or 64 bits, read as signed.
fn small_constant(expr: &Expr) -> Option<i64> {
    let number = ScalarType::integer(expr.ty.bits(), true).number(expr.as_constant()?);
    (expr.ty.is_integer() && expr.ty.bits() >= 32 && number.abs() < MOST_OFFSET.into())
        .then_some(number as i64)
}
