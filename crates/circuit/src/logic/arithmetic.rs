//! Sums, products, quotients and counts of bits.

use super::{Bits, Builder, bits_for};
use crate::Unit;
use crate::graph::Op;
use std::ops::{Add, Neg, Sub};

/// The widest unsigned factor of the multipliers of AMD's, Intel's and Lattice's FPGAs.
const LIMB: u32 = 17;
/// A constant factor with at most this many ones becomes a sum.
const MOST_TERMS: u32 = 3;

impl Add for Bits<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) => self.like(left.wrapping_add(right)),
            (Some(0), _) => other,
            (_, Some(0)) => self,
            _ => self.narrowed(Op::Add, other, self.span(other) + 1),
        }
    }
}

impl Sub for Bits<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let narrow = self.span(other) + 1;
        match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) => self.like(left.wrapping_sub(right)),
            (_, Some(0)) => self,
            _ if self == other => self.like(0),
            _ if narrow < self.width() => {
                (self.resize(narrow) - other.resize(narrow)).resize_signed(self.width())
            }
            _ => self.narrowed(Op::Subtract, other, narrow),
        }
    }
}

impl Neg for Bits<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.like(0) - self
    }
}

impl Bits<'_> {
    pub fn negated_if(self, condition: Self) -> Self {
        if condition.is(0) { self } else { condition.select(-self, self) }
    }

    /// Its size, taking it as signed.
    pub fn magnitude(self) -> Self {
        self.negated_if(self.top(1))
    }

    pub fn min(self, other: Self) -> Self {
        let narrow = self.significant().min(other.significant());
        self.less(other).select(self.resize(narrow), other.resize(narrow)).resize(self.width())
    }

    fn sum(terms: Vec<Self>) -> Option<Self> {
        Builder::tree(terms, |left, right| left + right)
    }

    /// The low `width` bits of the product, from multipliers of its own.
    pub fn product(self, other: Self, width: u32) -> Self {
        let limbs = |factor: Self| {
            let (bits, builder) = (factor.significant(), factor.builder);
            let limb = move |low| (low, builder.bits(factor.value).slice(low, LIMB.min(bits - low)));
            (0..bits).step_by(LIMB as usize).map(limb)
        };
        let mut terms = Vec::new();
        for (left_place, left) in limbs(self) {
            for (right_place, right) in limbs(other).filter(|(place, _)| left_place + place < width) {
                let (place, full) = (left_place + right_place, left.width() + right.width());
                let own = full.min(width - place);
                let (left, right) = (left.resize(own), right.resize(own));
                let term = match (left.as_constant(), right.as_constant()) {
                    (Some(left), Some(right)) => self.builder.constant(own, left * right),
                    _ => self.builder.node(own, Op::Multiply, &[left, right]),
                };
                terms.push((place, term.padded(place).resize(width)));
            }
        }
        terms.sort_by_key(|(place, _)| *place);
        Self::sum(terms.into_iter().map(|(_, term)| term).collect()).expect("a factor has a limb")
    }

    /// The low `width` bits of the product. A wide one comes from a multiplier that others share.
    pub fn times(self, other: Self, width: u32) -> Self {
        let (left, right) = (self.significant().min(width), other.significant().min(width));
        match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) => self.builder.constant(width, left.wrapping_mul(right)),
            (Some(_), None) => other.times(self, width),
            (_, Some(factor)) if factor.count_ones() <= MOST_TERMS => {
                let places = (0..right).filter(|place| factor >> place & 1 == 1);
                let shifted = |place: u32| self.resize(width - place).padded(place);
                Self::sum(places.map(shifted).collect()).unwrap_or(self.builder.constant(width, 0))
            }
            _ if left.max(right) <= LIMB => self.product(other, width),
            _ => {
                let (wide, narrow) = if left >= right { (self, other) } else { (other, self) };
                let [wide_bits, narrow_bits] =
                    [left.max(right), left.min(right)].map(|bits| bits.next_multiple_of(LIMB).min(width));
                let product = width.min(wide_bits + narrow_bits);
                let unit = Unit::Multiply { left: wide_bits, right: narrow_bits, product };
                let operands = [wide.resize(wide_bits), narrow.resize(narrow_bits)];
                self.builder.operate(unit, product, &operands).resize(product.min(left + right)).resize(width)
            }
        }
    }

    /// The quotient and the remainder, where `when` is set and the divisor is not zero.
    pub fn divide(self, divisor: Self, when: Self) -> (Self, Self) {
        let (width, bits) = (self.width(), self.significant());
        let (quotient, remainder) = match divisor.as_constant() {
            Some(0) => (divisor, divisor),
            Some(number) if number.is_power_of_two() => {
                (self.shift_right(self.like(number.ilog2().into())), self & self.like(number - 1))
            }
            Some(number) => {
                // Granlund and Montgomery's reciprocal, without its leading one. It is too large by too little to show.
                let (places, dividend) = (bits_for(number), self.resize(bits));
                let reciprocal = dividend.like((((1 << places) - number) << bits).div_ceil(number));
                let product = dividend.times(reciprocal, 2 * bits).from(bits);
                let quotient = (product.resize(128) + dividend.resize(128)).from(places).resize(width);
                let narrow = divisor.significant();
                (quotient, self.resize(narrow) - quotient.times(divisor, narrow))
            }
            None => {
                let [own, steps] = [self.span(divisor), bits].map(|bits| bits.next_power_of_two().max(8));
                let operands = [self.builder.constant(own, 0), self.resize(steps), divisor.resize(own)];
                let both =
                    self.builder.compute(Unit::Divide { width: own, steps }, own + steps, when, &operands);
                (both.slice(0, bits), both.slice(steps, bits.min(divisor.significant())))
            }
        };
        (quotient.resize(width), remainder.resize(width))
    }

    pub fn count_ones(self) -> Self {
        Self::sum((0..self.significant()).map(|index| self.bit(index).resize(8)).collect())
            .expect("it has a bit")
    }

    /// Its leading zeros, and itself shifted up by as many. The count for zero is all ones.
    pub fn normalised(self) -> (Self, Self) {
        let width = self.width();
        let (mut digits, mut count) = (self, None::<Self>);
        for step in (0..bits_for(u128::from(width) - 1)).rev().map(|power| 1 << power) {
            let shifts = digits.top(step).is_zero();
            digits = shifts.select(digits.slice(0, width - step).padded(step), digits);
            count = Some(count.map_or(shifts, |count| count.above(shifts)));
        }
        (count.expect("there is a step"), digits)
    }

    pub fn leading_zeros(self) -> Self {
        let count = self.normalised().0.resize(8);
        self.is_zero().select(count.like(self.width().into()), count)
    }

    /// Shifted down by any distance, with the lowest bit set if a one was dropped.
    pub fn shift_right_sticky(self, distance: Self) -> Self {
        let width = self.width();
        let places = bits_for(width.into());
        let distance = distance.resize(distance.width().max(places + 1));
        let distance = distance.slice(0, places) | (!distance.from(places).is_zero()).repeat(places);
        let dropped = self & !self.like(u128::MAX).shift_left(distance);
        let kept = self.shift_right(distance);
        kept.from(1).above(kept.bit(0) | !dropped.is_zero())
    }
}
