// Written by fit_constants.py.

const FRACTION_BITS: u32 = 52;
const EXPONENT_BITS: u32 = 11;
const BIAS: i32 = 1023;
const SIGN_BIT: Bits = 1 << 63;
const IMPLICIT_BIT: Bits = 1 << 52;
/// From here up, the rounding error of a product is a normal number.
const TINY: Float = 7.220777503459318e-276;
const HUGE: Float = 1.3848924157002783e275;
/// Adding this rounds to an integer, which is then in the low bits.
const ROUNDER: Float = 6.755399441055744e15;
/// Past this, `exp` has overflowed or underflowed.
const EXP_LIMIT: Float = 7.6e2;
/// Up to this, three parts of pi / 2 are enough to reduce an angle.
const SMALL_ANGLE_LIMIT: Float = 1.073741824e9;
const SQRT_HALF: Float = 7.071067811865476e-1;
const TWO_OVER_PI: Float = 6.366197723675814e-1;
const LN_2: Float = 6.931471805599453e-1;
const LN_2_LOW: Float = 2.3190468138462996e-17;
const LOG2_E: Float = 1.4426950408889634;
const LOG2_E_LOW: Float = 2.0355273740931033e-17;
const LOG10_E: Float = 4.342944819032518e-1;
const LOG10_E_LOW: Float = 1.098319650216765e-17;
const TWELFTH: Float = 8.333333333333333e-2;
const TWELFTH_LOW: Float = 4.625929269271485e-18;
const HALF_PI: Float = 1.5707963267948966;
const HALF_PI_LOW: Float = 6.123233995736766e-17;
const HALF_PI_LOWEST: Float = -1.4973849048591698e-33;
/// The bits of 2 / pi. The binary point follows the first word.
const TWO_OVER_PI_BITS: [u64; 20] = [
    0x0000000000000000,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// `(exp(x) - 1 - x) / x^2`, for `x` from -0.35 to 0.35.
fn exp_series(x: Float) -> Float {
    let sum = x.mul_add(2.0915377354156553e-9, 2.5106262550879078e-8);
    let sum = x.mul_add(sum, 2.7557272021007835e-7);
    let sum = x.mul_add(sum, 2.755725286336732e-6);
    let sum = x.mul_add(sum, 2.4801587326757946e-5);
    let sum = x.mul_add(sum, 1.9841269876840357e-4);
    let sum = x.mul_add(sum, 1.3888888888883455e-3);
    let sum = x.mul_add(sum, 8.333333333325551e-3);
    let sum = x.mul_add(sum, 4.166666666666667e-2);
    let sum = x.mul_add(sum, 1.666666666666667e-1);
    x.mul_add(sum, 5.0e-1)
}

/// `(ln((2 + u) / (2 - u)) - u - u^3 / 12) / u^5` with `x = u^2`, for `x` from 0 to 0.118.
fn ln_ratio_series(x: Float) -> Float {
    let sum = x.mul_add(2.2365133708593644e-7, 8.930960202408529e-7);
    let sum = x.mul_add(sum, 4.069462271512452e-6);
    let sum = x.mul_add(sum, 1.8780022939163027e-5);
    let sum = x.mul_add(sum, 8.877840984859653e-5);
    let sum = x.mul_add(sum, 4.3402777776657854e-4);
    let sum = x.mul_add(sum, 2.2321428571429203e-3);
    x.mul_add(sum, 1.25e-2)
}

/// `(sin(r) - r) / r^3` with `x = r^2`, for `x` from 0 to 0.625.
fn sin_series(x: Float) -> Float {
    let sum = x.mul_add(1.5916275566131983e-10, -2.5051105945260848e-8);
    let sum = x.mul_add(sum, 2.755731597746006e-6);
    let sum = x.mul_add(sum, -1.9841269836515815e-4);
    let sum = x.mul_add(sum, 8.333333333330787e-3);
    x.mul_add(sum, -1.6666666666666666e-1)
}

/// `(cos(r) - 1) / r^2` with `x = r^2`, for `x` from 0 to 0.625.
fn cos_series(x: Float) -> Float {
    let sum = x.mul_add(-1.1366647062986272e-11, 2.0875863657971255e-9);
    let sum = x.mul_add(sum, -2.7557315419764654e-7);
    let sum = x.mul_add(sum, 2.4801587293268686e-5);
    let sum = x.mul_add(sum, -1.3888888888880224e-3);
    let sum = x.mul_add(sum, 4.166666666666663e-2);
    x.mul_add(sum, -5.0e-1)
}

/// `(asin(r) - r) / r^3` with `x = r^2`, for `x` from 0 to 0.25.
fn asin_series(x: Float) -> Float {
    let sum = x.mul_add(2.8757851367421566e-2, -1.4851887071247204e-2);
    let sum = x.mul_add(sum, 1.740087944269402e-2);
    let sum = x.mul_add(sum, 5.457506718640358e-3);
    let sum = x.mul_add(sum, 1.032281435018578e-2);
    let sum = x.mul_add(sum, 1.1479177415184906e-2);
    let sum = x.mul_add(sum, 1.3971212973552933e-2);
    let sum = x.mul_add(sum, 1.7352392720869973e-2);
    let sum = x.mul_add(sum, 2.237217294214989e-2);
    let sum = x.mul_add(sum, 3.0381944138531247e-2);
    let sum = x.mul_add(sum, 4.464285714635543e-2);
    let sum = x.mul_add(sum, 7.499999999998433e-2);
    x.mul_add(sum, 1.6666666666666669e-1)
}

/// `(atan(r) - r) / r^3` with `x = r^2`, for `x` from 0 to 1.
fn atan_series(x: Float) -> Float {
    let sum = x.mul_add(-1.1832505417555692e-5, 1.368724853148122e-4);
    let sum = x.mul_add(sum, -7.518472526973822e-4);
    let sum = x.mul_add(sum, 2.622977891906089e-3);
    let sum = x.mul_add(sum, -6.575683344151699e-3);
    let sum = x.mul_add(sum, 1.2756172907694298e-2);
    let sum = x.mul_add(sum, -2.0238706986393514e-2);
    let sum = x.mul_add(sum, 2.7567942297344678e-2);
    let sum = x.mul_add(sum, -3.3750132001619734e-2);
    let sum = x.mul_add(sum, 3.872640214042632e-2);
    let sum = x.mul_add(sum, -4.308119655330471e-2);
    let sum = x.mul_add(sum, 4.752086773576656e-2);
    let sum = x.mul_add(sum, -5.261265735709454e-2);
    let sum = x.mul_add(sum, 5.882074956371294e-2);
    let sum = x.mul_add(sum, -6.666636435777692e-2);
    let sum = x.mul_add(sum, 7.692305354678655e-2);
    let sum = x.mul_add(sum, -9.090908969557403e-2);
    let sum = x.mul_add(sum, 1.1111111107234799e-1);
    let sum = x.mul_add(sum, -1.4285714285648404e-1);
    let sum = x.mul_add(sum, 1.9999999999999554e-1);
    x.mul_add(sum, -3.333333333333333e-1)
}

/// `cbrt(x)`, roughly, for `x` from 1 to 2.
fn cbrt_estimate(x: Float) -> Float {
    let sum = x.mul_add(5.072953325277491e-3, -4.831832068166114e-2);
    let sum = x.mul_add(sum, 1.9665479701360078e-1);
    let sum = x.mul_add(sum, -4.602977267696209e-1);
    let sum = x.mul_add(sum, 8.317431442479309e-1);
    x.mul_add(sum, 4.7514693623890253e-1)
}
