// Loop headers, and the methods that consume an iterator.

fn ranges(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut all = 0i64;
    let (low, high) = (a as i8, b as i8);
    for i in (low..high).rev().step_by(7) { all = all * 3 + i as i64; }
    for i in (low..=high).step_by(50).rev() { all = all * 3 + i as i64; }
    for i in a as u8..=u8::MAX { all += i as i64; }
    for i in -1..=1 { all = all * 3 + i; }
    for i in (a..=b).take(4) { all = all * 3 + i as i64; }
    for i in (a..=b).rev().skip(1).take(3) { all = all * 3 + i as i64; }
    for i in (a as i64..b as i64).step_by(1 << 30) { all = all * 3 + i; }
    for i in a as u64..=u64::MAX { all += i as i64; if i % 4 == 3 { break; } }
    for (i, j) in (a as u16..).step_by(2).zip(0..3).skip(1) { all = all * 3 + i as i64 + j; }
    all
}
fn step_from_an_argument(mut a: i32, b: i32, x: &mut [i32]) -> i64 { (0..20).step_by(a as usize).map(|i| i * b as i64).sum() }
fn slices(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    for (i, v) in x.iter_mut().enumerate().rev().skip(1) { *v += i as i32 * a; }
    let weights = [3, 5, 7];
    let mut all = 0;
    for ((v, w), k) in x.iter().zip(weights).zip(&[1, 2, 3, 4]).rev() { all = all * 3 + v * w + k; }
    for v in &mut *x { *v ^= b; }
    for (i, &v) in x.iter().step_by(2).enumerate() { all += v << i; }
    for (p, q) in std::iter::zip(&*x, weights.into_iter().rev()) { all += p * q; }
    all as i64
}
fn pieces(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut all = 0;
    for piece in x.chunks_exact_mut(a as usize) { piece[0] += piece[piece.len() - 1]; }
    for (i, piece) in x.chunks(a as usize).rev().enumerate() { all = all * 3 + piece.len() as i32 + piece[0] * i as i32; }
    for window in x.windows(b as usize) { all = all * 3 + window[0] - window[window.len() - 1]; }
    all as i64
}
fn consumers(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let positive = x.iter().filter(|v| **v > a).count();
    let total: i32 = x.iter().zip(x.iter().skip(1)).map(|(p, q)| p * q).sum();
    let product = x.iter().map(|&v| v as f32 + 0.5).product::<f32>();
    let empty = x[..0].iter().map(|&v| v as f64).sum::<f64>();
    let most = x.iter().copied().enumerate().map(|(i, v)| (v & 3, i)).max().unwrap_or((0, 99));
    let tests = [x.iter().any(|&v| v == b), x.iter().all(|v| *v > a), x.iter().min() == Some(&-4)];
    let found = x.iter().rev().position(|&v| v == a).unwrap_or(50) + (0..9).find(|i| i * i > b).unwrap_or(-1) as usize;
    x.iter_mut().for_each(|v| *v += 1);
    positive as i64 + total as i64 + product.to_bits() as i64 + empty.to_bits() as i64 + most.1 as i64 * 11 + found as i64
        + tests[0] as i64 * 2 + tests[1] as i64 * 4 + tests[2] as i64 * 8
        + x.iter().map(|&v| v as f32).fold(f32::MIN, f32::max) as i64 + (0..10).sum::<u8>() as i64
}
fn iterators_from_helpers(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn around(i: usize, n: usize) -> impl Iterator<Item = usize> { i.saturating_sub(1)..(i + 2).min(n) }
    let near = around(a as usize & 7, x.len());
    let mut all = 0;
    for i in near.filter(|i| i % 3 != 1) { all = all * 3 + x[i]; }
    all as i64
}
