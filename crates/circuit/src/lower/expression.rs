//! Rust's operators as logic.

use super::Lowering;
use crate::graph::Signal;
use crate::logic::Bits;
use crate::logic::floats::Float;
use crate::{Format, Unit};
use kernel_abi::{ParameterKind, ScalarType};
use kernel_compiler::ir::{BinaryOp, Expr, ExprKind, MachineOp, MathFn, UnaryOp};

fn format(ty: ScalarType) -> Result<Format, String> {
    match ty {
        ScalarType::F32 => Ok(Format::SINGLE),
        ScalarType::F64 => Ok(Format::DOUBLE),
        other => Err(format!("a circuit has no arithmetic on `{}`", other.name())),
    }
}

fn lacking(operation: impl std::fmt::Debug, ty: ScalarType) -> String {
    format!("a circuit has no `{operation:?}` of `{}`", ty.name())
}

impl<'a> Lowering<'a> {
    pub(super) fn value(&self, expr: &Expr) -> Result<Bits<'a>, String> {
        let (ty, width) = (expr.ty, expr.ty.bits());
        Ok(match &expr.kind {
            ExprKind::Constant(bits) => self.builder.constant(width, (*bits).into()),
            ExprKind::Variable(variable) => self.read(*variable),
            ExprKind::Argument(index) => self.argument(*index as usize, ty),
            ExprKind::Load(place) => self.load(place, width)?,
            ExprKind::Unary(op, operand) => unary(*op, operand.ty, self.value(operand)?)
                .ok_or_else(|| lacking(op, operand.ty))?
                .resize(width),
            ExprKind::Binary(op, left, right) if left.ty.is_float() => self
                .on_floats(*op, self.float(left)?, self.float(right)?)
                .ok_or_else(|| lacking(op, left.ty))?,
            ExprKind::Binary(op, left, right) => {
                self.on_integers(*op, left.ty.is_signed(), self.value(left)?, self.value(right)?)
            }
            ExprKind::Select(operands) => {
                let [condition, then, otherwise] = &**operands;
                self.value(condition)?.select(self.value(then)?, self.value(otherwise)?)
            }
            ExprKind::Cast(operand) => match (operand.ty.is_float(), ty.is_float()) {
                (true, true) => self.float(operand)?.convert(format(ty)?).bits,
                (true, false) => self.float(operand)?.to_integer(width, ty.is_signed()),
                (false, true) => {
                    Float::from_integer(self.value(operand)?, operand.ty.is_signed(), format(ty)?).bits
                }
                _ if operand.ty.is_signed() => self.value(operand)?.resize_signed(width),
                _ => self.value(operand)?.resize(width),
            },
            ExprKind::Bitcast(operand) => self.value(operand)?,
            ExprKind::Math(function, operands) => {
                let operands =
                    operands.iter().map(|operand| self.float(operand)).collect::<Result<Vec<_>, _>>()?;
                match function {
                    MathFn::Sqrt => operands[0].sqrt(self.is_reached()).bits,
                    MathFn::MulAdd => Float::operate(Unit::FloatMulAdd, &operands).bits,
                    _ if function.is_exact() => operands[0].to_whole(*function).bits,
                    _ => return Err(lacking(function, ty)),
                }
            }
            ExprKind::Machine(op, operands) if ty.is_float() => {
                let (operand, when) = (self.float(&operands[0])?, self.is_reached());
                match op {
                    MachineOp::Reciprocal => operand.like(1.0).divide(operand, when).bits,
                    MachineOp::InverseRoot => operand.like(1.0).divide(operand.sqrt(when), when).bits,
                    MachineOp::Estimate(MathFn::Exp2) if ty == ScalarType::F32 => {
                        operand.estimate_exp2().bits
                    }
                    _ => return Err(lacking(op, ty)),
                }
            }
            other => return Err(lacking(other, ty)),
        })
    }

    fn float(&self, expr: &Expr) -> Result<Float<'a>, String> {
        Ok(Float { bits: self.value(expr)?, format: format(expr.ty)? })
    }

    fn argument(&self, index: usize, ty: ScalarType) -> Bits<'a> {
        let ports = &self.kernel.ports[index];
        let is_buffer = matches!(self.kernel.info.parameters[index].kind, ParameterKind::Buffer { .. });
        let words = ports[usize::from(is_buffer)..]
            .iter()
            .map(|&offset| self.builder.signal(32, Signal::Argument(offset)));
        let words = words.reduce(|low, high| high.above(low)).expect("an argument has a port");
        if ty == ScalarType::Bool { !words.is_zero() } else { words.resize(ty.bits()) }
    }

    fn on_integers(&self, op: BinaryOp, signed: bool, left: Bits<'a>, right: Bits<'a>) -> Bits<'a> {
        let width = left.width();
        let less = |left: Bits<'a>, right| if signed { left.less_signed(right) } else { left.less(right) };
        let sign = |number: Bits<'a>| if signed { number.top(1) } else { self.builder.bit(false) };
        let distance = || right.resize(width.ilog2());
        match op {
            BinaryOp::Add => left + right,
            BinaryOp::Subtract => left - right,
            BinaryOp::Multiply => left.times(right, width),
            BinaryOp::Divide | BinaryOp::Remainder => {
                let [dividend, divisor] = [left, right].map(|number| number.negated_if(sign(number)));
                let (quotient, remainder) = dividend.divide(divisor, self.is_reached());
                match op {
                    BinaryOp::Divide => quotient.negated_if(sign(left) ^ sign(right)),
                    _ => remainder.negated_if(sign(left)),
                }
            }
            BinaryOp::Min if !signed => left.min(right),
            BinaryOp::Min => less(left, right).select(left, right),
            BinaryOp::Max => less(left, right).select(right, left),
            BinaryOp::And => left & right,
            BinaryOp::Or => left | right,
            BinaryOp::Xor => left ^ right,
            BinaryOp::ShiftLeft => left.shift_left(distance()),
            BinaryOp::ShiftRight if signed => left.shift_right_signed(distance()),
            BinaryOp::ShiftRight => left.shift_right(distance()),
            BinaryOp::RotateLeft => left.above(left).shift_left(distance()).top(width),
            BinaryOp::Equal => left.equals(right),
            BinaryOp::NotEqual => !left.equals(right),
            BinaryOp::Less => less(left, right),
            BinaryOp::LessEqual => !less(right, left),
        }
    }

    fn on_floats(&self, op: BinaryOp, left: Float<'a>, right: Float<'a>) -> Option<Bits<'a>> {
        Some(match op {
            BinaryOp::Add => Float::operate(Unit::FloatAdd, &[left, right]).bits,
            BinaryOp::Subtract => Float::operate(Unit::FloatAdd, &[left, right.negated()]).bits,
            BinaryOp::Multiply => Float::operate(Unit::FloatMultiply, &[left, right]).bits,
            BinaryOp::Divide => left.divide(right, self.is_reached()).bits,
            BinaryOp::Min => left.min(right).bits,
            BinaryOp::Max => left.max(right).bits,
            BinaryOp::Equal => left.equals(right),
            BinaryOp::NotEqual => !left.equals(right),
            BinaryOp::Less => left.less(right),
            BinaryOp::LessEqual => left.less(right) | left.equals(right),
            _ => return None,
        })
    }
}

fn unary(op: UnaryOp, ty: ScalarType, operand: Bits<'_>) -> Option<Bits<'_>> {
    let unsigned = || operand.slice(0, operand.width() - 1);
    Some(match op {
        UnaryOp::Negate if ty.is_float() => (!operand.top(1)).above(unsigned()),
        UnaryOp::Abs if ty.is_float() => unsigned(),
        UnaryOp::Negate => -operand,
        UnaryOp::Abs if ty.is_signed() => operand.magnitude(),
        UnaryOp::Abs => operand,
        UnaryOp::Not => !operand,
        UnaryOp::CountOnes => operand.count_ones(),
        UnaryOp::LeadingZeros => operand.leading_zeros(),
        UnaryOp::TrailingZeros => operand.reversed().leading_zeros(),
        UnaryOp::ReverseBits => operand.reversed(),
        _ => return None,
    })
}
