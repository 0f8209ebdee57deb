// Functions of `std`'s modules.

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize
fn cmp_min(a: $T, b: $T) -> $T { std::cmp::min(a, b) }
fn cmp_max(a: $T, b: $T) -> $T { core::cmp::max(a, b) }

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize; f32; f64
fn array_from_fn(a: $T) -> [$T; 4] { std::array::from_fn(|i| a + i as $T) }

// for T in i8; i16; i32; i64; u8; u16; u32; u64; f32; f64
fn mem_swap(mut a: $T, x: &mut [$T]) -> $T { std::mem::swap(&mut a, &mut x[1]); a }
fn mem_replace(a: $T, x: &mut [$T]) -> $T { std::mem::replace(&mut x[1], a) }
fn mem_take(x: &mut [$T]) -> $T { std::mem::take(&mut x[1]) }
fn iter_zip(x: &[$T], y: &mut [$T]) { for (p, q) in std::iter::zip(x, y) { *q += p; } }

// for T in u32
fn iter_from_fn(mut a: $T, y: &mut [$T]) { for_save!(v, std::iter::from_fn(|| { a = a.checked_sub(3)?; Some(a) }), { y[0] += v; }); }
fn iter_empty(x: &[$T]) -> usize { std::iter::empty().chain(x).count() }
fn iter_once(a: $T, y: &mut [$T]) { for_save!(v, std::iter::once(a), { y[0] += v; }); }
fn iter_repeat(a: $T, y: &mut [$T]) { for_save!(v, std::iter::repeat(a).take(3), { y[0] += v; }); }
fn iter_successors(a: $T, y: &mut [$T]) { for_save!(v, std::iter::successors(Some(a), |v| v.checked_sub(5)), { y[0] += v; }); }
fn mem_size_of() -> usize { std::mem::size_of::<[$T; 3]>() }

// for T in u32
fn mem_drop(a: $T, b: $T) -> $T { std::mem::drop(a); drop(a / b); b }
fn convert_identity(a: $T, b: $T) -> $T { std::convert::identity(a) }
fn hint_black_box(a: $T, b: $T) -> $T { std::hint::black_box(a) }
fn cmp_min_by_key(a: $T, b: $T) -> $T { std::cmp::min_by_key(a, b, |v| v % 3) }
fn cmp_max_by_key(a: $T, b: $T) -> $T { std::cmp::max_by_key(a, b, |v| v % 3) }
fn iter_repeat_n(a: $T, b: $T) -> $T { std::iter::repeat_n(a, b as usize).sum() }
fn iter_repeat_with(a: $T, b: $T) -> $T { std::iter::repeat_with(|| a).take(b as usize).sum() }
