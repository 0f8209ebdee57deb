// The sorts of a buffer, which reach these functions without naming them.

fn sorting_spare(x: &mut [[u16; 40]], row: usize) { /* `sorting_spare` of a row. */ x[row].sort(); }
fn sorting_places(x: &mut [u8], y: &mut [u8], is_x: bool) { /* `sorting_places` of either. */ let z = if is_x { x } else { y }; z.sort(); }
fn sorting_rank(x: &mut [(i16, bool, u8)]) { /* `sorting_rank` of a tuple. */ x.sort(); }
fn sorting_rank_by(x: &mut [f64]) { /* `sorting_rank_by`, with NaN. */ x.sort_by(|a, b| a.partial_cmp(b).unwrap()); }
fn radix_sort(x: &mut [i64], n: usize) -> i64 {
    /* `radix_sort` between stop points. */
    let (mut sum, mut seen) = (0, [0u8; 3]);
    for_save!(round, 0..3, { x[..n].sort(); checkpoint!(); #[parallel] for v in x.iter_mut() { sum += *v; *v ^= 5; } seen[round] = sum as u8; });
    sum + seen[1] as i64
}
fn radix_sort_by_key(x: &mut [u32], y: &[usize; 3]) { /* `radix_sort_by_key` */ x.sort_by_key(|v| y[*v as usize]); }
fn radix_sort_by(x: &mut [f32]) { /* `radix_sort_by` */ x.sort_by(f32::total_cmp); }
fn merge_sort(x: &mut [[u8; 2]]) { /* `merge_sort` */ x.sort(); }
fn merge_sort_by_key(x: &mut [u64]) { /* `merge_sort_by_key` */ x.sort_by_key(|v| (v % 3, v / 3)); }
fn merge_sort_by(x: &mut [u32]) { /* `merge_sort_by` */ x.sort_by(|a, b| a.cmp(b).reverse()); }
fn sort_by_rank(x: &mut [u8]) { /* `sort_by_rank` twice, with one scratch memory. */ x[1..].sort(); x.sort_by_key(|v| !v); }
fn sort_by_merging(x: &mut [Option<u8>]) { /* `sort_by_merging` */ x.sort_unstable(); }
