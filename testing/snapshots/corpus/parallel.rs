// Parallel loops, nests, reductions and lanes.

fn headers(x: &mut [u32], y: &[u32], n: usize) {
    #[parallel] for i in 0..n { x[i] = y[i]; }
    #[parallel] for i in (1..=n).rev().step_by(2) { x[i] = 1; }
    #[parallel] for (i, (to, from)) in x.iter_mut().zip(y).enumerate().skip(1).take(n) { *to = from + i as u32; }
    #[parallel] for (piece, window) in x.chunks_mut(n).zip(y.windows(2)) { piece[0] = window[1]; }
    #[parallel] for i in (0..8).map(|i| i * 2) { if y[i] == 0 { continue; } x[i] = 2; }
    #[parallel] for_save!(i, 0..n, { x[i] += 1; });
}
fn bounds_from_data(x: &mut [u32], y: &[u32]) {
    let (start, end, size) = (y[0] as usize, y[1] as usize, y[2] as usize);
    #[parallel] for v in &mut x[start..end] { *v += 1; }
    #[parallel] for piece in x[start..].chunks_exact_mut(size) { piece.fill(3); }
    #[parallel] for (v, w) in x.iter_mut().rev().step_by(size).zip(&y[end..]) { *v = w / size as u32; }
}
fn two_axes(x: &mut [f32], y: &[f32], rows: usize, cols: usize) {
    #[parallel] for row in 1..rows - 1 { let base = row * cols; #[parallel] for col in 1..cols - 1 { x[base + col] = y[base + col - 1] + y[base + cols + col]; } }
}
fn three_axes(x: &mut [u8], n: usize) {
    #[parallel] for i in 0..n { #[parallel] for j in 0..4 { #[parallel] for k in 0..n + 1 { x[(i * 4 + j) * (n + 1) + k] = 1; } } }
}
fn hoisted_checks(x: &mut [u32], y: &[u32], n: usize, d: usize) {
    #[parallel] for i in 0..n { let width = y[0] as usize / d; #[parallel] for j in 0..width { x[i * width + j] = 1; } }
}
fn nests_of_pieces(x: &mut [u32], n: usize) {
    #[parallel] for row in x.chunks_exact_mut(n) { #[parallel] for v in row { *v += 1; } }
    #[parallel] for row in x.chunks_mut(n) { #[parallel] for v in row { *v += 1; } }
}
fn nests_that_stay_apart(x: &mut [u32], y: &mut [u32], n: usize) -> u32 {
    let mut total = 0;
    #[parallel] for i in 0..n { #[parallel] for j in 0..i { x[i * n + j] = 1; } }
    #[parallel] for i in 0..n { let mut sum = 0; #[parallel] for j in 0..n { sum += x[i * n + j]; total += 1; } y[i] = sum; }
    #[parallel] for i in 0..n { y[i] = 0; #[parallel] for j in 0..n { x[i * n + j] = 2; } }
    total
}
fn nest_through_a_helper(x: &mut [u32], n: usize) {
    fn clear(x: &mut [u32], row: usize, n: usize) { #[parallel] for col in 0..n { x[row * n + col] = 0; } }
    #[parallel] for row in 0..n { clear(x, row, n); }
}
fn stops_inside(x: &mut [u32], n: usize) -> u32 {
    let mut total = 0;
    #[parallel] for i in 0..n { checkpoint!(); #[parallel] for j in 0..n { x[i * n + j] += 1; checkpoint!(); } }
    #[parallel] for row in x.chunks_exact_mut(n) { let mut own = [0; 2]; for_save!(v, row, { own[*v as usize & 1] += 1; }); total += own[0]; }
    #[parallel] for v in x { let old = *v; checkpoint!(); *v = old + 1; }
    total
}
fn spellings(keys: &[u32], x: &mut [u32]) -> (u32, u32, u32, bool, bool, bool) {
    fn add(sum: &mut u32, v: u32) { *sum += v }
    let (mut sum, mut most, mut pair, mut all, mut any, mut odd) = (0, 0, (1, 2), true, false, false);
    #[parallel]
    for &v in keys {
        sum = v + sum; sum = sum + v - 2; add(&mut sum, v);
        most = std::cmp::max(most, v);
        pair.1 = pair.1 * v;
        all &= v > 1; any |= v > 2; odd ^= v > 3;
    }
    #[parallel] for &v in keys { x[v as usize] -= 1; x[v as usize + 1] = x[v as usize + 1].wrapping_add(v); }
    #[parallel] for &v in keys { x[v as usize] *= 3; }
    #[parallel] for &v in keys { x[v as usize] = x[v as usize].min(v); }
    #[parallel] for &v in keys { x[v as usize] &= v; }
    #[parallel] for &v in keys { x[v as usize] |= v; }
    #[parallel] for &v in keys { x[v as usize] ^= v; }
    (sum, most, pair.1, all, any, odd)
}
fn histogram(pixels: &[u8], counts: &mut [u32]) -> (u64, u8) {
    let (mut sum, mut brightest) = (0, 0);
    #[parallel] for &pixel in pixels { counts[pixel as usize] += 1; sum += pixel as u64; brightest = pixel.max(brightest); }
    (sum, brightest)
}
fn until_it_settles(x: &mut [f32], limit: f32) -> u32 {
    let mut rounds = 0;
    loop {
        let mut change: f32 = 0.0;
        #[parallel] for v in x.iter_mut() { change = change.max(*v); *v *= 0.5; }
        rounds += 1;
        if change < limit || rounds > 9 { return rounds; }
    }
}
fn smooth(a: &mut [f32], b: &mut [f32], rounds: u32) -> f32 {
    let (mut from, mut to) = (a, b);
    for _ in 0..rounds {
        #[parallel] for i in 1..from.len() - 1 { to[i] = (from[i - 1] + from[i + 1]) / 2.0; }
        std::mem::swap(&mut from, &mut to);
    }
    from[1]
}
fn arrays_from_outside(x: &mut [u32], at: usize) -> [[u16; 3]; 2] {
    let (mut weights, mut out) = ([1u32; 5], [[0; 3]; 2]);
    weights[at] = x[0];
    let part = &weights[x[1] as usize..];
    #[parallel] for (v, w) in x.iter_mut().zip(part) { *v *= w; }
    #[parallel] for row in &mut out { *row = [x[2] as u16; 3]; }
    out
}
fn reverse_blocks(x: &mut [u32]) {
    const BLOCK: usize = 4;
    #[parallel]
    for block in x.chunks_exact_mut(BLOCK) {
        let mut tile = [0; BLOCK];
        #[parallel(lanes)] for lane in 0..BLOCK { tile[lane] = block[lane]; }
        #[parallel(lanes)] for lane in 0..BLOCK { block[lane] = tile[BLOCK - 1 - lane]; }
    }
}
fn lanes_of_two_axes(x: &mut [f32], n: usize) -> f32 {
    let mut total = 0.0;
    #[parallel]
    for group in 0..n {
        let (mut own, mut shared, mut sum) = ([[[0.0; 2]; 3]; 2], [0.0; 6], 0.0);
        for_save!(round, 0..2, {
            #[parallel(lanes)] for i in 0..2 { #[parallel(lanes)] for j in 0..3 { own[i][j][round] = x[group]; shared[i * 3 + j] = 1.0; } }
        });
        #[parallel(lanes)] for i in 0..2 { #[parallel(lanes)] for j in 0..3 { sum += own[i][j][1] + shared[j]; total += 1.0; } }
        #[parallel(lanes)] for i in 0..2u32 { #[parallel(lanes)] for j in 0..3 { shared[i as usize * 3 + j] = 2.0; } shared[i as usize * 3] = 3.0; }
        x[group] = sum + shared[0];
    }
    total
}
fn transpose(from: ArrayView2<f32>, mut to: ArrayViewMut2<f32>, #[specialize] scale: f32) {
    #[parallel] for row in 0..from.nrows() { #[parallel] for col in 0..from.ncols() { to[[col, row]] = scale * from[[row, col]]; } }
}
#[kernel(fast_math)]
fn fast(x: &mut [f32], #[specialize] n: usize) { #[parallel] for i in 0..n { x[i] = x[i] * x[i] + x[i].sin(); } }
fn optional_references(x: &mut [[u32; 2]], keys: &[u32]) {
    #[parallel] for &key in keys { if let Some(cell) = x.get_mut(key as usize) && key > 1 { cell[1] += 1; } }
    #[parallel] for row in x.chunks_mut(3) { let (last, rest) = keys.split_last().unwrap(); row.first_mut().unwrap()[0] = last + rest[1]; }
    #[parallel] for (i, cell) in x.iter_mut().enumerate() { let Some((_, rest)) = keys[i..].split_first() else { continue }; cell[0] = rest.iter().sum(); }
}
fn scans(x: &[f32], kept: &mut [f32]) -> (usize, usize, bool, f32, u32) {
    let (mut count, mut best, mut at, mut any, mut squares, mut all) = (0, 0.0, 0, false, 0.0, 0);
    #[parallel] for &v in x { if v > 0.0 { kept[count] = v; count += 1; } }
    #[parallel] for i in 0..x.len() { if x[i] > best { best = x[i]; at = i; } any = any || x[0] == 1.0; }
    #[parallel(unordered)] for &v in x { squares = v.mul_add(v, squares); let next = all + v as u32; all = next; }
    (count, at, any, squares, all)
}
fn atomics(keys: &[u32], counts: &[std::sync::atomic::AtomicI64]) {
    use std::sync::atomic::Ordering::Relaxed;
    #[parallel] for &key in keys {
        let count = &counts[key as usize];
        count.store(count.load(Relaxed) + count.swap(1, Relaxed) + count.fetch_add(2, Relaxed) + count.fetch_sub(3, Relaxed), Relaxed);
        checkpoint!();
        let bits = count.fetch_and(4, Relaxed) + count.fetch_nand(5, Relaxed) + count.fetch_or(6, Relaxed) + count.fetch_xor(7, Relaxed);
        _ = count.compare_exchange_weak(count.fetch_min(bits, Relaxed), count.fetch_max(8, Relaxed), Relaxed, Relaxed);
        _ = count.fetch_update(Relaxed, Relaxed, |old| old.checked_add(9));
    }
}
