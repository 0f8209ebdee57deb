// The `half` crate's types.

// for T in f16; bf16
fn conversions(a: $T, b: f32, c: f64) -> (f32, f64, $T, $T, $T) { (a.to_f32(), a.to_f64(), $T::from_f32(b), $T::from_f64(c), $T::from_f64_const(c)) }
fn constant_conversions(a: $T, b: f32) -> (f32, f64, $T) { (a.to_f32_const(), a.to_f64_const(), $T::from_f32_const(b)) }
fn from(a: $T, b: i8, c: u8) -> (f32, f64, $T, $T) { (a.into(), f64::from(a), b.into(), $T::from(c)) }
fn bits(a: $T, b: u16, c: [u8; 2]) -> (u16, [[u8; 2]; 2], [$T; 3]) { (a.to_bits(), [a.to_le_bytes(), a.to_be_bytes()], [$T::from_bits(b), $T::from_le_bytes(c), $T::from_be_bytes(c)]) }
fn classes(a: $T) -> [bool; 6] { [a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_sign_negative(), a.is_sign_positive()] }
fn choices(a: $T, b: $T, c: $T) -> [$T; 5] { [a.copysign(b), a.signum(), a.min(b), a.max(b), a.clamp(b, c)] }
fn comparisons(a: $T, b: $T) -> [bool; 8] { [a == b, a != b, a < b, a <= b, a > b, a >= b, a.partial_cmp(&b).is_some(), a.total_cmp(&b).is_lt()] }
fn operators(a: $T, b: $T) -> [$T; 7] { [a + b, a - &b, &a * b, &a / &b, a % b, -a, -&b] }
fn assignments(a: &mut [$T], b: $T) { a[0] += b; a[1] -= &b; a[2] *= b; a[3] /= b; a[4] %= b; }
fn folds(a: &[$T]) -> [$T; 4] { [a.iter().sum(), a.iter().copied().sum(), a.iter().product(), a.iter().copied().product()] }
fn stopped(a: &mut [$T]) -> $T { let mut sum = $T::ZERO; for v in a { checkpoint!(); sum += *v; *v = sum; } sum }
