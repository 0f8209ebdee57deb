// The circular functions and their inverses.

/// `(q, r)` such that `x` is `q` right angles and `r`, with `r` within about half of one. `q` may wrap.
fn reduce_angle(x: Float) -> (i32, Float) {
    if x.abs() > SMALL_ANGLE_LIMIT {
        reduce_large_angle(x)
    } else {
        let (whole, quadrant) = nearest_integer(x, TWO_OVER_PI);
        (quadrant, whole.mul_add(-HALF_PI_LOWEST, whole.mul_add(-HALF_PI_LOW, whole.mul_add(-HALF_PI, x))))
    }
}

/// The 64 bits of `TWO_OVER_PI_BITS` from the one at `position`.
fn two_over_pi_window(position: u32) -> u64 {
    let (word, shift) = ((position >> 6) as usize, position & 63);
    (TWO_OVER_PI_BITS[word] << shift) | (TWO_OVER_PI_BITS[word + 1] >> 1 >> (63 - shift))
}

/// The high half of the 128-bit product.
fn high_product(left: u64, right: u64) -> u64 {
    let (left_low, right_low) = (left & 0xffff_ffff, right & 0xffff_ffff);
    let first = (left >> 32) * right_low + ((left_low * right_low) >> 32);
    let second = left_low * (right >> 32) + (first & 0xffff_ffff);
    (left >> 32) * (right >> 32) + (first >> 32) + (second >> 32)
}

/// Payne and Hanek's method: only 192 bits of 2 / pi matter, since those before them add whole turns.
fn reduce_large_angle(x: Float) -> (i32, Float) {
    let (significand, exponent) = unpack(x);
    let significand = significand as u64;
    let position = (exponent + 62 - FRACTION_BITS as i32) as u32;
    let middle = two_over_pi_window(position + 64);
    let carried = high_product(significand, two_over_pi_window(position + 128));
    let lower = significand.wrapping_mul(middle).wrapping_add(carried);
    let carried = high_product(significand, middle) + (lower < carried) as u64;
    let upper = significand.wrapping_mul(two_over_pi_window(position)).wrapping_add(carried);

    // The top two bits count right angles, and the rest is a signed fraction of one.
    let quadrant = (upper.wrapping_add(1 << 61) >> 62) as i32;
    let flip = (((upper << 2) as i64) >> 63) as u64;
    let (upper, lower) = (((upper << 2) | (lower >> 62)) ^ flip, (lower << 2) ^ flip);
    let zeros = (upper | 1).leading_zeros();
    let fraction = (upper << zeros) | (lower >> 1 >> (63 - zeros));
    let high = (fraction >> (63 - FRACTION_BITS)) as Float;
    let low = (fraction << (FRACTION_BITS + 1)) as Float * power_of_two(-64);
    let angle = high.mul_add(HALF_PI, high.mul_add(HALF_PI_LOW, low * HALF_PI));
    let angle = angle * power_of_two(-((zeros + FRACTION_BITS + 1) as i32));
    let angle = if (flip != 0) != (x < 0.0) { -angle } else { angle };
    (if x < 0.0 { -quadrant } else { quadrant }, if x.abs() <= Float::MAX { angle } else { Float::NAN })
}

fn sin_of_reduced(quadrant: i32, angle: Float) -> Float {
    let square = angle * angle;
    let sine = (angle * square).mul_add(sin_series(square), angle);
    let cosine = square.mul_add(cos_series(square), 1.0);
    let value = if quadrant & 1 == 0 { sine } else { cosine };
    if quadrant & 2 == 0 { value } else { -value }
}

fn sin(x: Float) -> Float {
    let (quadrant, angle) = reduce_angle(x);
    let sine = sin_of_reduced(quadrant, angle);
    if x.abs() < TINY { x } else { sine }
}

fn cos(x: Float) -> Float {
    let (quadrant, angle) = reduce_angle(x);
    sin_of_reduced(quadrant.wrapping_add(1), angle)
}

fn tan(x: Float) -> Float {
    let (quadrant, angle) = reduce_angle(x);
    let tangent = sin_of_reduced(quadrant, angle) / sin_of_reduced(quadrant.wrapping_add(1), angle);
    if x.abs() < TINY { x } else { tangent }
}

/// The arcsine of `x` if that is at most a half, and else half of its arccosine. `x` has no sign.
fn folded_asin(x: Float) -> Float {
    let square = if x <= 0.5 { x * x } else { x.mul_add(-0.5, 0.5) };
    let root = if x <= 0.5 { x } else { square.sqrt() };
    let angle = if x < TINY { x } else { (root * square).mul_add(asin_series(square), root) };
    if x <= 1.0 { angle } else { Float::NAN }
}

/// `right_angles * pi / 2 - angle`.
fn complement(right_angles: Float, angle: Float) -> Float {
    right_angles.mul_add(HALF_PI, right_angles.mul_add(HALF_PI_LOW, -angle))
}

fn asin(x: Float) -> Float {
    let angle = folded_asin(x.abs());
    with_sign(if x.abs() <= 0.5 { angle } else { complement(1.0, 2.0 * angle) }, x)
}

fn acos(x: Float) -> Float {
    let angle = folded_asin(x.abs());
    if x.abs() <= 0.5 {
        complement(1.0, with_sign(angle, x))
    } else if x < 0.0 {
        complement(2.0, 2.0 * angle)
    } else {
        2.0 * angle
    }
}

/// For `x` from 0 to 1.
fn small_atan(x: Float) -> Float {
    let square = x * x;
    if x < TINY { x } else { (x * square).mul_add(atan_series(square), x) }
}

fn atan(x: Float) -> Float {
    let is_steep = x.abs() > 1.0;
    let angle = small_atan(if is_steep { 1.0 / x.abs() } else { x.abs() });
    with_sign(if is_steep { complement(1.0, angle) } else { angle }, x)
}

fn atan2(y: Float, x: Float) -> Float {
    let is_steep = y.abs() > x.abs();
    let (large, small) = if is_steep { (y.abs(), x.abs()) } else { (x.abs(), y.abs()) };
    // Two zeros lie on the x axis, and two infinities on a diagonal.
    let slope = if large == small { (large != 0.0) as u32 as Float } else { small / large };
    let angle = small_atan(slope);
    let angle = if is_steep {
        complement(1.0, with_sign(angle, x))
    } else if has_sign(x) {
        complement(2.0, angle)
    } else {
        angle
    };
    with_sign(angle, y)
}
