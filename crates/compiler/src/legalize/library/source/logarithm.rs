// Logarithms.

/// `(n, f)` such that a positive, finite `x` is `2^n * (1 + f)`, with `1 + f` within a factor `sqrt(2)` of 1.
fn split_near_one(x: Float) -> (Float, Float) {
    let is_subnormal = x < Float::MIN_POSITIVE;
    let bits = (if is_subnormal { x * IMPLICIT_BIT as Float } else { x }).to_bits();
    let field = bits.wrapping_sub(SQRT_HALF.to_bits()) & !(IMPLICIT_BIT - 1);
    let correction = if is_subnormal { -(FRACTION_BITS as Float) } else { 0.0 };
    (
        (field as Signed as Float).mul_add(Float::EPSILON, correction),
        Float::from_bits(bits.wrapping_sub(field)) - 1.0,
    )
}

/// `logarithm` if `x` is positive and finite, and else what every logarithm of `x` is.
fn ln_or_special(logarithm: Float, x: Float) -> Float {
    let logarithm = if x <= Float::MAX { logarithm } else { x };
    let logarithm = if x < 0.0 { Float::NAN } else { logarithm };
    if x == 0.0 { Float::NEG_INFINITY } else { logarithm }
}

fn ln(x: Float) -> Float {
    let (whole, fraction) = split_near_one(x);
    ln_or_special(whole.mul_add(LN_2, fraction + whole.mul_add(LN_2_LOW, ln_tail(fraction))), x)
}

fn log2(x: Float) -> Float {
    let (whole, fraction) = split_near_one(x);
    let small = fraction.mul_add(LOG2_E_LOW, ln_tail(fraction) * LOG2_E);
    ln_or_special(whole + fraction.mul_add(LOG2_E, small), x)
}

fn log10(x: Float) -> Float {
    let (high, low) = precise_ln(x);
    ln_or_special(high.mul_add(LOG10_E, high.mul_add(LOG10_E_LOW, low * LOG10_E)), x)
}

fn ln_1p(x: Float) -> Float {
    let sum = 1.0 + x;
    let (whole, fraction) = split_near_one(sum);
    let lost = if sum < HUGE { (x - (sum - 1.0)) * reciprocal(sum) } else { 0.0 };
    let (fraction, lost) = if whole == 0.0 { (x, 0.0) } else { (fraction, lost) };
    let logarithm = whole.mul_add(LN_2, fraction + (whole.mul_add(LN_2_LOW, lost) + ln_tail(fraction)));
    if x.abs() < TINY { x } else { ln_or_special(logarithm, sum) }
}

/// The rounded sum and its error, where `large` is zero or the larger.
fn exact_sum(large: Float, small: Float) -> (Float, Float) {
    let sum = large + small;
    (sum, large - sum + small)
}

/// The product of two numbers that are each a rounded value and its error, in the same form.
fn precise_product(left: (Float, Float), right: (Float, Float)) -> (Float, Float) {
    let product = left.0 * right.0;
    (product, left.0.mul_add(right.1, left.1.mul_add(right.0, left.0.mul_add(right.0, -product))))
}

/// The logarithm of a positive, finite `x` and its rounding error, which `powf` multiplies by hundreds.
fn precise_ln(x: Float) -> (Float, Float) {
    let (whole, fraction) = split_near_one(x);
    let inverse = reciprocal(2.0 + fraction);
    let rough = (fraction + fraction) * inverse;
    let ratio = exact_sum(rough, (-rough).mul_add(fraction, 2.0 * (fraction - rough)) * inverse);
    let square = precise_product(ratio, ratio);
    let series = exact_sum(TWELFTH, square.0.mul_add(ln_ratio_series(square.0), TWELFTH_LOW));
    let tail = precise_product(precise_product(square, ratio), series);
    let near_one = exact_sum(ratio.0, tail.0);
    let octaves = precise_product((whole, 0.0), (LN_2, LN_2_LOW));
    let total = exact_sum(octaves.0, near_one.0);
    exact_sum(total.0, total.1 + (octaves.1 + (near_one.1 + (ratio.1 + tail.1))))
}
