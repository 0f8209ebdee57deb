// Literals, coercions, generic helpers and names.

fn later_uses(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (bit, tenth, small) = (1, 0.1, 200);
    let shifted = bit << 40;
    let sum = small + small;
    let wide: u64 = shifted;
    let narrow: u8 = sum;
    let single: f32 = tenth * 3.0;
    wide as i64 + narrow as i64 + single.to_bits() as i64
}
fn fallback(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (big, by) = (2_000_000_000, a as u32 & 63);
    let doubled = big + big;
    doubled as i64 + (1 << by) as i64 + (16_777_217.0 - 16_777_216.0) as f32 as i64
}
fn casts_decide_only_bare_literals(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let by = a as u32 & 63;
    let through_if = (if b > 0 { !0 } else { 1 }) as u64;
    let through_match = (match b { 0 => !0, _ => 1 }) as u32 as i64;
    let bare = (!0 as u64 >> by) ^ ({ !0 } as u32 as u64) ^ (-(1) as i8 as u64) ^ (5_000_000_000 as u64);
    let named = 0.1;
    let rounded = (named as f32).to_bits() ^ (1.00000017881393432617187499 as f32).to_bits();
    (through_if ^ bare) as i64 + through_match + rounded as i64 + ((!0 >> by) as u64) as i64
}
fn shifts_have_their_own_types(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let amount = 33;
    let byte = (a as u8) << (b as i64) >> 1u8;
    let mut wide = 1;
    wide <<= amount;
    wide >>= &1;
    let total: i64 = wide;
    total + byte as i64 + (a >> b as u16) as i64
}
fn through_aggregates(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut table = [(0, 0.0); 3];
    let mut best = None;
    for i in 0..3 {
        if let Some(old) = best { if table[i].0 < old { x[0] += 1; } }
        table[i] = (a as u8 + 100 * i as u8, b as f32 / 3.0);
        best = Some(table[i].0);
    }
    best.unwrap() as i64 + table[1].1.to_bits() as i64
}
fn references_in_operators(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (r, s) = (&a, &&b);
    let mut total = r + *s * 2 - (3 & r) + -r + !*s;
    for v in x.iter() { total += v * v; total ^= v; total += v.abs() + *v.max(&1) + v.pow(2); }
    let half = &0.5f32;
    (total + (r < *s) as i32 + (half.max(1.0) * half + 2.0 / half) as i32) as i64
}
fn deferred_initialisation(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (sign, size);
    let table;
    if a < 0 { sign = -1; size = 0u8; table = [1, 2]; } else { sign = 1; size = 255; table = [b, a]; }
    let wide: i64 = sign;
    wide * (size + 2) as i64 + table[0] as i64
}
fn loops_and_blocks_as_values(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut n = 0;
    let found = loop { n += 100; if n < 50 { break n; } };
    let kind = 'kind: { if a == 0 { break 'kind 250; } found };
    let byte: u8 = kind + 10;
    byte as i64
}
fn conversions(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let wide: i64 = a.into();
    let cast: u16 = b as _;
    let zero: u8 = Default::default();
    wide + i64::from(cast) + f64::from(a as f32) as i64 + u8::from(a > b) as i64 + (zero - 1) as i64
        + <i16>::MAX as i64 + std::u8::MAX as i64 + b'a' as i64 + b"xyz"[a as usize % 3] as i64
}
fn literals(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let floats = [1e3, 1_0.5e-1, 2., 7f32, 1e-45, 3.4028235e38, -0.0];
    let integers = [0xf32, 0b1_01, 0o17, -9_223_372_036_854_775_808, 1_i64];
    floats[a as usize % 7].to_bits() as i64 + integers[b as usize % 5] + (-128i8) as i64 + u64::MAX as i64
}
fn minimum_of_unknown_integers(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut limit = 200;
    limit = (limit + 100).min(250);
    let byte: u8 = limit;
    byte as i64 + std::cmp::max(a, 3) as i64 + 7.max(b).clamp(0, 9) as i64
}
fn generic_helpers(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn total<const N: usize>(values: &[i32; N]) -> i32 { let mut sum = N as i32; for i in 0..N { sum += values[i]; } sum }
    fn ramp<const N: usize, const STEP: i32>() -> [i32; N] { std::array::from_fn(|i| i as i32 * STEP) }
    fn larger<T: PartialOrd + Copy>(p: T, q: T) -> T { if p > q { p } else { q } }
    fn twice<F>(f: F, v: i32) -> i32 where F: Fn(i32) -> i32 { f(f(v)) }
    const SIZE: usize = 4;
    let inferred: [i32; 2] = ramp::<_, 7>();
    (total(&[a, b]) + total(&ramp::<SIZE, { -2 }>()) + larger(a, b) + larger(0.5, b as f32) as i32 + inferred[1]
        + twice(|v| twice(|w| w * 3, v) + 1, a) + twice(i32::wrapping_abs, b)) as i64
}
fn names(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    const LIMIT: i32 = 3;
    fn size() -> i32 { 4 }
    let r#type = size();
    let size = r#type + 1;
    let inner = { const LIMIT: i32 = 8; fn size() -> i32 { LIMIT } size() };
    use std::f32::consts::{self, PI as HALF_TURN};
    use core::f64::consts::*;
    type Wide = i64;
    let matched = match a { LIMIT => 1, i32::MAX => 2, other => other };
    (size + inner + matched) as Wide + (HALF_TURN + consts::E).to_bits() as Wide + LN_2.to_bits() as i64 + Wide::BITS as i64
}
fn coercions(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn length(values: &[i32]) -> usize { values.len() }
    let (short, long) = ([a, b], [1, 2, 3]);
    let slice: &[i32] = &short;
    let pair: (&[i32], Option<&[i32]>) = (&long, Some(&short));
    (length(&&slice) + length(x) + length(&mut [0; 5]) + pair.0.len() + pair.1.unwrap().len() + (&long as &[i32]).len()) as i64
}
