// Exponentials, powers and the hyperbolic functions.

/// Past this, `exp(x)` hides both 1 and `exp(-x)`.
const EXP_DOMINATES: Float = 40.0;

/// `(n, head, tail)` such that `exp(x + low)` is `2^n * (1 + head + tail)`, for `x` within `EXP_LIMIT`.
fn exp_parts(x: Float, low: Float) -> (i32, Float, Float) {
    let (whole, exponent) = nearest_integer(x, LOG2_E);
    let head = whole.mul_add(-LN_2, x);
    let rest = whole.mul_add(-LN_2_LOW, low);
    let reduced = head + rest;
    (exponent, head, (reduced * reduced).mul_add(exp_series(reduced), rest))
}

/// `exp(x + low) * 2^shift`, where `low` is a rounding error of `x`.
fn exp_of_sum(x: Float, low: Float, shift: i32) -> Float {
    let is_beyond = x.abs() > EXP_LIMIT;
    let (x, low) = if is_beyond { (with_sign(EXP_LIMIT, x), 0.0) } else { (x, low) };
    let (exponent, head, tail) = exp_parts(x, low);
    let sum = 1.0 + head;
    let fraction = sum + ((1.0 - sum + head) + tail);
    let half = exponent >> 1;
    fraction * power_of_two(half) * power_of_two((exponent - half).wrapping_add(shift))
}

/// For `x` within `EXP_DOMINATES`.
fn moderate_exp_m1(x: Float) -> Float {
    let (exponent, head, tail) = exp_parts(x, 0.0);
    let scale = power_of_two(exponent);
    scale.mul_add(tail, scale.mul_add(head, scale - 1.0))
}

fn exp_m1(x: Float) -> Float {
    if x.abs() < TINY {
        x
    } else if x.abs() < EXP_DOMINATES {
        moderate_exp_m1(x)
    } else {
        exp_of_sum(x, 0.0, 0) - 1.0
    }
}

fn sinh(x: Float) -> Float {
    let magnitude = if x.abs() < EXP_DOMINATES {
        let grown = moderate_exp_m1(x.abs());
        0.5 * (grown + grown / (grown + 1.0))
    } else {
        exp_of_sum(x.abs(), 0.0, -1)
    };
    if x.abs() < TINY { x } else { with_sign(magnitude, x) }
}

fn cosh(x: Float) -> Float {
    let half = exp_of_sum(x.abs(), 0.0, -1);
    if x.abs() < EXP_DOMINATES { half + 0.25 / half } else { half }
}

fn tanh(x: Float) -> Float {
    let doubled = 2.0 * x.abs();
    let grown = moderate_exp_m1(if doubled > EXP_DOMINATES { EXP_DOMINATES } else { doubled });
    if x.abs() < TINY { x } else { with_sign(grown / (grown + 2.0), x) }
}

fn powf(base: Float, power: Float) -> Float {
    let (high, low) = precise_ln(base.abs());
    let high = ln_or_special(high, base.abs());
    let product = power * high;
    let magnitude = exp_of_sum(product, power.mul_add(low, power.mul_add(high, -product)), 0);
    let magnitude = if base.abs() == 1.0 { 1.0 } else { magnitude };

    let is_whole = power.trunc() == power;
    let is_odd = is_whole & ((0.5 * power).trunc() != 0.5 * power);
    if power == 0.0 {
        1.0
    } else if (base < 0.0) & (base >= Float::MIN) & !is_whole {
        Float::NAN
    } else if is_odd {
        with_sign(magnitude, base)
    } else {
        magnitude
    }
}
