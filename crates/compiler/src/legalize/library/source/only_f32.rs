// What `f32` does in its own way, since the device's estimates are nearly as precise as the type.

fn reciprocal(x: Float) -> Float {
    estimate_reciprocal(x)
}

fn inverse_sqrt(x: Float) -> Float {
    estimate_inverse_sqrt(x)
}

/// An estimate of `-dividend / |divisor|`, and the same with a correction that is too small and with one that is too
/// large. It starts from the inverse square root, because NVIDIA's reciprocal is a whole division, with its branch.
fn quotient_candidates(dividend: Float, divisor: Float) -> (Float, Float, Float) {
    let root = inverse_sqrt(divisor.abs());
    let inverse = root * root;
    let quotient = -dividend * inverse;
    let correction = quotient.mul_add(divisor.abs(), dividend) * inverse;
    (quotient, correction.mul_add(MARGIN - 1.0, quotient), correction.mul_add(-MARGIN - 1.0, quotient))
}

fn divide_guess(dividend: Float, divisor: Float) -> Float {
    // A complement would be disguised, which costs an instruction.
    let flip = (divisor.to_bits() ^ SIGN_BIT) & SIGN_BIT;
    Float::from_bits(quotient_candidates(dividend, divisor).1.to_bits() ^ flip)
}

/// The inverse of a huge divisor is subnormal. It then has 21 good bits, which the margin allows for, or is zero.
fn divide_is_sure(dividend: Float, divisor: Float) -> bool {
    let (quotient, first, second) = quotient_candidates(dividend, divisor);
    (first == second) & (dividend.abs() >= TINY) & (quotient.abs() >= TINY)
}

/// The integer nearest to `x * factor` among the exponents of normal numbers, and two to that power.
fn nearest_exponent(x: Float, factor: Float) -> (Float, Float) {
    let biased = x.mul_add(factor, ROUNDER + 127.0).max(ROUNDER + 1.0).min(ROUNDER + 254.0);
    (biased - (ROUNDER + 127.0), Float::from_bits(biased.to_bits() << FRACTION_BITS))
}

fn exp(x: Float) -> Float {
    let (whole, scale) = nearest_exponent(x, LOG2_E);
    estimate_exp2(x.mul_add(LOG2_E_LOW, x.mul_add(LOG2_E, -whole))) * scale
}

fn exp2(x: Float) -> Float {
    let (whole, scale) = nearest_exponent(x, 1.0);
    estimate_exp2(x - whole) * scale
}

/// `ln(1 + x) - x`, for what `split_near_one` gives.
fn ln_tail(x: Float) -> Float {
    ln_series(x) * x * x
}
