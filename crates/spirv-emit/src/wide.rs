//! A kernel's 64-bit sums, differences, products and quotients on Vulkan, built from parts that NVIDIA's compiler (580) gets
//! right. The faults that they avoid are listed in `docs/internals/driver-faults.md`.

use crate::Flavour;
use crate::writer::{Value, Writer};
use kernel_compiler::ir::{BinaryOp, ScalarType, UnaryOp};
use rspirv::spirv::Op;

/// An estimate is made this much too small, which outweighs the roundings of its two conversions, its product and
/// a division with Vulkan's error of 2.5 ulp. So it never exceeds the quotient, and has more than 18 good bits.
const SHORTFALL: f64 = 1.0 / (1 << 19) as f64;
/// After this many estimates, what is left of a 64-bit quotient is below 2.
const ESTIMATES: usize = 4;

impl Writer<'_> {
    /// `left op right`, unless the driver's own instruction will do. `constant` is the value of `right`, if known.
    pub fn wide_binary(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
        constant: Option<u64>,
    ) -> Option<Value> {
        if self.flavour != Flavour::Vulkan || !left.ty.is_integer() || left.ty.bits() != 64 {
            return None;
        }
        let is_shift = constant.is_some_and(|divisor| divisor.is_power_of_two() && divisor < 1 << 63);
        match op {
            BinaryOp::Add | BinaryOp::Subtract => Some(self.by_halves(op, left, right)),
            BinaryOp::Divide | BinaryOp::Remainder if !is_shift => Some(self.by_magnitudes(op, left, right)),
            // A factor that is known to be 0 or 1 makes the product a selection, which tests the wrong bits.
            BinaryOp::Multiply if constant.is_some() => {
                let left = self.blurred(left);
                Some(self.binary(op, left, right))
            }
            // The driver takes `a as u64 * b as u64 > u32::MAX as u64` for a test of overflow, and fails to compile it.
            BinaryOp::Multiply => {
                let [left, right] = [left, right].map(|factor| self.blurred(factor));
                let product = self.binary(op, left, right);
                Some(self.kept_wide(product))
            }
            _ => None,
        }
    }

    /// The driver takes `if a < b { 0 } else { a - b }` and the like for saturating arithmetic, which it then does
    /// in 32 bits. It does not recognise a sum or difference that is made of two.
    fn by_halves(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let ([left_low, left_high], [right_low, right_high]) = (self.halves(left), self.halves(right));
        let (low, high) = (self.binary(op, left_low, right_low), self.binary(op, left_high, right_high));
        let carries =
            self.binary(BinaryOp::Less, if op == BinaryOp::Add { low } else { left_low }, right_low);
        let carry = self.cast(carries, ScalarType::U32);
        let high = self.binary(op, high, carry);
        let whole = self.join_halves(low, high);
        self.cast(whole, left.ty)
    }

    fn by_magnitudes(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let [dividend, divisor] = [left, right].map(|operand| {
            let magnitude = self.integer_unary(UnaryOp::Abs, operand);
            self.cast(magnitude, ScalarType::U64)
        });
        let (quotient, remainder) = self.by_estimates(dividend, divisor);
        let result = self.cast(if op == BinaryOp::Divide { quotient } else { remainder }, left.ty);
        if !left.ty.is_signed() {
            return result;
        }
        let sign = if op == BinaryOp::Divide { self.binary(BinaryOp::Xor, left, right) } else { left };
        let is_negative = self.with_constant(BinaryOp::Less, sign, 0);
        let negated = self.integer_unary(UnaryOp::Negate, result);
        self.select(is_negative, negated, result)
    }

    /// The quotient and remainder of two `u64`s. The driver divides in a subroutine, and can take the results of
    /// two calls for one value.
    fn by_estimates(&mut self, dividend: Value, divisor: Value) -> (Value, Value) {
        const FLOAT: ScalarType = ScalarType::F32;
        let operands = [self.constant(FLOAT, FLOAT.float_bits(1.0 - SHORTFALL)), self.cast(divisor, FLOAT)];
        let reciprocal = self.operation(Op::FDiv, FLOAT, &operands);
        let factor = self.blurred(divisor);
        let (mut quotient, mut rest) = (self.constant(ScalarType::U64, 0), dividend);
        for _ in 0..ESTIMATES {
            let operands = [self.cast(rest, FLOAT), reciprocal];
            let estimate = self.operation(Op::FMul, FLOAT, &operands);
            let estimate = self.operation(Op::ConvertFToU, ScalarType::U64, &[estimate]);
            let estimate = self.kept_wide(estimate);
            let taken = self.binary(BinaryOp::Multiply, estimate, factor);
            rest = self.binary(BinaryOp::Subtract, rest, taken);
            quotient = self.binary(BinaryOp::Add, quotient, estimate);
        }
        let fits_again = self.binary(BinaryOp::LessEqual, divisor, rest);
        let last = self.cast(fits_again, ScalarType::U64);
        let less = self.by_halves(BinaryOp::Subtract, rest, divisor);
        (self.binary(BinaryOp::Add, quotient, last), self.select(fits_again, less, rest))
    }
}
