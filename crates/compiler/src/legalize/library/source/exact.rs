// The correctly rounded operations.
//
// Division and the square root add a correction to an estimate twice: once a little too small and once a little
// too large. The true result lies between, so where both round alike that is the answer. About one input in
// 100,000 takes the slow path, as do the ends of the range.
//
// Throughout the library, no result depends on a subnormal in `mul_add`, where NVIDIA's Vulkan driver flushes them.

/// More than the relative error of a correction.
const MARGIN: Float = 1.9073486328125e-6;

fn round(x: Float) -> Float {
    let whole = x.trunc();
    if (x - whole).abs() >= 0.5 { whole + with_sign(1.0, x) } else { whole }
}

/// Two neighbours, or one number twice, of which one is the square root of a finite `x` of at least `TINY`.
fn sqrt_candidates(x: Float) -> (Float, Float) {
    let inverse = inverse_sqrt(x);
    // NVIDIA's `mul_add` takes an operand's magnitude for free, but not its negative.
    let negated = x * -inverse;
    let root = negated.abs();
    let correction = negated.mul_add(root, x) * inverse;
    (correction.mul_add(0.5 - 0.5 * MARGIN, root), correction.mul_add(0.5 + 0.5 * MARGIN, root))
}

fn sqrt_guess(x: Float) -> Float {
    sqrt_candidates(x).0
}

fn sqrt_is_sure(x: Float) -> bool {
    let (first, second) = sqrt_candidates(x);
    (first == second) & (x >= TINY)
}

fn sqrt(x: Float) -> Float {
    let (first, second) = sqrt_candidates(x);
    if (first == second) & (x >= TINY) { first } else { slow_sqrt(x) }
}

fn slow_sqrt(x: Float) -> Float {
    let scaled = if x < TINY { x * HUGE * HUGE } else { x };
    let (first, second) = sqrt_candidates(scaled);
    // No float lies between the product of two neighbours and the square of their midpoint.
    let root = if (-first).mul_add(second, scaled) > 0.0 { first.max(second) } else { first.min(second) };
    let special = if scaled < 0.0 { Float::NAN } else { scaled };
    let factor = if x < TINY { TINY } else { 1.0 };
    if (scaled > 0.0) & (scaled <= Float::MAX) { root * factor } else { special }
}

fn divide(dividend: Float, divisor: Float) -> Float {
    let inverse = reciprocal(divisor);
    let quotient = dividend * inverse;
    let residual = (-quotient).mul_add(divisor, dividend);
    let first = residual.mul_add(inverse * (1.0 - MARGIN), quotient);
    let second = residual.mul_add(inverse * (1.0 + MARGIN), quotient);
    let smallest = dividend.abs().min(divisor.abs()).min(quotient.abs());
    if (first == second) & (smallest >= TINY) & (divisor.abs() <= HUGE) {
        first
    } else {
        slow_divide(dividend, divisor)
    }
}

fn slow_divide(dividend: Float, divisor: Float) -> Float {
    let magnitude = if is_ordinary(dividend) & is_ordinary(divisor) {
        long_division(dividend, divisor)
    } else {
        let top = if is_ordinary(dividend) { 1.0 } else { dividend.abs() };
        let bottom = if is_ordinary(divisor) { 1.0 } else { divisor.abs() };
        if top < bottom {
            0.0
        } else if top > bottom {
            Float::INFINITY
        } else {
            Float::NAN
        }
    };
    with_sign(magnitude, Float::from_bits(dividend.to_bits() ^ divisor.to_bits()))
}

fn long_division(dividend: Float, divisor: Float) -> Float {
    let (top, top_exponent) = unpack(dividend);
    let (bottom, bottom_exponent) = unpack(divisor);
    let mut rest = if top < bottom { top << 1 } else { top };
    let mut quotient: Bits = 0;
    while quotient < IMPLICIT_BIT << 1 {
        quotient = (quotient << 1) | (rest >= bottom) as Bits;
        rest = (if rest >= bottom { rest - bottom } else { rest }) << 1;
    }
    pack((quotient << 1) | (rest != 0) as Bits, top_exponent - bottom_exponent - (top < bottom) as i32)
}

fn remainder(dividend: Float, divisor: Float) -> Float {
    let (top, bottom) = (dividend.abs(), divisor.abs());
    // A result in this range is exact, and shows that the quotient was right.
    let rest = (-(top * reciprocal(bottom)).trunc()).mul_add(bottom, top);
    let is_right = (rest >= 0.0) & (rest < bottom) & (bottom >= TINY) & ((top >= TINY) | (top == 0.0));
    with_sign(if is_right { rest.abs() } else { slow_remainder(top, bottom) }, dividend)
}

fn slow_remainder(dividend: Float, divisor: Float) -> Float {
    let infinity = Float::INFINITY.to_bits();
    if (dividend.to_bits() >= infinity) | (divisor.to_bits() > infinity) | (divisor.to_bits() == 0) {
        Float::NAN
    } else if dividend.to_bits() < divisor.to_bits() {
        dividend
    } else {
        let (top, top_exponent) = unpack(dividend);
        let (bottom, bottom_exponent) = unpack(divisor);
        let mut rest = top;
        let mut shifts = top_exponent - bottom_exponent;
        while shifts >= 0 {
            rest = (if rest >= bottom { rest - bottom } else { rest }) << 1;
            shifts -= 1;
        }
        let shift = rest.leading_zeros() + 2 - EXPONENT_BITS;
        if rest == 0 { 0.0 } else { pack(rest << shift, bottom_exponent + 1 - shift as i32) }
    }
}
