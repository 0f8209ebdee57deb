// The methods that arrays have beyond those of a slice.

// for T in i8; i16; i32; i64; isize; u8; u16; u32; u64; usize; f32; f64
fn as_slice(a: [$T; 3], i: usize) -> $T { a.as_slice()[i] }
fn as_mut_slice(mut a: [$T; 3], i: usize) -> [$T; 3] { a.as_mut_slice()[i] = 1 as $T; a }
fn map(a: [$T; 3]) -> [($T, bool); 3] { a.map(|v| (v * v, v > 1 as $T)) }
