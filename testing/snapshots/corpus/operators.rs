// Operators, casts and reductions of every type.

fn logic(mut a: bool, b: bool) -> [bool; 12] { a ^= b; a |= !b; a &= b; [!a, a & b, a | b, a ^ b, a && b, a || b, a == b, a != b, a < b, a <= b, a > b, a >= b] }
fn from_bool(a: bool) -> (i8, i16, i32, i64, isize, u8, u16, u32, u64, usize) { (a as i8, a as i16, a as i32, a as i64, a as isize, a as u8, a as u16, a as u32, a as u64, a as usize) }

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize; f32; f64
fn arithmetic(a: $T, b: $T) -> [$T; 8] { [a + b, a - b, a * b, a / b, a % b, a / 3 as $T, 7 as $T % b, &a + &b] }
fn assignments(mut a: $T, b: $T) -> $T { a += b; a -= b; a *= b; a /= b; a %= b; a }
fn comparisons(a: $T, b: $T) -> [bool; 6] { [a == b, a != b, a < b, a <= b, a > b, a >= b] }
fn casts(a: $T) -> (i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64) {
    (a as i8, a as i16, a as i32, a as i64, a as isize, a as u8, a as u16, a as u32, a as u64, a as usize, a as f32, a as f64)
}
fn folded() -> [$T; 4] { [2 as $T + 3 as $T * 4 as $T, 300.7 as $T, -1i64 as $T, Default::default()] }
fn saved(a: $T, x: &mut [u32]) -> $T {
    let (mut value, mut array) = (a, [a; 3]);
    for_save!(v, x, { array[*v as usize] += value; value += *v as $T; });
    value + array[1]
}
fn reductions(a: $T, x: &[u32]) -> [$T; 5] {
    let (mut sum, mut rest, mut product, mut least, mut most) = (a, a, a, a, a);
    #[parallel]
    for &v in x { let v = v as $T; sum += v; rest -= v; product *= v; least = least.min(v); most = v.max(most); }
    [sum, rest, product, least, most]
}
fn indexed_reductions(a: $T, x: &[u32]) -> [$T; 4] {
    let mut all = [a; 4];
    #[parallel]
    for &v in x { all[v as usize] += a; }
    #[parallel]
    for &v in x { all[v as usize] = all[v as usize].max(v as $T); }
    all
}

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize
fn bits(a: $T, b: $T, n: u32) -> [$T; 9] { [!a, a & b, a | b, a ^ b, a << n, a >> n, a << b, a >> 3u8, a << 1i64] }
fn bit_assignments(mut a: $T, b: $T) -> $T { a &= b; a |= b; a ^= b; a <<= b; a >>= 2; a }
fn patterns(a: $T) -> u8 { match a { 0 => 1, 1 | 3 => 2, 4..9 => 3, n @ 9..=20 => n as u8, $T::MAX => 5, 100.. => 6, _ => 7 } }
fn loops(a: $T, b: $T, x: &mut [u64]) {
    for_save!(i, a..b, { x[0] += i as u64; });
    for_save!(i, a..=b, { x[1] += i as u64; });
    for_save!(i, 1..=9 as $T, { x[2] += i as u64; });
    for i in a..=$T::MAX { if i > b { break; } }
    for i in a.. { if i > b { break; } }
}
fn parallel_loops(a: $T, b: $T, x: &mut [u64]) -> [$T; 5] {
    let (mut and, mut or, mut xor, mut sum, mut product) = (a, a, a, a, a);
    #[parallel]
    for i in a..b { and &= i; or |= i; xor ^= i; x[i as usize] = 1; }
    #[parallel]
    for i in (a..=b).rev() { sum = sum.wrapping_add(i); product = product.wrapping_mul(i); }
    [and, or, xor, sum, product]
}

// for T in i8; i16; i32; i64; isize; f32; f64
fn negation(a: $T) -> [$T; 4] { [-a, -&a, a / -1 as $T, a % -2 as $T] }
