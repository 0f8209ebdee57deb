// The `half` crate's `f16` and `bf16`, as their bits. All after the first rule is repeated for `bf16`, and all after the
// second for each arithmetic operator too.

extern "Rust" {
    fn from_f16_bits(bits: u16) -> f32;
    fn from_bf16_bits(bits: u16) -> f32;
    fn to_f16_bits(value: f32) -> u16;
    fn to_bf16_bits(value: f32) -> u16;
    // Marks a result that the crate finds in another way on other processors.
    fn as_on_x86(value: f32) -> f32;
}

impl f16 {
    const DIGITS: u32 = 3; const EPSILON: Self = Self(0x1400); const INFINITY: Self = Self(0x7c00);
    const MANTISSA_DIGITS: u32 = 11; const MAX: Self = Self(0x7bff); const MAX_10_EXP: i32 = 4;
    const MAX_EXP: i32 = 16; const MIN: Self = Self(0xfbff); const MIN_10_EXP: i32 = -4;
    const MIN_EXP: i32 = -13; const MIN_POSITIVE: Self = Self(0x0400); const NAN: Self = Self(0x7e00);
    const NEG_INFINITY: Self = Self(0xfc00); const RADIX: u32 = 2; const MIN_POSITIVE_SUBNORMAL: Self = Self(0x0001);
    const MAX_SUBNORMAL: Self = Self(0x03ff); const ONE: Self = Self(0x3c00); const ZERO: Self = Self(0x0000);
    const NEG_ZERO: Self = Self(0x8000); const NEG_ONE: Self = Self(0xbc00); const E: Self = Self(0x4170);
    const PI: Self = Self(0x4248); const FRAC_1_PI: Self = Self(0x3518); const FRAC_1_SQRT_2: Self = Self(0x39a8);
    const FRAC_2_PI: Self = Self(0x3918); const FRAC_2_SQRT_PI: Self = Self(0x3c83); const FRAC_PI_2: Self = Self(0x3e48);
    const FRAC_PI_3: Self = Self(0x3c30); const FRAC_PI_4: Self = Self(0x3a48); const FRAC_PI_6: Self = Self(0x3830);
    const FRAC_PI_8: Self = Self(0x3648); const LN_10: Self = Self(0x409b); const LN_2: Self = Self(0x398c);
    const LOG10_E: Self = Self(0x36f3); const LOG10_2: Self = Self(0x34d1); const LOG2_E: Self = Self(0x3dc5);
    const LOG2_10: Self = Self(0x42a5); const SQRT_2: Self = Self(0x3da8);

    fn from_f64(value: f64) -> Self { Self::from_f32(as_on_x86(value as f32)) }
    fn from_fold(value: f32) -> Self { Self::from_f32(as_on_x86(value)) }
}

impl bf16 {
    const DIGITS: u32 = 2; const EPSILON: Self = Self(0x3c00); const INFINITY: Self = Self(0x7f80);
    const MANTISSA_DIGITS: u32 = 8; const MAX: Self = Self(0x7f7f); const MAX_10_EXP: i32 = 38;
    const MAX_EXP: i32 = 128; const MIN: Self = Self(0xff7f); const MIN_10_EXP: i32 = -37;
    const MIN_EXP: i32 = -125; const MIN_POSITIVE: Self = Self(0x0080); const NAN: Self = Self(0x7fc0);
    const NEG_INFINITY: Self = Self(0xff80); const RADIX: u32 = 2; const MIN_POSITIVE_SUBNORMAL: Self = Self(0x0001);
    const MAX_SUBNORMAL: Self = Self(0x007f); const ONE: Self = Self(0x3f80); const ZERO: Self = Self(0x0000);
    const NEG_ZERO: Self = Self(0x8000); const NEG_ONE: Self = Self(0xbf80); const E: Self = Self(0x402e);
    const PI: Self = Self(0x4049); const FRAC_1_PI: Self = Self(0x3ea3); const FRAC_1_SQRT_2: Self = Self(0x3f35);
    const FRAC_2_PI: Self = Self(0x3f23); const FRAC_2_SQRT_PI: Self = Self(0x3f90); const FRAC_PI_2: Self = Self(0x3fc9);
    const FRAC_PI_3: Self = Self(0x3f86); const FRAC_PI_4: Self = Self(0x3f49); const FRAC_PI_6: Self = Self(0x3f06);
    const FRAC_PI_8: Self = Self(0x3ec9); const LN_10: Self = Self(0x4013); const LN_2: Self = Self(0x3f31);
    const LOG10_E: Self = Self(0x3ede); const LOG10_2: Self = Self(0x3e9a); const LOG2_E: Self = Self(0x3fb9);
    const LOG2_10: Self = Self(0x4055); const SQRT_2: Self = Self(0x3fb5);

    fn from_f64(value: f64) -> Self { Self::from_f64_const(value) }
    fn from_fold(value: f32) -> Self { Self::from_f32(value) }
}

// ----

#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct f16(u16);

impl f16 {
    fn from_bits(bits: u16) -> Self { Self(bits) }
    fn to_bits(self) -> u16 { self.0 }
    fn from_f32(value: f32) -> Self { Self(to_f16_bits(value)) }
    fn to_f32(self) -> f32 { from_f16_bits(self.0) }
    fn to_f64(self) -> f64 { self.to_f32() as f64 }
    fn from_f32_const(value: f32) -> Self { Self::from_f32(value) }
    fn to_f32_const(self) -> f32 { self.to_f32() }
    fn to_f64_const(self) -> f64 { self.to_f64() }
    // The crate rounds only the high word. What an `f32` cannot hold of that is kept in its last bit.
    fn from_f64_const(value: f64) -> Self {
        let high = f64::from_bits(value.to_bits() >> 32 << 32);
        let near = if value.is_nan() { value as f32 } else { high as f32 };
        let cut = near.to_bits() - (high.abs() < near.abs() as f64) as u32;
        Self::from_f32(f32::from_bits(cut | (near as f64 != high) as u32))
    }
    fn from_le_bytes(bytes: [u8; 2]) -> Self { Self(u16::from_le_bytes(bytes)) }
    fn from_be_bytes(bytes: [u8; 2]) -> Self { Self(u16::from_be_bytes(bytes)) }
    fn to_le_bytes(self) -> [u8; 2] { self.0.to_le_bytes() }
    fn to_be_bytes(self) -> [u8; 2] { self.0.to_be_bytes() }

    fn is_nan(self) -> bool { self.0 & 0x7fff > Self::INFINITY.0 }
    fn is_infinite(self) -> bool { self.0 & 0x7fff == Self::INFINITY.0 }
    fn is_finite(self) -> bool { self.0 & 0x7fff < Self::INFINITY.0 }
    fn is_normal(self) -> bool { self.0 & 0x7fff >= Self::MIN_POSITIVE.0 && self.is_finite() }
    fn is_sign_negative(self) -> bool { self.0 >= 0x8000 }
    fn is_sign_positive(self) -> bool { self.0 < 0x8000 }
    fn copysign(self, sign: Self) -> Self { Self(self.0 & 0x7fff | sign.0 & 0x8000) }
    fn signum(self) -> Self { if self.is_nan() { self } else { Self::ONE.copysign(self) } }
    fn min(self, other: Self) -> Self { if self.is_nan() || other < self { other } else { self } }
    fn max(self, other: Self) -> Self { if self.is_nan() || other > self { other } else { self } }
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "assertion failed: min <= max");
        if self < min { min } else if self > max { max } else { self }
    }
    fn total_cmp(&self, other: &Self) -> Ordering {
        let key = |value: Self| if value.is_sign_negative() { !value.0 } else { value.0 | 0x8000 };
        key(*self).cmp(&key(*other))
    }
}

impl From<f16> for f32 { fn from(value: f16) -> Self { value.to_f32() } }
impl From<f16> for f64 { fn from(value: f16) -> Self { value.to_f64() } }
impl From<i8> for f16 { fn from(value: i8) -> Self { Self::from_f32(value as f32) } }
impl From<u8> for f16 { fn from(value: u8) -> Self { Self::from_f32(value as f32) } }

impl PartialEq for f16 { fn eq(&self, other: &Self) -> bool { self.to_f32() == other.to_f32() } }
impl PartialOrd for f16 {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { self.to_f32().partial_cmp(&other.to_f32()) }
    fn lt(&self, other: &Self) -> bool { self.to_f32() < other.to_f32() }
    fn le(&self, other: &Self) -> bool { self.to_f32() <= other.to_f32() }
    fn gt(&self, other: &Self) -> bool { self.to_f32() > other.to_f32() }
    fn ge(&self, other: &Self) -> bool { self.to_f32() >= other.to_f32() }
}

impl Sum for f16 { fn sum<I: Iterator<Item = Self>>(items: I) -> Self { Self::from_fold(items.map(|item| item.to_f32()).sum()) } }
impl Sum<&f16> for f16 { fn sum<I: Iterator<Item = &f16>>(items: I) -> Self { Self::from_fold(items.map(|item| item.to_f32()).sum()) } }
impl Product for f16 { fn product<I: Iterator<Item = Self>>(items: I) -> Self { Self::from_fold(items.map(|item| item.to_f32()).product()) } }
impl Product<&f16> for f16 { fn product<I: Iterator<Item = &f16>>(items: I) -> Self { Self::from_fold(items.map(|item| item.to_f32()).product()) } }

impl Neg for f16 { type Output = Self; fn neg(self) -> Self { Self(self.0 ^ 0x8000) } }
impl Neg for &f16 { type Output = f16; fn neg(self) -> f16 { -*self } }

// ----

impl Add for f16 { type Output = Self; fn add(self, other: Self) -> Self { Self::from_f32(self.to_f32() + other.to_f32()) } }
impl Add<&f16> for f16 { type Output = Self; fn add(self, other: &Self) -> Self { self + *other } }
impl Add<f16> for &f16 { type Output = f16; fn add(self, other: f16) -> f16 { *self + other } }
impl Add<&f16> for &f16 { type Output = f16; fn add(self, other: &f16) -> f16 { *self + *other } }
impl AddAssign for f16 { fn add_assign(&mut self, other: Self) { *self = *self + other; } }
impl AddAssign<&f16> for f16 { fn add_assign(&mut self, other: &Self) { *self = *self + *other; } }
