//! From floats to whole numbers, and the one estimate of the float library that no exact operation gives.

use super::floats::Float;
use super::{Bits, bits_for, mask};
use crate::{Format, Unit};
use kernel_compiler::ir::MathFn;

impl<'a> Float<'a> {
    /// Rust's `as`, to an integer of this width.
    pub fn to_integer(self, width: u32, signed: bool) -> Bits<'a> {
        let parts = self.parts();
        let (digits, own) = (parts.digits, parts.digits.width());
        let digits = if own < width { digits.padded(width - own) } else { digits.top(width) };
        let distance = parts.exponent.like(self.format.bias() + u128::from(width) - 1) - parts.exponent;
        let magnitude = digits.shift_right(distance);
        let (whole, limit) = match signed {
            true => (magnitude.negated_if(parts.sign), parts.sign.above((!parts.sign).repeat(width - 1))),
            false => (magnitude & (!parts.sign).repeat(width), (!parts.sign).repeat(width)),
        };
        let saturates = distance.less_signed(distance.like(signed.into()));
        self.is_nan().select(whole.like(0), saturates.select(limit, whole))
    }

    /// `floor`, `ceil`, `trunc`, `round` or `round_ties_even`.
    pub fn to_whole(self, function: MathFn) -> Self {
        let (fraction, bias) = (self.format.fraction, self.format.bias());
        let (field, magnitude) = (self.field(), self.magnitude());
        let is_small = field.less(field.like(bias));
        let is_whole = !field.less(field.like(bias + u128::from(fraction)));
        let exponent = (field - field.like(bias)).resize(bits_for(fraction.into()));
        let below = magnitude.like(mask(fraction)).shift_right(exponent);

        // The magnitude lies between `toward` and `toward + step`. `rest` and `half` compare as its distance from
        // the first and one half do.
        let one = magnitude.like(bias << fraction);
        let step = is_small.select(one, magnitude.like(1 << fraction).shift_right(exponent));
        let toward = is_small.select(magnitude.like(0), magnitude & !below);
        let rest = is_small.select(magnitude, magnitude & below);
        let half = is_small.select(magnitude.like((bias - 1) << fraction), step.from(1).resize(step.width()));
        let goes_further = match function {
            MathFn::Floor => !rest.is_zero() & self.sign(),
            MathFn::Ceil => !rest.is_zero() & !self.sign(),
            MathFn::Round => !rest.less(half),
            // The bias is odd, so the bit of `step` is set in 1.0 as in any other odd number.
            MathFn::RoundTiesEven => half.less(rest) | half.equals(rest) & !(toward & step).is_zero(),
            _ => rest.builder.bit(false),
        };
        let rounded = goes_further.select(toward + step, toward);
        self.with(self.sign().above(is_whole.select(magnitude, rounded)))
    }

    /// A constant of the same format.
    pub fn like(self, number: f64) -> Self {
        let double =
            Self { bits: self.bits.builder.constant(64, number.to_bits().into()), format: Format::DOUBLE };
        double.convert(self.format)
    }

    /// Two to this power within two units in the last place, for an `f32` that is first clamped to 100 either way.
    pub fn estimate_exp2(self) -> Self {
        const DEGREE: i32 = 7;
        let clamped = self.max(self.like(-100.0)).min(self.like(100.0));
        let whole = clamped.to_whole(MathFn::RoundTiesEven);
        let rest = Self::operate(Unit::FloatAdd, &[clamped, whole.negated()]);
        let coefficient =
            |power| self.like(std::f64::consts::LN_2.powi(power) / f64::from((1..=power).product::<i32>()));
        let series = (0..DEGREE).rfold(coefficient(DEGREE), |sum, power| {
            Self::operate(Unit::FloatMulAdd, &[sum, rest, coefficient(power)])
        });
        let field = series.field() + whole.to_integer(self.format.exponent, true);
        let scaled = series.sign().above(field).above(series.bits.slice(0, self.format.fraction));
        self.with(self.is_nan().select(self.bits, scaled))
    }
}
