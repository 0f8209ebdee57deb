// The methods of ranges.

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize; f32; f64
fn contains(a: $T, b: $T, c: $T) -> [bool; 5] { [(a..b).contains(&c), (a..=b).contains(&c), (a..).contains(&c), (..b).contains(&c), (..=b).contains(&c)] }
fn is_empty(a: $T, b: $T) -> (bool, bool) { ((a..b).is_empty(), (a..=b).is_empty()) }
fn ends(a: $T, b: $T) -> $T { let range = a..b; range.end - range.start }

// for T in u32
fn next(a: $T, y: &mut [$T]) { let mut range = a..=9; while let Some(v) = range.next() { checkpoint!(); y[0] += v; } }
fn fits(x: &[$T], n: usize) -> [bool; 3] { /* Each asks whether its range `fits`. */ [x.get(n..).is_some(), x.get(1..n).is_some(), x.get(..=n).is_some()] }

// for T in i8; u32
fn len(a: $T, b: $T) -> usize { (a..b).len() }
