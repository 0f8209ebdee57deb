// The methods of slices, with a stop wherever a reference that they give is live.

// for T in u8; i16; u32; i64; f32; f64
fn len(x: &[$T]) -> usize { x.len() }
fn chunks_exact(x: &[$T], n: usize, y: &mut [$T]) { for_save!(piece, x.chunks_exact(n), { y[0] += piece[1]; }); }
fn chunks_exact_mut(x: &mut [$T], n: usize) { for_save!(piece, x.chunks_exact_mut(n), { piece[0] += piece[1]; }); }
fn chunks(x: &[$T], n: usize, y: &mut [$T]) { for_save!(piece, x.chunks(n), { y[0] += piece[piece.len() - 1]; }); }
fn chunks_mut(x: &mut [$T], n: usize) { for piece in x.chunks_mut(n) { for_save!(v, piece, { *v += 1 as $T; }); } }
fn windows(x: &[$T], n: usize, y: &mut [$T]) { for_save!(piece, x.windows(n), { y[0] += piece[1]; }); }
fn iter(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter(), { y[0] += v; }); }
fn iter_mut(x: &mut [$T]) { for_save!(v, x.iter_mut(), { *v *= *v; }); }
fn is_empty(x: &[$T]) -> bool { x.is_empty() }
fn get(x: &[$T], i: usize) -> Option<$T> { let v = x.get(i); checkpoint!(); v.copied() }
fn get_mut(x: &mut [$T], i: usize) { let v = x.get_mut(i); checkpoint!(); if let Some(v) = v { *v += 1 as $T; } }
fn first(x: &[$T]) -> $T { let v = x.first(); checkpoint!(); *v.unwrap() }
fn first_mut(x: &mut [$T]) { let v = x.first_mut().unwrap(); checkpoint!(); *v += 1 as $T; }
fn last(x: &[$T]) -> $T { let v = x.last(); checkpoint!(); *v.unwrap_or(&(1 as $T)) }
fn last_mut(x: &mut [$T]) { let v = x.last_mut().unwrap(); checkpoint!(); *v += 1 as $T; }
fn split_first(x: &[$T]) -> $T { let (v, rest) = x.split_first().unwrap(); checkpoint!(); v + rest[0] }
fn split_last(x: &[$T]) -> $T { let (v, rest) = x.split_last().unwrap(); checkpoint!(); v + rest[0] }
fn split_at(x: &[$T], n: usize) -> $T { let (low, high) = x.split_at(n); checkpoint!(); low[1] + high[1] }
fn split_at_mut(x: &mut [$T]) { let (low, high) = x.split_at_mut(x[0] as usize); checkpoint!(); low[1] = high[1]; }
fn contains(x: &[$T], a: $T) -> bool { x.contains(&a) }
fn swap(x: &mut [$T], i: usize, j: usize) { x.swap(i, j); }
fn reverse(x: &mut [$T]) { x.reverse(); }
fn fill(x: &mut [$T], a: $T) { x.fill(a); }
fn copy_from_slice(x: &mut [$T], y: &[$T]) { x.copy_from_slice(y); }
fn ranges(x: &[$T], i: usize, j: usize) -> [$T; 6] { [x[i..j][0], x[i..=j][0], x[i..][0], x[..j][0], x[..=j][0], x[..][0]] }
fn of_an_array(mut a: [$T; 5], i: usize) -> ([$T; 5], bool) {
    a.swap(i, 1);
    a[1..].reverse();
    a[..i].fill(2 as $T);
    for_save!(piece, a.chunks_mut(2), { piece[0] += piece[piece.len() - 1]; });
    (a, a.contains(&(3 as $T)) && a.first() < a.last())
}

// for T in i8; u16; i32; u64
fn sort(x: &mut [$T]) { x.sort(); }
fn sort_unstable(x: &mut [$T], mut a: [($T, bool); 4]) -> [($T, bool); 4] { x.sort_unstable(); a.sort_unstable(); a }

// for T in u32
fn sort_by(x: &mut [$T]) { x.sort_by(|a, b| b.cmp(a)) }
fn sort_by_key(x: &mut [$T]) { x.sort_by_key(|v| v % 8) }
fn sort_unstable_by(mut a: [$T; 5]) -> [$T; 5] { a.sort_unstable_by(|a, b| b.cmp(a)); a }
fn sort_unstable_by_key(mut a: [$T; 5]) -> [$T; 5] { a.sort_unstable_by_key(|v| !v); a }
fn sort_by_cached_key(mut a: [$T; 5]) -> [$T; 5] { a.sort_by_cached_key(|v| v % 8); a }
fn get_range(x: &[$T], n: usize, y: &mut [$T]) { /* It is `get_range`. */ if let Some(part) = x.get(1..n) { for_save!(v, part, { y[0] += v; }); } }
fn get_mut_range(x: &mut [$T], n: usize) { /* It is `get_mut_range`. */ if let Some(part) = x.get_mut(n..) { for_save!(v, part, { *v += 1; }); } }
fn starts_with(x: &[$T], y: &[$T]) -> bool { x.starts_with(y) }
fn ends_with(x: &[$T], y: &[$T]) -> bool { x.ends_with(y) }
fn as_chunks(x: &[$T], y: &mut [$T]) { for_save!([a, b], x.as_chunks().0, { y[0] += a * b; }); }
fn as_chunks_mut(x: &mut [$T]) { let (chunks, rest) = x.as_chunks_mut::<3>(); for_save!(chunk, chunks, { chunk[2] += rest.len() as $T; }); }
fn binary_search_by(x: &[$T], a: $T) -> Result<usize, usize> { x.binary_search_by(|v| a.cmp(v)) }
fn binary_search(x: &[$T], a: $T) -> Result<usize, usize> { x.binary_search(&a) }
fn binary_search_by_key(x: &[$T], a: $T) -> Result<usize, usize> { x.binary_search_by_key(&a, |v| v / 2) }
fn partition_point(x: &[$T], a: $T) -> usize { x.partition_point(|v| *v < a) }

// for T in u8
fn split_first_mut(x: &mut [$T], n: usize) { if let Some((v, rest)) = x.split_first_mut() { checkpoint!(); *v = rest[n]; } }
fn split_last_mut(x: &mut [$T], n: usize) { if let Some((v, rest)) = x.split_last_mut() { checkpoint!(); *v = rest[n]; } }
fn split_at_checked(x: &[$T], n: usize) -> u32 { x.split_at_checked(n).map_or(0, |(_, rest)| rest[0] as u32) }
fn split_at_mut_checked(x: &mut [$T], n: usize) { if let Some((p, q)) = x.split_at_mut_checked(n) { checkpoint!(); p[0] = q[0]; } }
fn first_chunk(x: &[$T], n: usize) -> u32 { x.first_chunk::<2>().map_or(0, |pair| pair[n] as u32) }
fn last_chunk(x: &[$T], n: usize) -> u32 { x.last_chunk::<2>().map_or(0, |pair| pair[n] as u32) }
fn split_first_chunk(x: &[$T], n: usize) -> u32 { x.split_first_chunk::<2>().map_or(0, |(pair, rest)| (pair[n] + rest[n]) as u32) }
fn strip_prefix(x: &[$T], n: usize) -> u32 { x.strip_prefix(&[1]).map_or(0, |rest| rest[n] as u32) }
fn strip_suffix(x: &[$T], n: usize) -> u32 { x.strip_suffix(&[1]).map_or(0, |rest| rest[n] as u32) }
fn trim_ascii_start(x: &[$T], n: usize) -> u32 { x.trim_ascii_start()[n] as u32 }
fn trim_ascii_end(x: &[$T], n: usize) -> u32 { x.trim_ascii_end()[n] as u32 }
fn trim_ascii(x: &[$T], n: usize) -> u32 { x.trim_ascii()[n] as u32 }
fn rotate_left(x: &mut [$T], n: usize) { x.rotate_left(n); }
fn rotate_right(x: &mut [$T], n: usize) { x.rotate_right(n); }
fn copy_within(x: &mut [$T], n: usize) { x.copy_within(1..3, n); }
fn swap_with_slice(x: &mut [$T], y: &mut [$T]) { x.swap_with_slice(y); }
fn clone_from_slice(x: &mut [$T], y: &[$T]) { x.clone_from_slice(y); }
fn fill_with(x: &mut [$T], n: usize) { x.fill_with(|| n as $T); }
fn is_sorted(x: &[$T], n: usize) -> u32 { x.is_sorted() as u32 }
fn is_sorted_by(x: &[$T], n: usize) -> u32 { x.is_sorted_by(|a, b| a > b) as u32 }
fn is_sorted_by_key(x: &[$T], n: usize) -> u32 { x.is_sorted_by_key(|v| v % 3) as u32 }
fn rchunks(x: &[$T], n: usize, y: &mut [$T]) { for_save!(piece, x.rchunks(n), { y[0] += piece[0]; }); }
fn split(x: &[$T], n: usize, y: &mut [$T]) { for_save!(piece, x.split(|v| *v == 0), { y[0] += piece[0]; }); }
fn chunk_by(x: &[$T], n: usize, y: &mut [$T]) { for_save!(piece, x.chunk_by(|a, b| a == b), { y[0] += piece[0]; }); }
