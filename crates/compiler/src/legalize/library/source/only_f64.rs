// What `f64` does in its own way, since the device's estimates have only the precision of an `f32`.

fn reciprocal(x: Float) -> Float {
    let rough = estimate_reciprocal(x);
    let error = (-x).mul_add(rough, 1.0);
    rough.mul_add(error.mul_add(error, error), rough)
}

fn inverse_sqrt(x: Float) -> Float {
    let rough = estimate_inverse_sqrt(x);
    let error = (-x * rough).mul_add(rough, 1.0);
    (rough * error).mul_add(error.mul_add(0.375, 0.5), rough)
}

fn exp(x: Float) -> Float {
    exp_of_sum(x, 0.0, 0)
}

fn exp2(x: Float) -> Float {
    let product = x * LN_2;
    exp_of_sum(product, x.mul_add(LN_2_LOW, x.mul_add(LN_2, -product)), 0)
}

/// `ln(1 + x) - x`, for what `split_near_one` gives.
fn ln_tail(x: Float) -> Float {
    let ratio = (x + x) * reciprocal(2.0 + x);
    let square = ratio * ratio;
    let half_square = 0.5 * x * x;
    // `ratio - x` is `-half_square + half_square * ratio / 2`, which hides most of the ratio's error.
    let series = square * square.mul_add(ln_ratio_series(square), TWELFTH);
    ratio.mul_add(half_square.mul_add(0.5, series), -half_square)
}
