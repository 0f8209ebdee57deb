// The methods of `bool`.

fn min(a: bool, b: bool) -> bool { a.min(b) }
fn max(a: bool, b: bool) -> bool { a.max(b) }

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize; f32; f64
fn into(a: bool) -> $T { a.into() }
fn then_some(a: bool, b: $T) -> Option<$T> { a.then_some(b) }
fn then(a: bool, b: $T) -> Option<$T> { a.then(|| b / b) }
