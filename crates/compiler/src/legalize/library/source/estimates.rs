// A call to one of these becomes the device's own instruction, with the loosest bound that Vulkan allows. The tests put
// in their place functions that are that far off.

/// Within 2.5 units in the last place of an `f32`.
fn estimate_reciprocal(x: Float) -> Float {
    1.0 / x
}

/// Within 2 units in the last place of an `f32`.
fn estimate_inverse_sqrt(x: Float) -> Float {
    1.0 / x.sqrt()
}

/// Within `3 + 2 * |x|` units in the last place. Only for `f32`.
fn estimate_exp2(x: Float) -> Float {
    x.exp2()
}
