// The methods and constants of `f32` and `f64`.

// for T, U in f32, u32; f64, u64
fn floor(a: $T) -> $T { a.floor() }
fn ceil(a: $T) -> $T { a.ceil() }
fn trunc(a: $T) -> $T { a.trunc() }
fn round(a: $T) -> $T { a.round() }
fn round_ties_even(a: $T) -> $T { a.round_ties_even() }
fn sqrt(a: $T) -> $T { a.sqrt() }
fn cbrt(a: $T) -> $T { a.cbrt() }
fn exp(a: $T) -> $T { a.exp() }
fn exp2(a: $T) -> $T { a.exp2() }
fn exp_m1(a: $T) -> $T { a.exp_m1() }
fn ln(a: $T) -> $T { a.ln() }
fn log2(a: $T) -> $T { a.log2() }
fn log10(a: $T) -> $T { a.log10() }
fn ln_1p(a: $T) -> $T { a.ln_1p() }
fn sin(a: $T) -> $T { a.sin() }
fn cos(a: $T) -> $T { a.cos() }
fn tan(a: $T) -> $T { a.tan() }
fn asin(a: $T) -> $T { a.asin() }
fn acos(a: $T) -> $T { a.acos() }
fn atan(a: $T) -> $T { a.atan() }
fn sinh(a: $T) -> $T { a.sinh() }
fn cosh(a: $T) -> $T { a.cosh() }
fn tanh(a: $T) -> $T { a.tanh() }
fn hypot(a: $T, other: $T) -> $T { a.hypot(other) }
fn powf(a: $T, other: $T) -> $T { a.powf(other) }
fn atan2(a: $T, other: $T) -> $T { a.atan2(other) }
fn mul_add(a: $T, factor: $T, term: $T) -> $T { a.mul_add(factor, term) }
fn to_bits(a: $T) -> $U { a.to_bits() }
fn from_bits(bits: $U) -> $T { $T::from_bits(bits) }
fn is_nan(a: $T) -> bool { a.is_nan() }
fn is_infinite(a: $T) -> bool { a.is_infinite() }
fn is_finite(a: $T) -> bool { a.is_finite() }
fn is_normal(a: $T) -> bool { a.is_normal() }
fn is_subnormal(a: $T) -> bool { a.is_subnormal() }
fn is_sign_negative(a: $T) -> bool { a.is_sign_negative() }
fn is_sign_positive(a: $T) -> bool { a.is_sign_positive() }
fn copysign(a: $T, sign: $T) -> $T { a.copysign(sign) }
fn signum(a: $T) -> $T { a.signum() }
fn fract(a: $T) -> $T { a.fract() }
fn recip(a: $T) -> $T { a.recip() }
fn clamp(a: $T, min: $T, max: $T) -> $T { a.clamp(min, max) }
fn div_euclid(a: $T, other: $T) -> $T { a.div_euclid(other) }
fn rem_euclid(a: $T, other: $T) -> $T { a.rem_euclid(other) }
fn midpoint(a: $T, other: $T) -> $T { a.midpoint(other) }
fn to_radians(a: $T) -> $T { a.to_radians() }
fn to_degrees(a: $T) -> $T { a.to_degrees() }
fn log(a: $T, base: $T) -> $T { a.log(base) }
fn sin_cos(a: $T) -> ($T, $T) { a.sin_cos() }
fn asinh(a: $T) -> $T { a.asinh() }
fn acosh(a: $T) -> $T { a.acosh() }
fn atanh(a: $T) -> $T { a.atanh() }
fn powi(a: $T, exponent: i32) -> $T { a.powi(exponent) }
fn constant_powers(a: $T) -> [$T; 7] { [a.powi(-2), a.powi(0), a.powi(1), a.powi(2), a.powi(3), a.powi(4), a.powi(5)] }
fn constant_operands(a: $T) -> [$T; 5] { [a.clamp(0.0, 1.0), a.log(3.0), (2.0 as $T).sqrt(), (1.5 as $T).floor(), (1.0 as $T).exp()] }
fn constants() -> ([$T; 7], [u32; 3], [i32; 4]) {
    (
        [$T::MIN, $T::MAX, $T::MIN_POSITIVE, $T::EPSILON, $T::INFINITY, $T::NEG_INFINITY, $T::NAN],
        [$T::RADIX, $T::MANTISSA_DIGITS, $T::DIGITS],
        [$T::MIN_EXP, $T::MAX_EXP, $T::MIN_10_EXP, $T::MAX_10_EXP],
    )
}
fn mathematical_constants() -> [$T; 19] {
    use std::$T::consts::*;
    [
        PI, TAU, E, SQRT_2, LN_2, LN_10, LOG2_E, LOG2_10, LOG10_E, LOG10_2, FRAC_PI_2, FRAC_PI_3, FRAC_PI_4, FRAC_PI_6, FRAC_PI_8,
        FRAC_1_PI, FRAC_2_PI, FRAC_2_SQRT_PI, FRAC_1_SQRT_2,
    ]
}

// for T in f32; f64
fn total_cmp(a: $T, b: $T) -> i8 { a.total_cmp(&b) as i8 }

// for T in f32
fn to_le_bytes(a: $T) -> [u8; 4] { a.to_le_bytes() }
fn from_le_bytes(a: [u8; 4]) -> $T { $T::from_le_bytes(a) }
fn to_be_bytes(a: $T) -> [u8; 4] { a.to_be_bytes() }
fn from_be_bytes(a: [u8; 4]) -> $T { $T::from_be_bytes(a) }
fn to_ne_bytes(a: $T) -> [u8; 4] { a.to_ne_bytes() }
fn from_ne_bytes(a: [u8; 4]) -> $T { $T::from_ne_bytes(a) }
