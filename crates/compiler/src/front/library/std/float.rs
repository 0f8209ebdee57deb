// The methods of `f32` and `f64`.

fn floor(self) -> Self;
fn ceil(self) -> Self;
fn trunc(self) -> Self;
fn round(self) -> Self;
fn round_ties_even(self) -> Self;
fn sqrt(self) -> Self;
fn cbrt(self) -> Self;
fn exp(self) -> Self;
fn exp2(self) -> Self;
fn exp_m1(self) -> Self;
fn ln(self) -> Self;
fn log2(self) -> Self;
fn log10(self) -> Self;
fn ln_1p(self) -> Self;
fn sin(self) -> Self;
fn cos(self) -> Self;
fn tan(self) -> Self;
fn asin(self) -> Self;
fn acos(self) -> Self;
fn atan(self) -> Self;
fn sinh(self) -> Self;
fn cosh(self) -> Self;
fn tanh(self) -> Self;
fn hypot(self, other: Self) -> Self;
fn powf(self, other: Self) -> Self;
fn atan2(self, other: Self) -> Self;
fn mul_add(self, factor: Self, term: Self) -> Self;
fn to_bits(self) -> Unsigned;
fn from_bits(bits: Unsigned) -> Self;

fn is_nan(self) -> bool { self != self }
fn is_infinite(self) -> bool { self.abs() == Self::INFINITY }
fn is_finite(self) -> bool { self.abs() < Self::INFINITY }
fn is_normal(self) -> bool { self.abs() >= Self::MIN_POSITIVE && self.is_finite() }
fn is_subnormal(self) -> bool { self.abs().to_bits() - 1 < Self::MIN_POSITIVE.to_bits() - 1 }
fn is_sign_negative(self) -> bool { (self.to_bits() as Signed) < 0 }
fn is_sign_positive(self) -> bool { !self.is_sign_negative() }
fn copysign(self, sign: Self) -> Self {
    let magnitude = Unsigned::MAX >> 1;
    Self::from_bits((self.to_bits() & magnitude) | (sign.to_bits() & !magnitude))
}
fn total_cmp(&self, other: &Self) -> Ordering {
    let key = |value: Self| if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | !(Unsigned::MAX >> 1) };
    key(*self).cmp(&key(*other))
}
fn signum(self) -> Self { if self.is_nan() { Self::NAN } else { (1.0 as Self).copysign(self) } }
fn fract(self) -> Self { self - self.trunc() }
fn recip(self) -> Self { 1.0 / self }
fn clamp(self, min: Self, max: Self) -> Self {
    assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
    let raised = if self < min { min } else { self };
    if raised > max { max } else { raised }
}
fn div_euclid(self, other: Self) -> Self {
    let quotient = (self / other).trunc();
    if self % other < 0.0 { if other > 0.0 { quotient - 1.0 } else { quotient + 1.0 } } else { quotient }
}
fn rem_euclid(self, other: Self) -> Self {
    let remainder = self % other;
    if remainder < 0.0 { remainder + other.abs() } else { remainder }
}
fn midpoint(self, other: Self) -> Self {
    let half = Self::MAX / 2.0;
    if self.abs() <= half && other.abs() <= half { (self + other) / 2.0 } else { self / 2.0 + other / 2.0 }
}
fn to_radians(self) -> Self { self * (std::f64::consts::PI as Self / 180.0) }
fn to_degrees(self) -> Self { self * 57.295_779_513_082_320_876_798_154_814_105 }
fn log(self, base: Self) -> Self { self.ln() / base.ln() }
fn sin_cos(self) -> (Self, Self) { (self.sin(), self.cos()) }
fn asinh(self) -> Self {
    let inverse = 1.0 / self.abs();
    (self.abs() + self.abs() / (inverse.hypot(1.0) + inverse)).ln_1p().copysign(self)
}
fn acosh(self) -> Self { if self < 1.0 { Self::NAN } else { (self + (self - 1.0).sqrt() * (self + 1.0).sqrt()).ln() } }
fn atanh(self) -> Self { 0.5 * (2.0 * self / (1.0 - self)).ln_1p() }

// Squares and multiplies in the order of the routine that rustc calls, so the roundings are the same.
fn powi(self, exponent: i32) -> Self {
    let power = match exponent.unsigned_abs() {
        2 => self * self,
        3 => self * (self * self),
        4 => (self * self) * (self * self),
        count => {
            let (mut base, mut count, mut product) = (self, count, 1.0);
            while count > 0 {
                product = if count & 1 == 1 { product * base } else { product };
                base *= base;
                count >>= 1;
            }
            product
        }
    };
    if exponent < 0 { 1.0 / power } else { power }
}

fn to_le_bytes(self) -> [u8; BYTES] { self.to_bits().to_le_bytes() }
fn from_le_bytes(bytes: [u8; BYTES]) -> Self { Self::from_bits(Unsigned::from_le_bytes(bytes)) }
fn to_be_bytes(self) -> [u8; BYTES] { self.to_bits().to_be_bytes() }
fn from_be_bytes(bytes: [u8; BYTES]) -> Self { Self::from_bits(Unsigned::from_be_bytes(bytes)) }
fn to_ne_bytes(self) -> [u8; BYTES] { self.to_bits().to_ne_bytes() }
fn from_ne_bytes(bytes: [u8; BYTES]) -> Self { Self::from_bits(Unsigned::from_ne_bytes(bytes)) }
