// Taking floats apart and putting them together. Integer arithmetic keeps subnormals on every device.

/// For the exponent of a normal number.
fn power_of_two(exponent: i32) -> Float {
    Float::from_bits((exponent.wrapping_add(BIAS) as Bits) << FRACTION_BITS)
}

/// `magnitude`, which has no sign, with the sign of `model`.
fn with_sign(magnitude: Float, model: Float) -> Float {
    Float::from_bits(magnitude.to_bits() | (model.to_bits() & SIGN_BIT))
}

fn has_sign(x: Float) -> bool {
    x.to_bits() >= SIGN_BIT
}

/// Whether `x` is finite and not zero.
fn is_ordinary(x: Float) -> bool {
    (x.to_bits() & !SIGN_BIT).wrapping_sub(1) < Float::MAX.to_bits()
}

/// The integer nearest to `x * factor`, which is small, in both forms.
fn nearest_integer(x: Float, factor: Float) -> (Float, i32) {
    let shifted = x.mul_add(factor, ROUNDER);
    (shifted - ROUNDER, shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32)
}

/// An ordinary number's significand, whose top bit is `IMPLICIT_BIT`, and the exponent of that bit.
fn unpack(x: Float) -> (Bits, i32) {
    let magnitude = x.to_bits() & !SIGN_BIT;
    let shift = magnitude.leading_zeros().max(EXPONENT_BITS) - EXPONENT_BITS;
    let significand = ((magnitude << shift) & (IMPLICIT_BIT - 1)) | IMPLICIT_BIT;
    (significand, ((magnitude >> FRACTION_BITS) as i32).max(1) - BIAS - shift as i32)
}

/// Undoes `unpack`, rounding off two more bits at the end of `significand`.
fn pack(significand: Bits, exponent: i32) -> Float {
    let dropped = (2 + (1 - BIAS - exponent).max(0) as u32).min(FRACTION_BITS + 4);
    let half: Bits = 1 << (dropped - 1);
    let rounded = (significand + (half - 1) + ((significand >> dropped) & 1)) >> dropped;
    let field = (exponent + BIAS).max(1) as Bits - 1;
    if exponent > BIAS { Float::INFINITY } else { Float::from_bits((field << FRACTION_BITS) + rounded) }
}
