//! Floats as bits, with Rust's results. A NaN result is the quiet one with no payload.
//!
//! An operation finds at least one digit more than the result has, and below those a *sticky* bit that says whether
//! anything else was dropped. That is all that rounding to nearest needs to know.

use super::{Bits, mask};
use crate::{Format, Unit};

#[derive(Clone, Copy)]
pub(crate) struct Float<'a> {
    pub bits: Bits<'a>,
    pub format: Format,
}

/// A finite number. The exponent is biased and signed, and is that of the top digit, which may be zero.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub sign: Bits<'a>,
    pub exponent: Bits<'a>,
    pub digits: Bits<'a>,
}

impl Format {
    pub(super) fn bias(self) -> u128 {
        mask(self.exponent - 1)
    }

    /// The width of [`Parts::exponent`], which holds that of any product or quotient.
    pub(crate) fn wide_exponent(self) -> u32 {
        self.exponent + 3
    }

    fn infinity(self) -> u128 {
        mask(self.exponent) << self.fraction
    }
}

impl<'a> Parts<'a> {
    /// With its top digit set, or else with an exponent below any other's.
    fn normalised(self) -> Self {
        let (zeros, digits) = self.digits.normalised();
        let exponent = self.exponent - zeros.resize(self.exponent.width());
        let least = exponent.like(3 << (exponent.width() - 2));
        Self { exponent: self.digits.is_zero().select(least, exponent), digits, ..self }
    }

    /// The sum of two with as many digits, of which the one with the larger exponent has its top digit set.
    fn plus(self, other: Self) -> Self {
        let (swaps, subtracts) = (self.exponent.less_signed(other.exponent), self.sign ^ other.sign);
        let distance = swaps.select(other.exponent - self.exponent, self.exponent - other.exponent);
        let width = self.digits.width() + 4;
        let large = swaps.select(other.digits, self.digits).padded(3).resize(width);
        let small =
            swaps.select(self.digits, other.digits).padded(3).shift_right_sticky(distance).resize(width);
        let (sum, difference) = (large + small, large - small);
        let crosses = subtracts & difference.top(1);
        let digits = subtracts.select(crosses.select(small - large, difference), sum);
        let sign = swaps.select(other.sign, self.sign) ^ crosses;
        let exponent = swaps.select(other.exponent, self.exponent) + self.exponent.like(1);
        Self { sign: digits.is_zero().select(self.sign & other.sign, sign), exponent, digits }
    }

    /// The nearest float, with ties to even, from logic of its own.
    pub fn nearest(self, format: Format) -> Float<'a> {
        let Format { exponent: field_bits, fraction } = format;
        let (zeros, digits) = self.digits.normalised();
        let exponent = self.exponent - zeros.resize(self.exponent.width());
        let digits = digits.padded((fraction + 3).saturating_sub(digits.width()));
        let rest = digits.slice(0, digits.width() - fraction - 2);
        let digits = digits.top(fraction + 2).above(!rest.is_zero());

        let (zero, one) = (exponent.like(0), exponent.like(1));
        let is_tiny = exponent.less_signed(one);
        let digits = digits.shift_right_sticky(is_tiny.select(one - exponent, zero));
        let truncated = is_tiny.select(zero, exponent).resize(field_bits).above(digits.slice(2, fraction));
        // Rounding up past the last fraction adds one to the exponent.
        let rounded = truncated + (digits.bit(1) & (digits.bit(0) | digits.bit(2))).resize(truncated.width());
        let is_finite = exponent.less_signed(exponent.like(mask(field_bits)));
        let magnitude = is_finite.select(rounded, rounded.like(format.infinity()));
        Float { bits: self.sign.above(self.digits.is_zero().select(magnitude.like(0), magnitude)), format }
    }

    /// As [`Self::nearest`], from a unit that others share.
    pub fn packed(self, format: Format) -> Float<'a> {
        let width = self.digits.width().next_multiple_of(32);
        let operands = [self.sign, self.exponent, self.digits.padded(width - self.digits.width())];
        Float {
            bits: self.sign.builder.operate(Unit::Pack(format, width), format.width(), &operands),
            format,
        }
    }
}

impl<'a> Float<'a> {
    pub fn with(self, bits: Bits<'a>) -> Self {
        Self { bits, ..self }
    }

    pub fn sign(self) -> Bits<'a> {
        self.bits.top(1)
    }

    pub fn magnitude(self) -> Bits<'a> {
        self.bits.slice(0, self.format.width() - 1)
    }

    pub(super) fn field(self) -> Bits<'a> {
        self.bits.slice(self.format.fraction, self.format.exponent)
    }

    fn is_finite(self) -> Bits<'a> {
        !self.field().equals(self.field().like(u128::MAX))
    }

    fn is_zero(self) -> Bits<'a> {
        self.magnitude().is_zero()
    }

    pub fn is_nan(self) -> Bits<'a> {
        !self.is_finite() & !self.bits.slice(0, self.format.fraction).is_zero()
    }

    pub fn negated(self) -> Self {
        self.with((!self.sign()).above(self.magnitude()))
    }

    pub(super) fn parts(self) -> Parts<'a> {
        let (field, is_subnormal) = (self.field(), self.field().is_zero());
        let exponent = field.from(1).above(field.bit(0) | is_subnormal).resize(self.format.wide_exponent());
        let digits = (!is_subnormal).above(self.bits.slice(0, self.format.fraction));
        Parts { sign: self.sign(), exponent, digits }
    }

    /// Its parts with the top digit set, unless it is zero.
    fn unpacked(self) -> Parts<'a> {
        let parts = self.parts();
        let width = parts.digits.width();
        let both = self.bits.builder.operate(Unit::Normalise(width), width + 7, &[parts.digits]);
        let exponent = parts.exponent - both.from(width).resize(parts.exponent.width());
        Parts { exponent, digits: both.slice(0, width), ..parts }
    }

    /// Itself, unless it is to be NaN or else an infinity of this sign.
    fn unless(self, is_nan: Bits<'a>, is_infinite: Bits<'a>, sign: Bits<'a>) -> Self {
        let Format { exponent, fraction } = self.format;
        let special = (sign & !is_nan).above(self.bits.builder.constant(exponent, u128::MAX));
        self.with((is_nan | is_infinite).select(special.above(is_nan).padded(fraction - 1), self.bits))
    }

    pub fn equals(self, other: Self) -> Bits<'a> {
        !self.is_nan() & (self.bits.equals(other.bits) | self.is_zero() & other.is_zero())
    }

    pub fn less(self, other: Self) -> Bits<'a> {
        let (left, right) = (self.magnitude(), other.magnitude());
        let by_sign = self.sign().select(!other.sign() | right.less(left), !other.sign() & left.less(right));
        by_sign & !(self.is_nan() | other.is_nan() | self.is_zero() & other.is_zero())
    }

    pub fn min(self, other: Self) -> Self {
        self.with((self.is_nan() | other.less(self)).select(other.bits, self.bits))
    }

    pub fn max(self, other: Self) -> Self {
        self.with((self.is_nan() | self.less(other)).select(other.bits, self.bits))
    }

    /// The result of one of the three operators on floats.
    pub fn operate(unit: fn(Format) -> Unit, operands: &[Self]) -> Self {
        let (first, bits) = (operands[0], operands.iter().map(|operand| operand.bits).collect::<Vec<_>>());
        first.with(first.bits.builder.operate(unit(first.format), first.format.width(), &bits))
    }

    /// The logic of [`Unit::FloatAdd`].
    pub fn sum(self, other: Self) -> Self {
        let cancels = !self.is_finite() & !other.is_finite() & (self.sign() ^ other.sign());
        self.parts().plus(other.parts()).nearest(self.format).unless(
            self.is_nan() | other.is_nan() | cancels,
            !(self.is_finite() & other.is_finite()),
            self.is_finite().select(other.sign(), self.sign()),
        )
    }

    /// The exact product, whether it is NaN instead, and whether a factor is not finite.
    fn exact_product(self, other: Self) -> (Parts<'a>, Bits<'a>, Bits<'a>) {
        let (left, right) = (self.parts(), other.parts());
        let exponent = left.exponent + right.exponent - left.exponent.like(self.format.bias() - 1);
        let digits = left.digits.product(right.digits, 2 * left.digits.width());
        let is_special = !(self.is_finite() & other.is_finite());
        let is_nan = self.is_nan() | other.is_nan() | is_special & (self.is_zero() | other.is_zero());
        (Parts { sign: left.sign ^ right.sign, exponent, digits }, is_nan, is_special)
    }

    /// The logic of [`Unit::FloatMultiply`].
    pub fn product(self, other: Self) -> Self {
        let (product, is_nan, is_special) = self.exact_product(other);
        product.nearest(self.format).unless(is_nan, is_special, product.sign)
    }

    /// The logic of [`Unit::FloatMulAdd`].
    pub fn fused(self, factor: Self, term: Self) -> Self {
        let (product, is_nan, is_special) = self.exact_product(factor);
        let narrow = term.parts().normalised();
        let wide = Parts { digits: narrow.digits.padded(narrow.digits.width()), ..narrow };
        let cancels = is_special & !term.is_finite() & (product.sign ^ term.sign());
        product.normalised().plus(wide).nearest(self.format).unless(
            is_nan | term.is_nan() | cancels,
            is_special | !term.is_finite(),
            is_special.select(product.sign, term.sign()),
        )
    }

    pub fn divide(self, divisor: Self, when: Bits<'a>) -> Self {
        let (top, bottom) = (self.unpacked(), divisor.unpacked());
        let (width, steps) = (self.format.fraction + 1, self.format.fraction + 3);
        let operands = [top.digits.from(1).resize(width), top.digits.bit(0).padded(steps - 1), bottom.digits];
        let both = when.builder.compute(Unit::Divide { width, steps }, width + steps, when, &operands);
        let digits = both.slice(0, steps).above(!both.from(steps).is_zero());
        let quotient = Parts {
            sign: top.sign ^ bottom.sign,
            exponent: top.exponent - bottom.exponent + top.exponent.like(self.format.bias()),
            digits: divisor.is_finite().select(digits, digits.like(0)),
        };
        let is_undefined = self.is_zero() & divisor.is_zero() | !self.is_finite() & !divisor.is_finite();
        quotient.packed(self.format).unless(
            self.is_nan() | divisor.is_nan() | is_undefined,
            !self.is_finite() | divisor.is_zero(),
            quotient.sign,
        )
    }

    pub fn sqrt(self, when: Bits<'a>) -> Self {
        let (parts, steps) = (self.unpacked(), self.format.fraction + 2);
        // The bias is odd, so this has the parity of the true exponent. The radicand has two digits before its point.
        let doubled = parts.exponent + parts.exponent.like(self.format.bias());
        let radicand = parts.digits.padded(steps + 1);
        let radicand = doubled.bit(0).select(radicand, radicand.from(1).resize(2 * steps));
        let digits = when.builder.compute(Unit::Root { steps }, steps + 1, when, &[radicand]);
        let root = Parts { exponent: doubled.from(1).resize_signed(doubled.width()), digits, ..parts };
        root.packed(self.format).unless(
            self.is_nan() | self.sign() & !self.is_zero(),
            !self.is_finite(),
            self.sign(),
        )
    }

    /// The nearest float of another format.
    pub fn convert(self, format: Format) -> Self {
        let parts = self.parts();
        let width = parts.exponent.width().max(format.wide_exponent());
        let exponent = parts.exponent.resize(width)
            + parts.exponent.resize(width).like(format.bias().wrapping_sub(self.format.bias()));
        // Beyond these the result is zero or infinite all the same, and the exponent fits.
        let most = 2 << format.exponent;
        let (least, most) = (-exponent.like(most), exponent.like(most));
        let clamped =
            exponent.less_signed(least).select(least, most.less_signed(exponent).select(most, exponent));
        let exponent = if width > format.wide_exponent() { clamped } else { exponent };
        let parts = Parts { exponent: exponent.resize(format.wide_exponent()), ..parts };
        parts.packed(format).unless(self.is_nan(), !self.is_finite(), self.sign())
    }

    pub fn from_integer(number: Bits<'a>, signed: bool, format: Format) -> Self {
        let sign = if signed { number.top(1) } else { number.builder.bit(false) };
        let digits = number.negated_if(sign);
        let digits = digits.resize(digits.significant());
        let exponent =
            number.builder.constant(format.wide_exponent(), format.bias() + u128::from(digits.width()) - 1);
        Parts { sign, exponent, digits }.packed(format)
    }
}
