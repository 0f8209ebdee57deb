// `u128`, as two halves. The struct itself is declared beforehand, since a literal may be one.

impl u128 {
    const MIN: Self = 0;
    const MAX: Self = !0;
    const BITS: u32 = 128;

    fn wrapping_add(self, other: Self) -> Self { self + other }
    fn wrapping_sub(self, other: Self) -> Self { self - other }
    fn wrapping_mul(self, other: Self) -> Self { self * other }
    fn wrapping_neg(self) -> Self { 0 - self }
    fn overflowing_add(self, other: Self) -> (Self, bool) { (self + other, self + other < self) }
    fn overflowing_sub(self, other: Self) -> (Self, bool) { (self - other, self < other) }
    fn checked_add(self, other: Self) -> Option<Self> { Some(self + other).filter(|sum| *sum >= self) }
    fn checked_sub(self, other: Self) -> Option<Self> { (self >= other).then_some(self - other) }
    fn count_ones(self) -> u32 { self.high.count_ones() + self.low.count_ones() }
    fn leading_zeros(self) -> u32 { if self.high == 0 { 64 + self.low.leading_zeros() } else { self.high.leading_zeros() } }
    fn trailing_zeros(self) -> u32 { if self.low == 0 { 64 + self.high.trailing_zeros() } else { self.low.trailing_zeros() } }
    fn rotate_left(self, amount: u32) -> Self { self << amount | self >> (0 - amount) }
    fn rotate_right(self, amount: u32) -> Self { self.rotate_left(0 - amount) }
    fn pow(self, exponent: u32) -> Self {
        let mut power: Self = 1;
        for bit in (0..32 - exponent.leading_zeros()).rev() { power = if exponent >> bit & 1 == 1 { power * power * self } else { power * power }; }
        power
    }

    // Long division, a bit at a time.
    fn divided(self, divisor: Self) -> (Self, Self) {
        let (mut quotient, mut rest): (Self, Self) = (0, self);
        for bit in (0..(divisor.leading_zeros() + 1).saturating_sub(self.leading_zeros())).rev() {
            let fits = rest >= divisor << bit;
            (quotient, rest) = (quotient << 1_u32 | fits as Self, if fits { rest - (divisor << bit) } else { rest });
        }
        (quotient, rest)
    }
}

impl Not for u128 { type Output = Self; fn not(self) -> Self { Self { high: !self.high, low: !self.low } } }
impl Add for u128 {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { high: self.high + other.high + (low < self.low) as u64, low }
    }
}
impl Sub for u128 {
    type Output = Self;
    fn sub(self, other: Self) -> Self { Self { high: self.high - other.high - (self.low < other.low) as u64, low: self.low - other.low } }
}
impl Mul for u128 {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let (a, b, c, d) = (self.low >> 32, self.low & 0xffff_ffff, other.low >> 32, other.low & 0xffff_ffff);
        let middle = a * d + (b * d >> 32);
        let carried = a * c + (middle >> 32) + (b * c + (middle & 0xffff_ffff) >> 32);
        Self { high: carried + self.high * other.low + self.low * other.high, low: self.low * other.low }
    }
}
impl Div for u128 {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        assert!(other != 0, "attempt to divide by zero");
        self.divided(other).0
    }
}
impl Rem for u128 {
    type Output = Self;
    fn rem(self, other: Self) -> Self {
        assert!(other != 0, "attempt to calculate the remainder with a divisor of zero");
        self.divided(other).1
    }
}
impl<A> Shl<A> for u128 {
    type Output = Self;
    fn shl(self, amount: A) -> Self {
        let (amount, low) = (amount as u32, self.low << (amount as u32));
        if amount & 64 == 0 { Self { high: self.high << amount | self.low >> 1 >> !amount, low } } else { Self { high: low, low: 0 } }
    }
}
impl<A> Shr<A> for u128 {
    type Output = Self;
    fn shr(self, amount: A) -> Self {
        let (amount, high) = (amount as u32, self.high >> (amount as u32));
        if amount & 64 == 0 { Self { high, low: self.low >> amount | self.high << 1 << !amount } } else { Self { high: 0, low: high } }
    }
}
impl BitAnd for u128 { type Output = Self; fn bitand(self, other: Self) -> Self { Self { high: self.high & other.high, low: self.low & other.low } } }
impl BitOr for u128 { type Output = Self; fn bitor(self, other: Self) -> Self { Self { high: self.high | other.high, low: self.low | other.low } } }
impl BitXor for u128 { type Output = Self; fn bitxor(self, other: Self) -> Self { Self { high: self.high ^ other.high, low: self.low ^ other.low } } }

impl AddAssign for u128 { fn add_assign(&mut self, other: Self) { *self = *self + other; } }
impl SubAssign for u128 { fn sub_assign(&mut self, other: Self) { *self = *self - other; } }
impl MulAssign for u128 { fn mul_assign(&mut self, other: Self) { *self = *self * other; } }
impl DivAssign for u128 { fn div_assign(&mut self, other: Self) { *self = *self / other; } }
impl RemAssign for u128 { fn rem_assign(&mut self, other: Self) { *self = *self % other; } }
impl BitAndAssign for u128 { fn bitand_assign(&mut self, other: Self) { *self = *self & other; } }
impl BitOrAssign for u128 { fn bitor_assign(&mut self, other: Self) { *self = *self | other; } }
impl BitXorAssign for u128 { fn bitxor_assign(&mut self, other: Self) { *self = *self ^ other; } }
impl<A> ShlAssign<A> for u128 { fn shl_assign(&mut self, amount: A) { *self = *self << amount; } }
impl<A> ShrAssign<A> for u128 { fn shr_assign(&mut self, amount: A) { *self = *self >> amount; } }

impl From<bool> for u128 { fn from(value: bool) -> Self { value as Self } }
impl From<u8> for u128 { fn from(value: u8) -> Self { value as Self } }
impl From<u16> for u128 { fn from(value: u16) -> Self { value as Self } }
impl From<u32> for u128 { fn from(value: u32) -> Self { value as Self } }
impl From<u64> for u128 { fn from(value: u64) -> Self { value as Self } }
