// What integers and floats share.

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize; f32; f64
fn min(a: $T, b: $T) -> $T { a.min(b) }
fn max(a: $T, b: $T) -> $T { a.max(b) }
fn from(a: $T, b: bool) -> ($T, $T) { ($T::from(a), $T::from(b)) }

// for T in i8; i16; i32; i64; isize; f32; f64
fn abs(a: $T) -> $T { a.abs() }

// for T, W in i8, i16; i16, isize; i32, f64; i64, i64; isize, isize; u8, f32; u16, usize; u32, i64; u64, u64; usize, usize; f32, f64; f64, f64
fn into(a: $T) -> ($W, $W) { (a.into(), $W::from(a)) }
