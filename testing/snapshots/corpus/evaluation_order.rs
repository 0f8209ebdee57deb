// The order in which operands are read.

fn operands(mut a: i32, b: i32, x: &mut [i32]) -> i64 { (a + { a += 5; a } * { a *= 2; a } - a) as i64 }
fn assignment_evaluates_its_right_side_first(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut i = 0;
    x[i] = { i += 1; i as i32 + a };
    x[{ i += 1; i }] += i as i32;
    x[i] -= { i += 1; x[i] = 7; 3 };
    a += { a = b; 1 };
    a as i64
}
fn compound_assignment_of_a_reference_finds_its_place_first(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut i = 0;
    x[i] += &{ i += 1; a };
    i as i64
}
fn loads_before_stores(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn bump(x: &mut [i32]) -> i32 { x[0] += 1; x[0] }
    let all = (x[0], bump(x), x[0], [x[0], bump(x), x[0]], bump(x) - x[0]);
    (all.0 + 3 * all.1 + 5 * all.2 + 7 * all.3[0] + 11 * all.3[1] + 13 * all.3[2] + all.4) as i64
}
fn arguments_and_fields(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    struct Pair { first: i32, second: i32 }
    fn join(p: i32, q: i32, r: i32) -> i32 { p * 100 + q * 10 + r }
    let pair = Pair { second: { a += 1; a }, first: { a *= 2; a } };
    (join(a, { a = b; a }, a) + pair.first - 3 * pair.second + a.max({ a = 0; 1 })) as i64
}
fn nested_indices(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut grid = [[0; 3]; 3];
    let mut i = 0;
    grid[i][{ i += 1; i }] = a;
    grid[{ i += 1; i }][i] = b;
    let row = grid[0];
    grid[0][1] = 9;
    (grid[i][{ i = 0; 2 }] + 2 * row[1] + 3 * grid[0][1]) as i64
}
fn arrays_are_copied_when_read(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn first(values: [i32; 6], _: ()) -> i32 { values[0] }
    let mut values = [a, b, 1, 2, 3, 4];
    let mut total = first(values, values[0] = 77);
    for v in values { values[5] = 1000; total = total * 3 + v; }
    values = [values[1], values[0], values[0], values[5], values[2], total];
    values[0] as i64 + values[2] as i64 * 5 + values[4] as i64 * 7 + values[5] as i64
}
fn swaps(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (mut p, mut q) = ((a, b), [b, a]);
    p = (p.1, p.0 + p.1);
    (p.0, p.1) = (p.1, p.0);
    [q[1], q[0]] = q;
    let mut i = 0;
    (i, x[i], _) = (2, a, b);
    std::mem::swap(&mut p.0, &mut x[1]);
    core::mem::swap(&mut q[0], &mut a);
    x.swap(0, b as usize);
    q = [q[1]; 2];
    p.0 as i64 * 7 + p.1 as i64 * 3 + q[0] as i64 + std::mem::replace(&mut a, 4) as i64 + a as i64
}
fn references_keep_their_index(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut i = 0;
    let cell = &mut x[i];
    i += 2;
    *cell += a;
    let rest = &mut x[i..];
    i = 0;
    rest[i] = b;
    rest.len() as i64
}
fn shared_references_are_reassigned(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (p, q) = ((a, 1), (b, 2));
    let mut r = &p;
    let old = &r.0;
    let same = r;
    r = &q;
    let mut best = &x[0];
    for v in x.iter() { if v > best { best = v; } }
    (*old + 3 * same.1 + 5 * r.0 + best) as i64
}
fn loop_bounds_are_read_once(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (mut n, mut step, mut total) = (a & 7, 2, 0);
    for i in 0..n { n += 1; total += i; }
    for i in (0..n).step_by(step).rev() { n = 0; step += 1; total = total * 3 + i; }
    for mut i in n..n + 3 { i *= 2; total += i; }
    let range = n..=b & 3;
    n = 100;
    for i in range { total += i; }
    total as i64
}
fn short_circuits(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let hit = (a as usize) < x.len() && { x[a as usize] += 1; x[0] > 2 } || b != 0 && a / b > 1;
    let other = a > 0 && { a = -a; b > 0 } || { a += 1; false };
    hit as i64 + 2 * other as i64 + 4 * a as i64 + ((b > 0) & { a = 1; true }) as i64
}
fn which_check_fails_first(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    x[a as usize] = x[b as usize] / a + 5 % b;
    x[7] /= x[3] - 1;
    0
}
fn closures_see_changes(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut calls = 0;
    let mut next = |step: i32| { calls += step; calls };
    let total = next(1) * 100 + next(a) * 10 + next(b);
    let adder = |p: i32| move |q: i32| p * 2 + q;
    let (one, other) = (adder(a), adder(b));
    (total + calls + one(1) * other(2)) as i64
}
fn temporaries_are_not_their_sources(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn bump(v: &mut i32) -> i32 { *v += 1; *v }
    const START: [i32; 2] = [1, 2];
    let grown = bump(&mut { a }) + bump(&mut (a + 0)) + bump(&mut START[0]) + bump(&mut a.clone());
    match (a, b) { (ref mut p, _) => *p += 9 }
    let held = &(a, 1);
    a = 3;
    (grown + held.0 + START[0] + a) as i64
}
fn arguments_are_copies(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn mix(v: i32, pair: (i32, [i32; 2]), r: &mut i32, whole: &mut [i32; 2]) -> i32 { *r += 1; whole[0] = 9; v + pair.0 + pair.1[0] }
    let mut local = [a, b];
    let mut grid = [[a, 1], [b, 2]];
    grid = [grid[1], grid[0]];
    let mut both = (local, grid[0]);
    both = (both.1, both.0);
    (mix(a, (a, local), &mut a, &mut local) + 3 * grid[1][0] + 5 * both.0[1] + 7 * both.1[0] + a) as i64
}
fn values_outlive_their_iteration(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (mut best, mut last, mut kept): (Option<&i32>, Option<&[i32]>, _) = (None, Some(&x[..]).filter(|_| b > 0), [0; 2]);
    let found = 'search: {
        for (i, pair) in x.chunks(2).enumerate() {
            let own = [pair[0], i as i32];
            if best.is_none_or(|old| *old < pair[0]) { (best, last, kept) = (pair.first(), Some(pair), own); }
            if pair[0] == a { break 'search (i, own); }
        }
        (99, [b; 2])
    };
    (*best.unwrap_or(&b) + last.map_or(0, |pair| pair[pair.len() - 1]) * 3 + kept[1] * 5 + found.1[0] * 7) as i64 + found.0 as i64
}
fn references_to_references(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn advance(rest: &mut &[i32]) -> i32 { let first = rest[0]; *rest = &rest[1..]; first }
    fn choose<'a>(slot: &mut &'a i32, other: &'a i32) { if *other > **slot { *slot = other; } }
    let mut rest = &x[..];
    let before = rest;
    let total = advance(&mut rest) * 100 + rest.len() as i32 + advance(&mut rest) + before[0];
    let mut most = &a;
    let first = (most, { choose(&mut most, &b); choose(&mut most, &rest[0]); most });
    (total + *first.0 + 3 * *first.1) as i64
}
fn scrutinee_is_read_once(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut pair = (a, Some(b));
    match pair {
        (0, _) => pair.0 = 5,
        (p, Some(q)) if p > q => { pair = (q, None); x[0] = p - q; }
        (_, ref mut q) => *q = Some(1),
    }
    match x[0] { v @ 0..=3 => { x[0] = 50; a = v; } _ => {} }
    (pair.0 + pair.1.unwrap_or(-3) + a) as i64
}
