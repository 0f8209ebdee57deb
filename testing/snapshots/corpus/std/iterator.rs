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

// for T in u32
fn chain(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().copied().chain(1..3), { y[0] += v; }); }
fn flat_map(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().copied().flat_map(|v| 0..v % 4), { y[0] += v; }); }
fn next(x: &[$T], y: &mut [$T]) { let mut items = x.iter(); while let Some(v) = items.next() { checkpoint!(); y[0] += v; } }
fn staged(x: &[$T], y: &mut [$T]) { /* Each of these is `staged`. */ for_save!(v, x.iter().copied().take_while(|v| *v > 1).skip(1), { y[0] += v; }); }
fn filter_map(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().copied().filter_map(|v| v.checked_sub(2)), { y[0] += v; }); }
fn flatten(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().copied().map(|v| [v, 1]).flatten(), { y[0] += v; }); }
fn inspect(x: &[$T], y: &mut [$T]) -> usize { x.iter().inspect(|v| y[0] += **v).count() }
fn map_while(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().copied().map_while(|v| v.checked_sub(1)), { y[0] += v; }); }
fn take_while(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().copied().take_while(|v| *v > 0), { y[0] += v; }); }
fn skip_while(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().copied().skip_while(|v| *v > 2), { y[0] += v; }); }
fn scan(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().copied().scan(0, |sum, v| { *sum += v; Some(*sum) }), { y[0] += v; }); }
fn last(x: &[$T]) -> Option<$T> { x.iter().copied().last() }
fn min_by(x: &[$T]) -> Option<$T> { x.iter().copied().min_by(|a, b| (a % 8).cmp(&(b % 8))) }
fn max_by(x: &[$T]) -> Option<$T> { x.iter().copied().max_by(|a, b| (a % 8).cmp(&(b % 8))) }
fn min_by_key(x: &[$T]) -> Option<$T> { x.iter().copied().min_by_key(|v| v % 8) }
fn max_by_key(x: &[$T]) -> Option<$T> { x.iter().copied().max_by_key(|v| v % 8) }
fn by_ref(x: &[$T], y: &mut [$T]) { let mut items = x.iter(); y[1] = items.by_ref().take(2).sum(); for_save!(v, items, { y[0] += v; }); }
fn nth(x: &[$T]) -> Option<$T> { x.iter().copied().nth(2) }
fn find_map(x: &[$T]) -> Option<$T> { x.iter().copied().find_map(|v| v.checked_sub(3)) }

// for T in u32
fn len(x: &[$T], n: $T) -> $T { x.iter().skip(1).len() as $T }
fn remainder(x: &[$T], n: $T) -> $T { x.chunks_exact(3).remainder()[0] }
fn into_remainder(x: &mut [$T]) { x.chunks_exact_mut(3).into_remainder()[0] = 1; }
fn cycle(x: &[$T], y: &mut [$T]) { for_save!((v, w), y.iter_mut().zip(x.iter().cycle()), { *v += w; }); }
fn peekable(x: &[$T], n: $T) -> $T { let mut items = x.iter().copied().peekable(); let first = items.next_if(|v| *v < n); checkpoint!(); first.or(items.peek().copied()).unwrap_or(0) }
fn eq(x: &[$T], n: $T) -> $T { x.iter().eq(x.iter().rev()) as $T }
fn is_sorted(x: &[$T], n: $T) -> $T { x.iter().map(|v| v ^ n).is_sorted() as $T }
fn collect(x: &[$T], n: $T) -> $T { struct Total($T); impl FromIterator<$T> for Total { fn from_iter<I: IntoIterator<Item = $T>>(items: I) -> Self { Total(items.into_iter().sum()) } } x.iter().copied().collect::<Total>().0 }
fn try_fold(x: &[$T], n: $T) -> $T { x.iter().try_fold(n, |all, v| all.checked_add(*v)).unwrap_or(0) }
fn try_for_each(x: &[$T], n: $T) -> $T { x.iter().try_for_each(|v| if *v < n { Ok(()) } else { Err(*v) }).err().unwrap_or(0) }
fn next_back(x: &[$T], n: $T) -> $T { x.iter().next_back().map_or(n, |v| *v) }
fn rfind(x: &[$T], n: $T) -> $T { x.iter().copied().rfind(|v| *v < n).unwrap_or(0) }
fn rposition(x: &[$T], n: $T) -> $T { x.iter().rposition(|v| *v < n).unwrap_or(0) as $T }
