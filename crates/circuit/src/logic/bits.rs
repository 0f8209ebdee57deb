//! Wiring, bitwise operators, selections, comparisons and shifts.

use super::{Bits, mask};
use crate::graph::Op;
use std::ops::{BitAnd, BitOr, BitXor, Not};

impl Bits<'_> {
    /// `width` bits from bit `low` up.
    pub fn slice(self, low: u32, width: u32) -> Self {
        assert!(low + width <= self.width(), "a slice lies within its operand");
        match self.op() {
            _ if width == self.width() => self,
            Op::Constant(number) => self.builder.constant(width, number >> low),
            Op::Slice(first) => self.operand(0).slice(first + low, width),
            Op::Repeat => self.operand(0).repeat(width),
            Op::Join => {
                let (upper, lower) = (self.operand(0), self.operand(1));
                let seam = lower.width();
                if low >= seam {
                    upper.slice(low - seam, width)
                } else if low + width <= seam {
                    lower.slice(low, width)
                } else {
                    upper.slice(0, low + width - seam).above(lower.from(low))
                }
            }
            _ => self.builder.node(width, Op::Slice(low), &[self]),
        }
    }

    /// The bits from bit `low` up.
    pub fn from(self, low: u32) -> Self {
        self.slice(low, self.width() - low)
    }

    pub fn bit(self, index: u32) -> Self {
        self.slice(index, 1)
    }

    /// The highest `width` bits.
    pub fn top(self, width: u32) -> Self {
        self.from(self.width() - width)
    }

    /// These bits, followed by `lower`'s.
    pub fn above(self, lower: Self) -> Self {
        let width = self.width() + lower.width();
        match (self.as_constant(), lower.as_constant(), self.op(), lower.op()) {
            (Some(high), Some(low), ..) => self.builder.constant(width, high << lower.width() | low),
            (Some(_), _, _, Op::Join) if lower.operand(0).as_constant().is_some() => {
                self.above(lower.operand(0)).above(lower.operand(1))
            }
            (.., Op::Join, _) if self.operand(0).is(0) => self.operand(0).above(self.operand(1).above(lower)),
            (.., Op::Slice(high), Op::Slice(low))
                if self.operand(0) == lower.operand(0) && high == low + lower.width() =>
            {
                self.operand(0).slice(low, width)
            }
            _ => self.builder.node(width, Op::Join, &[self, lower]),
        }
    }

    /// Followed by this many zeros.
    pub fn padded(self, zeros: u32) -> Self {
        if zeros == 0 { self } else { self.above(self.builder.constant(zeros, 0)) }
    }

    pub fn repeat(self, width: u32) -> Self {
        match self.as_constant() {
            _ if width == 1 => self,
            Some(bit) => self.builder.constant(width, mask(width) * bit),
            None => self.builder.node(width, Op::Repeat, &[self]),
        }
    }

    /// Cut, or extended with zeros.
    pub fn resize(self, width: u32) -> Self {
        match width.saturating_sub(self.width()) {
            0 => self.slice(0, width),
            more => self.builder.constant(more, 0).above(self),
        }
    }

    /// Cut, or extended with its top bit.
    pub fn resize_signed(self, width: u32) -> Self {
        match width.saturating_sub(self.width()) {
            0 => self.slice(0, width),
            more => self.top(1).repeat(more).above(self),
        }
    }

    /// `op` on the operands cut to `narrow` bits, which hold all of the result.
    pub(super) fn narrowed(self, op: Op, other: Self, narrow: u32) -> Self {
        assert_eq!(self.width(), other.width(), "the operands of {op:?}");
        let narrow = narrow.min(self.width());
        let mut operands = [self.resize(narrow), other.resize(narrow)];
        if op != Op::Subtract {
            operands.sort_by_key(|operand| operand.value);
        }
        self.builder.node(narrow, op, &operands).resize(self.width())
    }

    /// The larger of the two operands' significant widths.
    pub(super) fn span(self, other: Self) -> u32 {
        self.significant().max(other.significant())
    }

    fn is_inverse_of(self, other: Self) -> bool {
        let inverts = |outer: Self, inner| outer.op() == Op::Not && outer.operand(0) == inner;
        inverts(self, other) || inverts(other, self)
    }

    /// What is left of `a & c | a & !c`, as where the two sides of a branch meet.
    fn common_factor(self, other: Self) -> Option<Self> {
        let pairs = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter();
        let mut pairs = pairs.filter(|_| self.op() == Op::And && other.op() == Op::And);
        let found = pairs.find(|&(own, theirs)| {
            self.operand(own) == other.operand(theirs)
                && self.operand(1 - own).is_inverse_of(other.operand(1 - theirs))
        });
        found.map(|(own, _)| self.operand(own))
    }

    /// `then` if this bit is set, else `otherwise`.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        assert_eq!((self.width(), then.width()), (1, otherwise.width()), "the operands of a selection");
        match self.as_constant() {
            Some(bit) => [otherwise, then][bit as usize],
            None if then == otherwise => then,
            None if then.width() == 1 && (then.is(0) || otherwise.is(0)) => self & then | !self & otherwise,
            None => {
                let narrow = then.span(otherwise);
                let operands = [self, then.resize(narrow), otherwise.resize(narrow)];
                self.builder.node(narrow, Op::Select, &operands).resize(then.width())
            }
        }
    }

    pub fn equals(self, other: Self) -> Self {
        assert_eq!(self.width(), other.width(), "the operands of a comparison");
        let narrow = self.span(other);
        let (left, right) = (self.resize(narrow), other.resize(narrow));
        match (left.as_constant(), right.as_constant()) {
            (Some(_), Some(_)) => self.builder.bit(left == right),
            _ if left == right => self.builder.bit(true),
            _ if narrow == 1 => !(left ^ right),
            _ => self.builder.node(1, Op::Equal, &[left, right]),
        }
    }

    pub fn is_zero(self) -> Self {
        self.equals(self.like(0))
    }

    pub fn less(self, other: Self) -> Self {
        assert_eq!(self.width(), other.width(), "the operands of a comparison");
        let narrow = self.span(other);
        let (left, right) = (self.resize(narrow), other.resize(narrow));
        let range =
            |side: Self| side.as_constant().map_or((0, mask(side.significant())), |only| (only, only));
        let ((least, most), (floor, ceiling)) = (range(left), range(right));
        match () {
            () if most < floor => self.builder.bit(true),
            () if least >= ceiling || left == right => self.builder.bit(false),
            () if left.is(0) => !right.is_zero(),
            () => self.builder.node(1, Op::Less, &[left, right]),
        }
    }

    pub fn less_signed(self, other: Self) -> Self {
        let width = self.width();
        if self.span(other) < width {
            return self.less(other);
        }
        let biased = |side: Self| (!side.top(1)).above(side.slice(0, width - 1));
        biased(self).less(biased(other))
    }

    pub fn shift_left(self, distance: Self) -> Self {
        let width = self.width();
        match distance.as_constant() {
            _ if self.is(0) => self,
            Some(places) if places >= width.into() => self.like(0),
            Some(places) => self.slice(0, width - places as u32).padded(places as u32),
            None => self.builder.node(width, Op::ShiftLeft, &[self, distance.resize(distance.significant())]),
        }
    }

    pub fn shift_right(self, distance: Self) -> Self {
        let (width, narrow) = (self.width(), self.significant());
        match distance.as_constant() {
            _ if self.is(0) => self,
            Some(places) if places >= width.into() => self.like(0),
            Some(places) => self.from(places as u32).resize(width),
            None => {
                let operands = [self.resize(narrow), distance.resize(distance.significant())];
                self.builder.node(narrow, Op::ShiftRight, &operands).resize(width)
            }
        }
    }

    /// By less than the width.
    pub fn shift_right_signed(self, distance: Self) -> Self {
        if let Some(places) = distance.as_constant() {
            return self.from(places as u32).resize_signed(self.width());
        }
        let sign = self.top(1).repeat(self.width());
        (self ^ sign).shift_right(distance) ^ sign
    }

    pub fn reversed(self) -> Self {
        let bits = (0..self.width()).map(|index| self.bit(index)).collect();
        super::Builder::tree(bits, Self::above).expect("it has a bit")
    }
}

impl Not for Bits<'_> {
    type Output = Self;

    fn not(self) -> Self {
        match self.op() {
            Op::Constant(number) => self.like(!number),
            Op::Not => self.operand(0),
            _ => self.builder.node(self.width(), Op::Not, &[self]),
        }
    }
}

impl BitAnd for Bits<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) => self.like(left & right),
            (Some(_), None) => other & self,
            (_, Some(0)) => other,
            (_, Some(ones)) if ones == mask(other.significant()) => {
                self.resize(other.significant()).resize(self.width())
            }
            _ if self == other => self,
            _ if self.is_inverse_of(other) => self.like(0),
            _ => self.narrowed(Op::And, other, self.significant().min(other.significant())),
        }
    }
}

impl BitOr for Bits<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let ones = mask(self.width());
        match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) => self.like(left | right),
            (Some(_), None) => other | self,
            _ if other.is(0) || self == other => self,
            _ if other.is(ones) || self.is_inverse_of(other) => self.like(ones),
            _ => self.common_factor(other).unwrap_or_else(|| self.narrowed(Op::Or, other, self.span(other))),
        }
    }
}

impl BitXor for Bits<'_> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) => self.like(left ^ right),
            (Some(_), None) => other ^ self,
            (_, Some(0)) => self,
            _ if other.is(mask(self.width())) => !self,
            _ if self == other => self.like(0),
            _ => self.narrowed(Op::Xor, other, self.span(other)),
        }
    }
}
