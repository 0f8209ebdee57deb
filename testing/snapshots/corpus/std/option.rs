// The methods of `Option`.

// for T in bool; u8; i32; usize; f64; (u16,i64)
fn is_some(a: Option<$T>) -> bool { a.is_some() }
fn is_none(a: Option<$T>) -> bool { a.is_none() }
fn is_some_and(a: Option<$T>, b: $T) -> bool { a.is_some_and(|v| v < b) }
fn is_none_or(a: Option<$T>, b: $T) -> bool { a.is_none_or(|v| v == b) }
fn unwrap(a: Option<$T>) -> $T { a.unwrap() }
fn expect(a: Option<$T>) -> $T { a.expect("a value") }
fn unwrap_or(a: Option<$T>, b: $T) -> $T { a.unwrap_or(b) }
fn unwrap_or_else(a: Option<$T>, b: Option<$T>) -> $T { a.unwrap_or_else(|| b.unwrap()) }
fn unwrap_or_default(a: Option<$T>) -> $T { a.unwrap_or_default() }
fn map(a: Option<$T>, b: $T) -> Option<bool> { a.map(|v| v > b) }
fn map_or(a: Option<$T>, b: $T) -> bool { a.map_or(true, |v| v != b) }
fn map_or_else(a: Option<$T>, b: $T, x: &[u8]) -> u8 { a.map_or_else(|| x[0], |v| (v <= b) as u8) }
fn and(a: Option<$T>, b: Option<u8>) -> Option<u8> { a.and(b) }
fn and_then(a: Option<$T>, b: $T) -> Option<$T> { a.and_then(|v| if v >= b { Some(b) } else { None }) }
fn or(a: Option<$T>, b: Option<$T>) -> Option<$T> { a.or(b) }
fn or_else(a: Option<$T>, b: $T) -> Option<$T> { a.or_else(|| Some(b)) }
fn filter(a: Option<$T>, b: $T) -> Option<$T> { a.filter(|v| *v < b) }
fn zip(a: Option<$T>, b: Option<u8>) -> Option<($T, u8)> { a.zip(b) }
fn copied(a: [$T; 2], i: usize) -> Option<$T> { a.get(i).copied() }
fn cloned(a: [$T; 2], i: usize) -> Option<$T> { a.get(i).cloned() }
fn as_ref(a: Option<$T>, b: $T) -> bool { a.as_ref() == Some(&b) }
fn as_mut(mut a: Option<$T>, b: $T) -> Option<$T> { if let Some(v) = a.as_mut() { *v = b; } a }
fn take(mut a: Option<$T>) -> (Option<$T>, Option<$T>) { (a.take(), a) }
fn replace(mut a: Option<$T>, b: $T) -> (Option<$T>, Option<$T>) { (a.replace(b), a) }

// for T in u32
fn ok_or(a: Option<$T>) -> Result<$T, u8> { a.ok_or(1) }
fn ok_or_else(a: Option<$T>) -> Result<$T, u8> { a.ok_or_else(|| 1) }
fn xor(a: Option<$T>, b: Option<$T>) -> Option<$T> { a.xor(b) }
fn iter(a: Option<$T>) -> $T { a.iter().sum() }

// for T in u32
fn insert(mut a: Option<$T>, b: $T) -> $T { *a.insert(b) += 1; a.unwrap() }
fn get_or_insert(mut a: Option<$T>, b: $T) -> $T { *a.get_or_insert(b) }
fn get_or_insert_with(mut a: Option<$T>, b: $T) -> $T { *a.get_or_insert_with(|| 9 / b) }
fn inspect(mut a: Option<$T>, b: $T) -> $T { let mut seen = b; a.inspect(|v| seen += v); seen }
fn flatten(mut a: Option<$T>, b: $T) -> $T { a.map(|v| v.checked_sub(b)).flatten().unwrap_or(0) }
fn as_deref(x: Option<&mut [$T]>) -> $T { checkpoint!(); x.as_deref().map_or(0, |x| x[0]) }
fn as_deref_mut(mut x: Option<&mut [$T]>) { if let Some(x) = x.as_deref_mut() { checkpoint!(); x[0] = 1; } }
fn going_on_with(mut a: Option<$T>, b: $T) -> $T { /* It ends by `going_on_with`. */ (0..b).try_fold(b, |all, v| a.map(|a| all ^ a ^ v)).unwrap_or(0) }
