//! Sums, differences, products and quotients of 64 bits, built from parts that NVIDIA's compiler (580) gets right.

use super::hiding::{Disguise, NVIDIA, on_nvidia};
use crate::ir::{BinaryOp, Builder, Expr, MachineOp, ScalarType};

/// An estimate is made this much too small, which outweighs the roundings of its two conversions, its product and
/// a division with Vulkan's error of 2.5 ulp. So it never exceeds the quotient, and has more than 18 good bits.
const SHORTFALL: f64 = 1.0 / (1 << 19) as f64;
/// After this many estimates, what is left of a 64-bit quotient is below 2.
const ESTIMATES: usize = 4;
const WIDE: ScalarType = ScalarType::U64;

impl Disguise {
    /// An operation on integers, unless the driver's own instruction will do. `constant` is the right operand, if known.
    pub fn wide_binary(
        &mut self,
        code: &mut Builder<'_>,
        op: BinaryOp,
        operands: &mut [Expr; 2],
        constant: Option<u64>,
    ) -> Option<Expr> {
        use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
        let is_shift = constant.is_some_and(|divisor| divisor.is_power_of_two() && divisor < 1 << 63);
        let applies =
            matches!(op, Add | Subtract | Multiply) || matches!(op, Divide | Remainder) && !is_shift;
        if operands[0].ty.bits() != 64 || !applies {
            return None;
        }
        let [left, right] = operands.each_mut().map(|operand| code.atom(operand.take()));
        let plain = left.clone().binary(op, right.clone());
        Some(match op {
            Add | Subtract => on_nvidia().select(self.by_halves(code, op, left, right), plain),
            // A factor that is known to be 0 or 1 makes the product a selection, which tests the wrong bits.
            Multiply if constant.is_some() => self.blurred(code, left, NVIDIA) * right,
            // The driver takes `a as u64 * b as u64 > u32::MAX as u64` for a test of overflow, and fails to compile it.
            Multiply => {
                let product = self.blurred(code, left, NVIDIA) * self.blurred(code, right, NVIDIA);
                self.kept_wide(code, product)
            }
            _ => code.choose(on_nvidia(), |code| self.by_magnitudes(code, op, left, right), plain),
        })
    }

    /// The driver takes `if a < b { 0 } else { a - b }` and the like for saturating arithmetic, which it then does
    /// in 32 bits. It does not recognise a sum or difference that is made of two.
    fn by_halves(&mut self, code: &mut Builder<'_>, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        let ty = left.ty;
        let ([left_low, left_high], [right_low, right_high]) = (left.halves(), right.halves());
        let low = code.value("", left_low.clone().binary(op, right_low.clone()));
        let compared = [if op == BinaryOp::Add { low.clone() } else { left_low }, right_low];
        let carry = self.binary(code, BinaryOp::Less, compared, Default::default()).cast(ScalarType::U32);
        Expr::join_halves([low, left_high.binary(op, right_high).binary(op, carry)]).cast(ty)
    }

    fn negated(&mut self, code: &mut Builder<'_>, value: Expr) -> Expr {
        self.blurred(code, Expr::constant(value.ty, 0), NVIDIA) - value
    }

    fn by_magnitudes(&mut self, code: &mut Builder<'_>, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        let ty = left.ty;
        let [dividend, divisor] = [left.clone(), right.clone()].map(|mut operand| {
            if ty.is_signed() {
                let both = [operand.clone(), self.negated(code, operand)];
                operand = self.binary(code, BinaryOp::Max, both, Default::default());
            }
            code.atom(operand.cast(WIDE))
        });
        let (quotient, remainder) = self.by_estimates(code, dividend, divisor);
        let result = code.atom(if op == BinaryOp::Divide { quotient } else { remainder }.cast(ty));
        if !ty.is_signed() {
            return result;
        }
        let sign = if op == BinaryOp::Divide { left ^ right } else { left };
        let is_negative =
            self.binary(code, BinaryOp::Less, [sign, Expr::constant(ty, 0)], Default::default());
        is_negative.select(self.negated(code, result.clone()), result)
    }

    /// The quotient and remainder of two `u64`s. The driver divides in a subroutine, and can take the results of
    /// two calls for one value.
    fn by_estimates(&mut self, code: &mut Builder<'_>, dividend: Expr, divisor: Expr) -> (Expr, Expr) {
        const FLOAT: ScalarType = ScalarType::F32;
        let terms = [Expr::constant(FLOAT, FLOAT.float_bits(1.0 - SHORTFALL)), divisor.clone().cast(FLOAT)];
        let reciprocal = code.value("", Expr::machine(FLOAT, MachineOp::Quotient, terms));
        let factor = self.blurred(code, divisor.clone(), NVIDIA);
        let (mut quotient, mut rest) = (Expr::constant(WIDE, 0), dividend);
        for _ in 0..ESTIMATES {
            let estimate =
                Expr::machine(WIDE, MachineOp::Truncate, [rest.clone().cast(FLOAT) * reciprocal.clone()]);
            let estimate = self.kept_wide(code, estimate);
            let estimate = code.value("", estimate);
            rest = code.value("", rest - estimate.clone() * factor.clone());
            quotient = quotient + estimate;
        }
        let fits_again =
            self.binary(code, BinaryOp::LessEqual, [divisor.clone(), rest.clone()], Default::default());
        let fits_again = code.value("", fits_again);
        let less = self.by_halves(code, BinaryOp::Subtract, rest.clone(), divisor);
        (quotient + fits_again.clone().cast(WIDE), fits_again.select(less, rest))
    }
}
