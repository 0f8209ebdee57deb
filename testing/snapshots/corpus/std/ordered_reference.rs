// The methods of a reference to an integer.

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize
fn min(a: $T, b: $T) -> $T { *(&a).min(&b) }
fn max(a: $T, b: $T) -> $T { *(&a).max(&b) }
fn clamp(a: $T, b: $T, c: $T) -> $T { *(&a).clamp(&b, &c) }
