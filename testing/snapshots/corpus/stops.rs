// Stop points, and what is saved at them.

fn running_sum(x: &mut [u32]) {
    context_vars!(i, sum);
    let mut sum = 0;
    for_save!(i, (0..x.len()).step_by(2), { sum += x[i]; x[i] = sum; });
}
fn labelled(x: &mut [u32], n: usize) {
    for_save!('rows: i, 0..n, { for_save!(j, i..n, { if x[j] == 0 { continue 'rows; } if x[j] == 1 { break 'rows; } x[i] += x[j]; }); });
}
fn neighbours_merge(x: &mut [u32], a: u32) { checkpoint!(); let b = a * 3; checkpoint!(b); let c = x[0]; checkpoint!(); x[1] = b + c; checkpoint!(); }
fn ends_of_a_body(x: &mut [u32], n: usize) {
    for i in 0..n { let j = i + 1; checkpoint!(); x[j] += 1; }
    for i in 0..n { x[i] += 1; checkpoint!(); }
    for i in 0..n { checkpoint!(); x[i] += 1; checkpoint!(); x[0] += 1; checkpoint!(); }
}
fn in_branches(x: &mut [u32], a: u32) -> u32 {
    let mut left = a;
    while left > 0 { if x[0] > left { let old = x[1]; checkpoint!(); x[2] = old; } else { checkpoint!(left); x[0] += 1; } left /= 2; }
    loop { checkpoint!(); match x[3] { 0 => return left, 1 => break, _ => x[3] -= 1 } }
    'block: { checkpoint!(); if x[0] == 2 { break 'block; } left = 9; }
    left
}
fn in_helpers(x: &mut [u32]) -> u32 {
    fn total(x: &[u32]) -> u32 { context_vars!(v, sum); let mut sum = 0; for_save!(v, x, { sum += v; }); sum }
    x[0] + total(&x[1..]) * total(&x[2..])
}
fn fixed_and_not(x: &mut [u32], n: usize, d: usize, scale: f32) {
    let (half, share, same, scaled, loaded, constant) = (n / 2, n / d, scale, scale * 2.0, x[0], 2.0f32 * 3.0);
    let mut twice = n;
    twice += 1;
    checkpoint!();
    x[half] = (same + scaled + constant) as u32 + loaded + (share + twice) as u32;
}
fn dead_values(x: &mut [u32]) { let (mut a, mut t) = (x[0], [x[1]; 4]); x[2] = a + t[1]; checkpoint!(); a = 1; t = [2; 4]; checkpoint!(); x[3] = a + t[x[0] as usize]; }
fn aggregates(x: &mut [i32]) -> i32 {
    #[derive(Clone, Copy, PartialEq)]
    enum Phase { Rising, Falling = 7 }
    #[derive(Clone, Copy)]
    struct State { phase: Phase, peak: Option<(usize, i32)>, recent: [[i8; 3]; 2], flags: [bool; 3] }
    let mut states = [State { phase: Phase::Rising, peak: None, recent: [[0; 3]; 2], flags: [false; 3] }; 2];
    let mut last = states[0];
    for_save!((i, &v), x.iter().enumerate(), {
        let state = &mut states[i % 2];
        state.recent[i % 2][i % 3] = v as i8;
        checkpoint!();
        state.flags[i % 3] = last.phase == Phase::Falling;
        if v < 0 { (state.phase, state.peak) = (Phase::Falling, Some((i, v))); }
        last = *state;
    });
    last.peak.map_or(last.recent[1][2] as i32, |(at, _)| x[at]) + last.flags[0] as i32
}
fn moving_references(x: &mut [u32], y: &[u32]) -> u32 {
    let (mut rest, mut best) = (y, &y[0]);
    while let Some((first, tail)) = rest.split_first() { checkpoint!(); if first > best { best = first; } rest = tail; }
    let cell = &mut x[*best as usize];
    checkpoint!();
    *cell += 1;
    *best
}
fn slices_of_arrays(x: &[u32]) -> u32 {
    const TABLE: [u32; 6] = [3, 1, 4, 1, 5, 9];
    let mut own = [[0; 4]; 3];
    let (row, part) = (&mut own[x[0] as usize][x[1] as usize..], &TABLE[x[2] as usize..]);
    for_save!((to, from), row.iter_mut().zip(part), { *to = *from; });
    own[1][2]
}
fn checked_before_a_stop(x: &mut [i32]) -> i32 {
    let (at, by) = (x[0] as usize, x[1]);
    x[at] /= by;
    checkpoint!();
    x[at] %= by;
    x.chunks(at).map(|piece| { checkpoint!(); piece[0] / by }).sum()
}
fn endless(x: &mut [u32]) { loop { x[0] += 1; checkpoint!(); } }
fn closures(x: &mut [u32]) -> u32 {
    let mut calls = 0;
    let mut next = |v: u32| { checkpoint!(); calls += v; calls };
    next(x[0]) + next(x[1])
}
fn assertions(a: u32) { debug_assert!(a > 1); debug_assert_eq!(a, 2); debug_assert_ne!(a, 3); checkpoint!(); assert!(a != 4, "{a}"); }
fn flag_before_a_stop(x: &mut [u32], y: &[u32]) {
    let mut cell = x.get_mut(y[0] as usize);
    for &v in y { if let Some(cell) = &mut cell { **cell += v; } checkpoint!(); validate(v); }
    if let Some(cell) = x.get_mut(y[1] as usize) { checkpoint!(); *cell += 1; }
    fn validate(v: u32) { assert!(v != 77); }
}
fn slices_that_change_places(x: &mut [u32], rounds: u32) {
    let (mut from, mut to) = x.split_at_mut(x[0] as usize);
    for_save!(_, 0..rounds, { to[0] = from[0]; to = &mut to[1..]; std::mem::swap(&mut from, &mut to); });
}
fn stop_after_the_access(x: &[u32], y: &mut [u32], n: usize) { let part = &x[..n]; for i in 0..n { y[0] += part[i]; checkpoint!(); y[0] ^= 1; } }
fn stop_before_the_count(x: &[u32], n: usize) -> usize { let pieces = x.chunks_exact(n); checkpoint!(); pieces.count() }
