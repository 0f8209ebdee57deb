// The methods of iterators, over the ranges and arrays of each type.

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize
fn rev(a: $T, b: $T, x: &mut [u64]) { for_save!(i, (a..b).rev(), { x[0] += i as u64; }); for i in (a..=b).rev() { x[1] ^= i as u64; } }
fn step_by(a: $T, b: $T, n: usize, x: &mut [u64]) {
    for_save!(i, (a..b).step_by(n), { x[0] += i as u64; });
    for i in (a..=b).step_by(3) { x[1] ^= i as u64; }
    for i in (a..).step_by(n).take(2) { x[2] ^= i as u64; }
}
fn skip(a: $T, b: $T, n: usize, x: &mut [u64]) { for_save!(i, (a..b).skip(n), { x[0] += i as u64; }); for i in (a..=b).skip(1) { x[1] ^= i as u64; } }
fn take(a: $T, b: $T, n: usize, x: &mut [u64]) { for_save!(i, (a..=b).take(n), { x[0] += i as u64; }); for i in (a..).take(3) { x[1] ^= i as u64; } }
fn enumerate(a: $T, b: $T, x: &mut [u64]) { for_save!((k, i), (a..b).enumerate(), { x[k] += i as u64; }); }
fn zip(a: $T, b: $T, x: &mut [u64]) {
    for_save!((i, v), (a..b).zip(x.iter_mut()), { *v += i as u64; });
    for (v, i) in x.iter_mut().zip(a..) { *v += i as u64; }
    for (i, j) in (a..=b).zip(b..=a) { x[0] += (i ^ j) as u64; }
}
fn into_iter(a: $T, b: $T) -> usize { (a..b).into_iter().count() + [a, b].into_iter().count() }
fn min(a: [$T; 3]) -> Option<$T> { a.iter().min().copied() }
fn max(a: [$T; 3]) -> Option<$T> { a.into_iter().max() }

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize; f32; f64
fn sum(a: [$T; 3]) -> ($T, $T) { (a.iter().sum(), a.into_iter().sum::<$T>()) }
fn product(a: [$T; 3]) -> ($T, $T) { (a.iter().product(), a.into_iter().product::<$T>()) }

// for T in u8; i32; u64; f32
fn map(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().map(|v| v * v), { y[0] += v; }); }
fn filter(x: &[$T], a: $T, y: &mut [$T]) { for_save!(v, x.iter().filter(|v| **v > a), { y[0] += v; }); }
fn copied(x: &[$T], y: &mut [$T]) { for v in x.iter().copied() { checkpoint!(v); y[0] += v; } }
fn cloned(x: &[$T], y: &mut [$T]) { for v in x.iter().cloned() { y[0] += v; checkpoint!(); } }
fn for_each(x: &mut [$T]) { x.iter_mut().for_each(|v| *v += 1 as $T); }
fn fold(x: &[$T], a: $T) -> $T { x.iter().fold(a, |all, v| { checkpoint!(); all * a + v }) }
fn reduce(x: &[$T]) -> Option<$T> { x.iter().copied().reduce(|p, q| p - q) }
fn count(x: &[$T], a: $T) -> usize { x.iter().filter(|v| **v == a).count() }
fn any(x: &[$T], a: $T) -> bool { x.iter().any(|v| *v == a) }
fn all(x: &[$T], a: $T) -> bool { x.iter().all(|v| *v < a) }
fn find(x: &[$T], a: $T) -> Option<$T> { x.iter().find(|v| **v > a).copied() }
fn position(x: &[$T], a: $T) -> Option<usize> { x.iter().position(|v| *v == a) }
