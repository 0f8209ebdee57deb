// The cube root and the length of a vector.

fn cbrt_step(root: Float, cube: Float) -> Float {
    let square = root * root;
    let excess = root.mul_add(root, -square).mul_add(root, square.mul_add(root, -cube));
    (-excess).mul_add(estimate_reciprocal(3.0 * square), root)
}

fn cbrt(x: Float) -> Float {
    let (significand, exponent) = unpack(x);
    let fraction = significand as Float * Float::EPSILON;
    let thirds = (exponent + 6 * BIAS) as u32;
    let left_over = (thirds % 3) as i32;
    let factor = if left_over == 0 {
        1.0
    } else if left_over == 1 {
        1.259921
    } else {
        1.587401
    };
    let cube = fraction * power_of_two(left_over);
    let root = cbrt_step(cbrt_step(cbrt_estimate(fraction) * factor, cube), cube);
    if is_ordinary(x) { with_sign(root * power_of_two((thirds / 3) as i32 - 2 * BIAS), x) } else { x }
}

fn hypot(x: Float, y: Float) -> Float {
    let (large, small) = if x.abs() < y.abs() { (y.abs(), x.abs()) } else { (x.abs(), y.abs()) };
    let shift = if large > power_of_two(BIAS / 3) {
        -(BIAS * 3 / 4)
    } else if large < power_of_two(-(BIAS / 3)) {
        BIAS * 3 / 4
    } else {
        0
    };
    let (large, small) = (large * power_of_two(shift), small * power_of_two(shift));
    let length = small.mul_add(small, large * large).sqrt() * power_of_two(-shift);
    if large.max(small) == Float::INFINITY { Float::INFINITY } else { length }
}
