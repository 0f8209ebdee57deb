// The methods of the integer types.

// for T, S, U in i8, i8, u8; i16, i16, u16; i32, i32, u32; i64, i64, u64; isize, isize, usize; u8, i8, u8; u16, i16, u16; u32, i32, u32; u64, i64, u64; usize, isize, usize
fn wrapping_add(a: $T, other: $T) -> $T { a.wrapping_add(other) }
fn wrapping_sub(a: $T, other: $T) -> $T { a.wrapping_sub(other) }
fn wrapping_mul(a: $T, other: $T) -> $T { a.wrapping_mul(other) }
fn count_ones(a: $T) -> u32 { a.count_ones() }
fn leading_zeros(a: $T) -> u32 { a.leading_zeros() }
fn trailing_zeros(a: $T) -> u32 { a.trailing_zeros() }
fn reverse_bits(a: $T) -> $T { a.reverse_bits() }
fn rotate_left(a: $T, amount: u32) -> $T { a.rotate_left(amount) }
fn min_value() -> $T { $T::min_value() }
fn max_value() -> $T { $T::max_value() }
fn count_zeros(a: $T) -> u32 { a.count_zeros() }
fn leading_ones(a: $T) -> u32 { a.leading_ones() }
fn trailing_ones(a: $T) -> u32 { a.trailing_ones() }
fn rotate_right(a: $T, amount: u32) -> $T { a.rotate_right(amount) }
fn swap_bytes(a: $T) -> $T { a.swap_bytes() }
fn clamp(a: $T, min: $T, max: $T) -> $T { a.clamp(min, max) }
fn abs_diff(a: $T, other: $T) -> $U { a.abs_diff(other) }
fn midpoint(a: $T, other: $T) -> $T { a.midpoint(other) }
fn div_euclid(a: $T, other: $T) -> $T { a.div_euclid(other) }
fn rem_euclid(a: $T, other: $T) -> $T { a.rem_euclid(other) }
fn pow(a: $T, exponent: u32) -> $T { a.pow(exponent) }
fn isqrt(a: $T) -> $T { a.isqrt() }
fn ilog2(a: $T) -> u32 { a.ilog2() }
fn ilog10(a: $T) -> u32 { a.ilog10() }
fn ilog(a: $T, base: $T) -> u32 { a.ilog(base) }
fn wrapping_neg(a: $T) -> $T { a.wrapping_neg() }
fn wrapping_pow(a: $T, exponent: u32) -> $T { a.wrapping_pow(exponent) }
fn wrapping_shl(a: $T, amount: u32) -> $T { a.wrapping_shl(amount) }
fn wrapping_shr(a: $T, amount: u32) -> $T { a.wrapping_shr(amount) }
fn wrapping_div(a: $T, other: $T) -> $T { a.wrapping_div(other) }
fn wrapping_rem(a: $T, other: $T) -> $T { a.wrapping_rem(other) }
fn unbounded_shl(a: $T, amount: u32) -> $T { a.unbounded_shl(amount) }
fn unbounded_shr(a: $T, amount: u32) -> $T { a.unbounded_shr(amount) }
fn overflowing_add(a: $T, other: $T) -> ($T, bool) { a.overflowing_add(other) }
fn overflowing_sub(a: $T, other: $T) -> ($T, bool) { a.overflowing_sub(other) }
fn overflowing_mul(a: $T, other: $T) -> ($T, bool) { a.overflowing_mul(other) }
fn overflowing_neg(a: $T) -> ($T, bool) { a.overflowing_neg() }
fn overflowing_pow(a: $T, exponent: u32) -> ($T, bool) { a.overflowing_pow(exponent) }
fn checked_add(a: $T, other: $T) -> Option<$T> { a.checked_add(other) }
fn checked_sub(a: $T, other: $T) -> Option<$T> { a.checked_sub(other) }
fn checked_mul(a: $T, other: $T) -> Option<$T> { a.checked_mul(other) }
fn checked_pow(a: $T, exponent: u32) -> Option<$T> { a.checked_pow(exponent) }
fn checked_div(a: $T, other: $T) -> Option<$T> { a.checked_div(other) }
fn checked_rem(a: $T, other: $T) -> Option<$T> { a.checked_rem(other) }
fn checked_div_euclid(a: $T, other: $T) -> Option<$T> { a.checked_div_euclid(other) }
fn checked_rem_euclid(a: $T, other: $T) -> Option<$T> { a.checked_rem_euclid(other) }
fn checked_neg(a: $T) -> Option<$T> { a.checked_neg() }
fn checked_shl(a: $T, amount: u32) -> Option<$T> { a.checked_shl(amount) }
fn checked_shr(a: $T, amount: u32) -> Option<$T> { a.checked_shr(amount) }
fn checked_ilog2(a: $T) -> Option<u32> { a.checked_ilog2() }
fn saturating_add(a: $T, other: $T) -> $T { a.saturating_add(other) }
fn saturating_sub(a: $T, other: $T) -> $T { a.saturating_sub(other) }
fn saturating_mul(a: $T, other: $T) -> $T { a.saturating_mul(other) }
fn saturating_div(a: $T, other: $T) -> $T { a.saturating_div(other) }
fn saturating_pow(a: $T, exponent: u32) -> $T { a.saturating_pow(exponent) }
fn to_le_bytes(a: $T) -> [u8; $T::BITS as usize / 8] { a.to_le_bytes() }
fn to_be_bytes(a: $T) -> [u8; $T::BITS as usize / 8] { a.to_be_bytes() }
fn from_le_bytes(bytes: [u8; $T::BITS as usize / 8]) -> $T { $T::from_le_bytes(bytes) }
fn from_be_bytes(bytes: [u8; $T::BITS as usize / 8]) -> $T { $T::from_be_bytes(bytes) }
fn constants() -> ($T, $T, u32) { ($T::MIN, $T::MAX, $T::BITS) }
fn constant_powers(a: $T) -> [$T; 5] { [a.pow(0), a.pow(1), a.pow(2), a.pow(3), a.pow(4)] }
fn constant_operands(a: $T) -> ([$T; 7], Option<$T>, u32) {
    let all = [a.clamp(1, 9), a.rem_euclid(8), a.div_euclid(3), a.rotate_right(3), a.saturating_sub(1), a.unbounded_shr(70), (9 as $T).isqrt()];
    (all, a.checked_div(2), a.ilog(3))
}

// for T, S, U in i8, i8, u8; i16, i16, u16; i32, i32, u32; i64, i64, u64; isize, isize, usize
fn cast_unsigned(a: $T) -> $U { a.cast_unsigned() }
fn signum(a: $T) -> $T { a.signum() }
fn is_positive(a: $T) -> bool { a.is_positive() }
fn is_negative(a: $T) -> bool { a.is_negative() }
fn unsigned_abs(a: $T) -> $U { a.unsigned_abs() }
fn wrapping_abs(a: $T) -> $T { a.wrapping_abs() }
fn wrapping_add_unsigned(a: $T, other: $U) -> $T { a.wrapping_add_unsigned(other) }
fn wrapping_sub_unsigned(a: $T, other: $U) -> $T { a.wrapping_sub_unsigned(other) }
fn checked_abs(a: $T) -> Option<$T> { a.checked_abs() }
fn saturating_neg(a: $T) -> $T { a.saturating_neg() }
fn saturating_abs(a: $T) -> $T { a.saturating_abs() }

// for T, S, U in u8, i8, u8; u16, i16, u16; u32, i32, u32; u64, i64, u64; usize, isize, usize
fn cast_signed(a: $T) -> $S { a.cast_signed() }
fn div_ceil(a: $T, other: $T) -> $T { a.div_ceil(other) }
fn next_multiple_of(a: $T, other: $T) -> $T { a.next_multiple_of(other) }
fn is_multiple_of(a: $T, other: $T) -> bool { a.is_multiple_of(other) }
fn is_power_of_two(a: $T) -> bool { a.is_power_of_two() }
fn next_power_of_two(a: $T) -> $T { a.next_power_of_two() }
fn wrapping_add_signed(a: $T, other: $S) -> $T { a.wrapping_add_signed(other) }
fn checked_add_signed(a: $T, other: $S) -> Option<$T> { a.checked_add_signed(other) }
fn checked_next_power_of_two(a: $T) -> Option<$T> { a.checked_next_power_of_two() }
fn saturating_add_signed(a: $T, other: $S) -> $T { a.saturating_add_signed(other) }

// for T in i8; u32; i64
fn try_from(a: i32, b: u64) -> (Option<$T>, Option<$T>) { (<$T>::try_from(a).ok(), b.try_into().ok()) }

// for T in u8
fn is_ascii(a: $T) -> bool { a.is_ascii() }
fn is_ascii_digit(a: $T) -> bool { a.is_ascii_digit() }
fn is_ascii_lowercase(a: $T) -> bool { a.is_ascii_lowercase() }
fn is_ascii_uppercase(a: $T) -> bool { a.is_ascii_uppercase() }
fn is_ascii_alphabetic(a: $T) -> bool { a.is_ascii_alphabetic() }
fn is_ascii_alphanumeric(a: $T) -> bool { a.is_ascii_alphanumeric() }
fn is_ascii_whitespace(a: $T) -> bool { a.is_ascii_whitespace() }
fn to_ascii_lowercase(a: $T) -> $T { a.to_ascii_lowercase() }
fn to_ascii_uppercase(a: $T) -> $T { a.to_ascii_uppercase() }

// for T in u8
fn is_ascii_hexdigit(a: $T) -> $T { a.is_ascii_hexdigit() as $T }
fn is_ascii_graphic(a: $T) -> $T { a.is_ascii_graphic() as $T }
fn is_ascii_punctuation(a: $T) -> $T { a.is_ascii_punctuation() as $T }
fn is_ascii_control(a: $T) -> $T { a.is_ascii_control() as $T }
fn eq_ignore_ascii_case(a: $T) -> $T { a.eq_ignore_ascii_case(&97) as $T }

// for T in u16
fn to_ne_bytes(a: $T) -> $T { a.to_ne_bytes()[1] as $T }
fn from_ne_bytes(a: $T) -> $T { $T::from_ne_bytes([a as u8, 1]) }
fn to_le(a: $T) -> $T { a.to_le() }
fn to_be(a: $T) -> $T { a.to_be() }
fn from_le(a: $T) -> $T { $T::from_le(a) }
fn from_be(a: $T) -> $T { $T::from_be(a) }
