// The methods of the integer types. Overflow wraps, and a branch on a constant is decided while compiling.

fn wrapping_add(self, other: Self) -> Self;
fn wrapping_sub(self, other: Self) -> Self;
fn wrapping_mul(self, other: Self) -> Self;
fn count_ones(self) -> u32;
fn leading_zeros(self) -> u32;
fn trailing_zeros(self) -> u32;
fn reverse_bits(self) -> Self;
fn rotate_left(self, amount: u32) -> Self;

fn min_value() -> Self { Self::MIN }
fn max_value() -> Self { Self::MAX }
fn count_zeros(self) -> u32 { (!self).count_ones() }
fn leading_ones(self) -> u32 { (!self).leading_zeros() }
fn trailing_ones(self) -> u32 { (!self).trailing_zeros() }
fn rotate_right(self, amount: u32) -> Self { self.rotate_left(0 - amount) }
fn cast_signed(self) -> Signed { self as Signed }
fn cast_unsigned(self) -> Unsigned { self as Unsigned }
fn swap_bytes(self) -> Self {
    let mut bits = self as Unsigned as u64;
    if Self::NARROW {
        let word = bits as u32;
        let swapped = (word << 24) | ((word & 0xff00) << 8) | ((word >> 8) & 0xff00) | (word >> 24);
        return (swapped >> (32 - Self::BITS)) as Self;
    }
    bits = ((bits & 0x00ff_00ff_00ff_00ff) << 8) | ((bits >> 8) & 0x00ff_00ff_00ff_00ff);
    bits = ((bits & 0x0000_ffff_0000_ffff) << 16) | ((bits >> 16) & 0x0000_ffff_0000_ffff);
    (bits.rotate_left(32) >> (64 - Self::BITS)) as Self
}

fn clamp(self, min: Self, max: Self) -> Self {
    assert!(min <= max, "min > max. min = {min:?}, max = {max:?}");
    self.max(min).min(max)
}
fn signum(self) -> Self { (self > 0) as Self - (self < 0) as Self }
fn is_positive(self) -> bool { self > 0 }
fn is_negative(self) -> bool { self < 0 }
fn unsigned_abs(self) -> Unsigned { self.abs() as Unsigned }
fn abs_diff(self, other: Self) -> Unsigned { (self.max(other) - self.min(other)) as Unsigned }
fn midpoint(self, other: Self) -> Self {
    let floor = ((self ^ other) >> 1) + (self & other);
    if Self::SIGNED { floor + ((floor < 0) as Self & (self ^ other)) } else { floor }
}

fn div_euclid(self, other: Self) -> Self {
    let quotient = self / other;
    if Self::SIGNED && self - quotient * other < 0 { quotient - other.signum() } else { quotient }
}
fn rem_euclid(self, other: Self) -> Self {
    let remainder = self % other;
    if Self::SIGNED && remainder < 0 { remainder + other.abs() } else { remainder }
}
fn div_ceil(self, other: Self) -> Self {
    let quotient = self / other;
    quotient + (self - quotient * other > 0) as Self
}
fn next_multiple_of(self, other: Self) -> Self {
    let remainder = self % other;
    if remainder == 0 { self } else { self + (other - remainder) }
}
fn is_multiple_of(self, other: Self) -> bool { if other == 0 { self == 0 } else { self % other == 0 } }

fn pow(self, exponent: u32) -> Self {
    match exponent {
        2 => self * self,
        3 => self * self * self,
        _ => {
            let (mut base, mut exponent, mut product) = (self, exponent, 1);
            while exponent > 0 {
                product = if exponent & 1 == 1 { product * base } else { product };
                base *= base;
                exponent >>= 1;
            }
            product
        }
    }
}
fn isqrt(self) -> Self {
    assert!(!Self::SIGNED || self >= 0, "argument of integer square root cannot be negative");
    let (mut rest, mut root, mut bit): (Self, Self, Self) = (self, 0, 1 << (Self::BITS - 2));
    while bit != 0 {
        let fits = rest >= root + bit;
        rest = if fits { rest - (root + bit) } else { rest };
        root = if fits { (root >> 1) + bit } else { root >> 1 };
        bit >>= 2;
    }
    root
}
fn ilog2(self) -> u32 {
    assert!(self > 0, "argument of integer logarithm must be positive");
    Self::BITS - 1 - self.leading_zeros()
}
fn ilog10(self) -> u32 { self.ilog(10) }
fn ilog(self, base: Self) -> u32 {
    assert!(base >= 2, "base of integer logarithm must be at least 2");
    assert!(self > 0, "argument of integer logarithm must be positive");
    let (mut rest, mut digits) = (self, 0);
    while rest >= base {
        rest /= base;
        digits += 1;
    }
    digits
}
fn is_power_of_two(self) -> bool { self.count_ones() == 1 }
fn next_power_of_two(self) -> Self { if self <= 1 { 1 } else { (Self::MAX >> (self - 1).leading_zeros()) + 1 } }

fn wrapping_neg(self) -> Self { 0 - self }
fn wrapping_abs(self) -> Self { self.abs() }
fn wrapping_pow(self, exponent: u32) -> Self { self.pow(exponent) }
fn wrapping_shl(self, amount: u32) -> Self { self << amount }
fn wrapping_shr(self, amount: u32) -> Self { self >> amount }
fn wrapping_add_signed(self, other: Signed) -> Self { self + other as Self }
fn wrapping_add_unsigned(self, other: Unsigned) -> Self { self + other as Self }
fn wrapping_sub_unsigned(self, other: Unsigned) -> Self { self - other as Self }
fn wrapping_div(self, other: Self) -> Self { if Self::SIGNED && other == !0 { 0 - self } else { self / other } }
fn wrapping_rem(self, other: Self) -> Self { if Self::SIGNED && other == !0 { 0 } else { self % other } }
fn unbounded_shl(self, amount: u32) -> Self { if amount < Self::BITS { self << amount } else { 0 } }
fn unbounded_shr(self, amount: u32) -> Self {
    if amount < Self::BITS { self >> amount } else if Self::SIGNED { self >> (Self::BITS - 1) } else { 0 }
}

fn overflowing_add(self, other: Self) -> (Self, bool) {
    let sum = self + other;
    (sum, if Self::SIGNED { (sum ^ self) & (sum ^ other) < 0 } else { sum < self })
}
fn overflowing_sub(self, other: Self) -> (Self, bool) {
    let difference = self - other;
    (difference, if Self::SIGNED { (self ^ other) & (self ^ difference) < 0 } else { self < other })
}
fn overflowing_mul(self, other: Self) -> (Self, bool) {
    let product = self * other;
    if Self::NARROW {
        (product, self as Wide * other as Wide != product as Wide)
    } else if Self::SIGNED && self == !0 {
        (product, other < 0 && product < 0)
    } else {
        (product, self != 0 && product / self != other)
    }
}
fn overflowing_neg(self) -> (Self, bool) { (0 as Self).overflowing_sub(self) }
fn overflowing_pow(self, exponent: u32) -> (Self, bool) {
    let (mut base, mut exponent, mut product, mut overflowed) = (self, exponent, 1 as Self, false);
    while exponent > 0 {
        if exponent & 1 == 1 {
            let next = product.overflowing_mul(base);
            (product, overflowed) = (next.0, overflowed | next.1);
        }
        exponent >>= 1;
        let square = base.overflowing_mul(base);
        (base, overflowed) = (square.0, overflowed | (square.1 && exponent > 0));
    }
    (product, overflowed)
}

fn checked_add(self, other: Self) -> Option<Self> {
    let (sum, overflowed) = self.overflowing_add(other);
    (!overflowed).then_some(sum)
}
fn checked_sub(self, other: Self) -> Option<Self> {
    let (difference, overflowed) = self.overflowing_sub(other);
    (!overflowed).then_some(difference)
}
fn checked_mul(self, other: Self) -> Option<Self> {
    let (product, overflowed) = self.overflowing_mul(other);
    (!overflowed).then_some(product)
}
fn checked_pow(self, exponent: u32) -> Option<Self> {
    let (power, overflowed) = self.overflowing_pow(exponent);
    (!overflowed).then_some(power)
}
fn checked_add_signed(self, other: Signed) -> Option<Self> {
    let sum = self + other as Self;
    ((sum < self) == (other < 0)).then_some(sum)
}
fn checked_div(self, other: Self) -> Option<Self> {
    if other == 0 || (Self::SIGNED && self == Self::MIN && other == !0) { None } else { Some(self / other) }
}
fn checked_rem(self, other: Self) -> Option<Self> {
    if other == 0 || (Self::SIGNED && self == Self::MIN && other == !0) { None } else { Some(self % other) }
}
fn checked_div_euclid(self, other: Self) -> Option<Self> { self.checked_div(other).map(|_| self.div_euclid(other)) }
fn checked_rem_euclid(self, other: Self) -> Option<Self> { self.checked_rem(other).map(|_| self.rem_euclid(other)) }
fn checked_neg(self) -> Option<Self> { (0 as Self).checked_sub(self) }
fn checked_abs(self) -> Option<Self> { (self.abs() >= 0).then_some(self.abs()) }
fn checked_shl(self, amount: u32) -> Option<Self> { (amount < Self::BITS).then_some(self << amount) }
fn checked_shr(self, amount: u32) -> Option<Self> { (amount < Self::BITS).then_some(self >> amount) }
fn checked_ilog2(self) -> Option<u32> { (self > 0).then_some(Self::BITS - 1 - self.leading_zeros()) }
fn checked_next_power_of_two(self) -> Option<Self> { Some(self.next_power_of_two()).filter(|power| *power != 0) }

fn saturating_add(self, other: Self) -> Self {
    if Self::SIGNED {
        self.checked_add(other).unwrap_or(if other < 0 { Self::MIN } else { Self::MAX })
    } else {
        self.min(!other) + other
    }
}
fn saturating_sub(self, other: Self) -> Self {
    if Self::SIGNED {
        self.checked_sub(other).unwrap_or(if other < 0 { Self::MAX } else { Self::MIN })
    } else {
        self.max(other) - other
    }
}
fn saturating_mul(self, other: Self) -> Self {
    self.checked_mul(other).unwrap_or(if Self::SIGNED && self ^ other < 0 { Self::MIN } else { Self::MAX })
}
fn saturating_div(self, other: Self) -> Self {
    if Self::SIGNED && other == !0 { self.saturating_neg() } else { self / other }
}
fn saturating_pow(self, exponent: u32) -> Self {
    let negative = Self::SIGNED && self < 0 && exponent & 1 == 1;
    self.checked_pow(exponent).unwrap_or(if negative { Self::MIN } else { Self::MAX })
}
fn saturating_add_signed(self, other: Signed) -> Self {
    self.checked_add_signed(other).unwrap_or(if other < 0 { 0 } else { !0 })
}
fn saturating_neg(self) -> Self { (0 as Self).saturating_sub(self) }
fn saturating_abs(self) -> Self { self.checked_abs().unwrap_or(Self::MAX) }

fn to_le_bytes(self) -> [u8; BYTES] { std::array::from_fn(|index| (self >> (8 * index)) as u8) }
fn to_be_bytes(self) -> [u8; BYTES] { self.swap_bytes().to_le_bytes() }
fn from_le_bytes(bytes: [u8; BYTES]) -> Self { bytes.iter().rev().fold(0, |all: u64, byte| all << 8 | *byte as u64) as Self }
fn from_be_bytes(bytes: [u8; BYTES]) -> Self { Self::from_le_bytes(bytes).swap_bytes() }

fn try_from<U>(value: U) -> Result<Self, num::TryFromIntError> {
    let converted = value as Self;
    if converted as U == value && (converted < 0) == (value < 0) { Ok(converted) } else { Err(num::TryFromIntError) }
}

// Those of `u8`.
fn is_ascii(&self) -> bool { *self < 128 }
fn is_ascii_digit(&self) -> bool { matches!(*self, 48..=57) }
fn is_ascii_lowercase(&self) -> bool { matches!(*self, 97..=122) }
fn is_ascii_uppercase(&self) -> bool { matches!(*self, 65..=90) }
fn is_ascii_alphabetic(&self) -> bool { self.is_ascii_lowercase() || self.is_ascii_uppercase() }
fn is_ascii_alphanumeric(&self) -> bool { self.is_ascii_alphabetic() || self.is_ascii_digit() }
fn is_ascii_whitespace(&self) -> bool { matches!(*self, 9 | 10 | 12 | 13 | 32) }
fn to_ascii_lowercase(&self) -> Self { if self.is_ascii_uppercase() { *self + 32 } else { *self } }
fn to_ascii_uppercase(&self) -> Self { if self.is_ascii_lowercase() { *self - 32 } else { *self } }

fn is_ascii_hexdigit(&self) -> bool { matches!(*self, 48..=57 | 65..=70 | 97..=102) }
fn is_ascii_graphic(&self) -> bool { matches!(*self, 33..=126) }
fn is_ascii_punctuation(&self) -> bool { self.is_ascii_graphic() && !self.is_ascii_alphanumeric() }
fn is_ascii_control(&self) -> bool { matches!(*self, 0..=31 | 127) }
fn eq_ignore_ascii_case(&self, other: &Self) -> bool { self.to_ascii_lowercase() == other.to_ascii_lowercase() }

// Hosts are little-endian.
fn to_ne_bytes(self) -> [u8; BYTES] { self.to_le_bytes() }
fn from_ne_bytes(bytes: [u8; BYTES]) -> Self { Self::from_le_bytes(bytes) }
fn to_le(self) -> Self { self }
fn to_be(self) -> Self { self.swap_bytes() }
fn from_le(value: Self) -> Self { value }
fn from_be(value: Self) -> Self { value.swap_bytes() }
