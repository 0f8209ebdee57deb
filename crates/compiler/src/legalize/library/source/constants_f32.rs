// Written by fit_constants.py.

const FRACTION_BITS: u32 = 23;
const EXPONENT_BITS: u32 = 8;
const BIAS: i32 = 127;
const SIGN_BIT: Bits = 1 << 31;
const IMPLICIT_BIT: Bits = 1 << 23;
/// From here up, the rounding error of a product is a normal number.
const TINY: Float = 1.323489e-23;
const HUGE: Float = 7.5557864e22;
/// Adding this rounds to an integer, which is then in the low bits.
const ROUNDER: Float = 1.2582912e7;
/// Past this, `exp` has overflowed or underflowed.
const EXP_LIMIT: Float = 1.1e2;
/// Up to this, three parts of pi / 2 are enough to reduce an angle.
const SMALL_ANGLE_LIMIT: Float = 6.5536e4;
const SQRT_HALF: Float = 7.0710677e-1;
const TWO_OVER_PI: Float = 6.3661975e-1;
const LN_2: Float = 6.931472e-1;
const LN_2_LOW: Float = -1.9046542e-9;
const LOG2_E: Float = 1.442695;
const LOG2_E_LOW: Float = 1.925963e-8;
const LOG10_E: Float = 4.342945e-1;
const LOG10_E_LOW: Float = -1.010305e-8;
const TWELFTH: Float = 8.3333336e-2;
const TWELFTH_LOW: Float = -2.483527e-9;
const HALF_PI: Float = 1.5707964;
const HALF_PI_LOW: Float = -4.371139e-8;
const HALF_PI_LOWEST: Float = -1.7151245e-15;
/// The bits of 2 / pi. The binary point follows the first word.
const TWO_OVER_PI_BITS: [u64; 6] = [
    0x0000000000000000,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
];

/// `(exp(x) - 1 - x) / x^2`, for `x` from -0.35 to 0.35.
fn exp_series(x: Float) -> Float {
    let sum = x.mul_add(1.989197e-4, 1.3934532e-3);
    let sum = x.mul_add(sum, 8.3333105e-3);
    let sum = x.mul_add(sum, 4.1666456e-2);
    let sum = x.mul_add(sum, 1.6666667e-1);
    x.mul_add(sum, 5.0e-1)
}

/// `(ln(1 + x) - x) / x^2`, for `x` from -0.293 to 0.415.
fn ln_series(x: Float) -> Float {
    let sum = x.mul_add(-7.656821e-2, 1.271836e-1);
    let sum = x.mul_add(sum, -1.3131253e-1);
    let sum = x.mul_add(sum, 1.4205605e-1);
    let sum = x.mul_add(sum, -1.6626386e-1);
    let sum = x.mul_add(sum, 2.00012e-1);
    let sum = x.mul_add(sum, -2.5000787e-1);
    let sum = x.mul_add(sum, 3.333333e-1);
    x.mul_add(sum, -4.9999997e-1)
}

/// `(ln((2 + u) / (2 - u)) - u - u^3 / 12) / u^5` with `x = u^2`, for `x` from 0 to 0.118.
fn ln_ratio_series(x: Float) -> Float {
    let sum = x.mul_add(4.501946e-4, 2.2314216e-3);
    x.mul_add(sum, 1.2500005e-2)
}

/// `(sin(r) - r) / r^3` with `x = r^2`, for `x` from 0 to 0.625.
fn sin_series(x: Float) -> Float {
    let sum = x.mul_add(-1.9584564e-4, 8.332733e-3);
    x.mul_add(sum, -1.6666664e-1)
}

/// `(cos(r) - 1) / r^2` with `x = r^2`, for `x` from 0 to 0.625.
fn cos_series(x: Float) -> Float {
    let sum = x.mul_add(2.4459354e-5, -1.3887555e-3);
    let sum = x.mul_add(sum, 4.166665e-2);
    x.mul_add(sum, -5.0e-1)
}

/// `(asin(r) - r) / r^3` with `x = r^2`, for `x` from 0 to 0.25.
fn asin_series(x: Float) -> Float {
    let sum = x.mul_add(3.3690847e-2, 1.7149238e-2);
    let sum = x.mul_add(sum, 3.1100662e-2);
    let sum = x.mul_add(sum, 4.4599403e-2);
    let sum = x.mul_add(sum, 7.500094e-2);
    x.mul_add(sum, 1.6666666e-1)
}

/// `(atan(r) - r) / r^3` with `x = r^2`, for `x` from 0 to 1.
fn atan_series(x: Float) -> Float {
    let sum = x.mul_add(-2.3869972e-3, 1.3507771e-2);
    let sum = x.mul_add(sum, -3.587154e-2);
    let sum = x.mul_add(sum, 6.250169e-2);
    let sum = x.mul_add(sum, -8.65688e-2);
    let sum = x.mul_add(sum, 1.10337645e-1);
    let sum = x.mul_add(sum, -1.4278568e-1);
    let sum = x.mul_add(sum, 1.999974e-1);
    x.mul_add(sum, -3.333333e-1)
}

/// `cbrt(x)`, roughly, for `x` from 1 to 2.
fn cbrt_estimate(x: Float) -> Float {
    let sum = x.mul_add(5.072953e-3, -4.831832e-2);
    let sum = x.mul_add(sum, 1.966548e-1);
    let sum = x.mul_add(sum, -4.6029773e-1);
    let sum = x.mul_add(sum, 8.317431e-1);
    x.mul_add(sum, 4.7514695e-1)
}
