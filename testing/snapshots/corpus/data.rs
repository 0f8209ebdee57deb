// Structs, enums, arrays, slices and constants.

fn structs(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    #[derive(Clone, Copy, Default)]
    struct Body { place: (i32, i32), history: [i16; 3], alive: bool }
    impl Body {
        const START: Self = Self { place: (1, 2), history: [7; 3], alive: true };
        fn step(&mut self, by: i32) -> &mut Self { self.history[by as usize % 3] += 1; self.place.0 += by; self }
        fn moved(mut self) -> Self { self.place.1 -= 1; self }
        fn sum(&self) -> i32 { self.place.0 + self.place.1 * 3 + self.history[1] as i32 + self.alive as i32 }
    }
    let mut bodies = [Body::default(), Body::START, Body { alive: a > 0, ..Body::START }];
    bodies[b as usize % 3].step(a).step(1);
    bodies[0] = bodies[a as usize % 3].moved();
    let Body { place: (left, _), history, .. } = &mut bodies[2];
    *left += history[0] as i32;
    bodies.iter().map(Body::sum).fold(0, |all, one| all * 31 + one as i64)
}
fn operators(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    use std::ops::{Add, AddAssign, Mul, Neg};
    #[derive(Clone, Copy)]
    struct Vector(f32, f32);
    impl Add for Vector { type Output = Self; fn add(self, other: Self) -> Self::Output { Self(self.0 + other.0, self.1 + other.1) } }
    impl Mul<f32> for Vector { type Output = Vector; fn mul(self, by: f32) -> Vector { Vector(self.0 * by, self.1 * by) } }
    impl Mul for Vector { type Output = f32; fn mul(self, other: Self) -> f32 { self.0 * other.0 + self.1 * other.1 } }
    impl Mul<Vector> for f32 { type Output = Vector; fn mul(self, v: Vector) -> Vector { v * self } }
    impl Neg for Vector { type Output = Self; fn neg(self) -> Self { self * -1.0 } }
    impl AddAssign for Vector { fn add_assign(&mut self, other: Self) { *self = *self + other; } }
    let mut v = Vector(a as f32, 0.1);
    v += -v * 0.3 + 0.7 * Vector(1.0, b as f32);
    (v * v).to_bits() as i64
}
fn enums(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    #[derive(Clone, Copy, PartialEq, PartialOrd, Default)]
    #[repr(i8)]
    enum Level { High = 100, #[default] Low = -3, Next }
    enum Plain { Zero, One }
    use Level::*;
    impl Level { fn after(self) -> Self { match self { High => Self::Low, Low => Next, Level::Next => High } } }
    let levels = [High, Level::default(), Next];
    let (p, q) = (levels[a as usize % 3], levels[b as usize % 3].after());
    p as i64 * 1000 + q as u8 as i64 + (p < q) as i64 * 500 + (p == q) as i64 * 7 + Plain::One as i64
}
fn constants(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    const fn table() -> [u32; SIZE] {
        let (mut table, mut i) = ([0; SIZE], 0);
        while i < SIZE { table[i] = (i as u32).wrapping_mul(0x9e37_79b9) >> SHIFT; i += 1; }
        table
    }
    const SIZE: usize = 1 << (SHIFT + 1);
    const SHIFT: u32 = 3;
    const TABLE: [u32; SIZE] = table();
    static WEIGHTS: [[(i8, f32); 2]; 2] = [[(1, 0.5), (-2, 1.5)], [(3, 1.0 / 3.0); 2]];
    const STEPS: &[i32] = &[4, 5, 6];
    const NOTHING: Option<u8> = None;
    const EMPTY: [i32; 0] = [];
    let mut copy = TABLE;
    copy[1] += 1;
    let (whole, part) = WEIGHTS[a as usize & 1][b as usize & 1];
    let local = [0u8; STEPS.len() * 2];
    copy[a as usize & 15] as i64 + TABLE[1] as i64 + whole as i64 + part.to_bits() as i64 + STEPS[b as usize] as i64
        + local.len() as i64 + NOTHING.unwrap_or(2) as i64 + EMPTY.iter().sum::<i32>() as i64 + const { 2 + 3 }
}
fn nested_arrays(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut cube = [[[a; 2]; 3]; 2];
    cube[1] = [[b, 1]; 3];
    cube[0][2] = cube[1][0];
    let (front, back) = cube.split_at_mut(1);
    std::mem::swap(&mut front[0][1], &mut back[0][2]);
    let chosen = if a > b { cube[0] } else { cube[1] };
    let mut total = 0;
    for [p, q] in chosen { total = total * 5 + p as i64 - q as i64; }
    total + cube.map(|plane| plane[1][1] as i64 + 1)[1]
}
fn arrays_start_afresh_in_each_iteration(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut total = 0;
    for i in 0..3 { let mut seen = [0; 3]; let mut own = [1, 2, i]; seen[i] += 1; own[i] += 5; total += seen[0] + own[0]; }
    total as i64
}
fn slices(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (low, high) = x.split_at_mut(a as usize);
    high[1..].reverse();
    let n = low.len().min(high.len());
    low[..n].copy_from_slice(&high[..n]);
    high[n..].fill(b);
    let mut sorted = [b, 4, a, -1, 4];
    sorted[1..].sort_unstable();
    x[..2].copy_from_slice(&sorted[b as usize & 3..]);
    x.contains(&3) as i64 + sorted[2] as i64
}
fn ends_of_slices(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut local = [a, b, 3];
    if let (Some(first), Some(last)) = (x.first_mut(), local.as_mut_slice().last_mut()) { *first += *last; *last = 0; }
    for piece in x.chunks_mut(5) { piece.sort(); }
    let (low, high) = local.as_slice().split_at(1);
    x.split_last().map_or(-1, |(last, rest)| *last as i64 * rest.len() as i64) + low[0] as i64 + high[1] as i64
}
fn slices_that_shrink(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut rest = &x[..];
    let mut total = 0;
    while let Some((first, tail)) = rest.split_first() { total = total * 3 + first; rest = &tail[tail.len().min(1)..]; }
    let (mut from, mut to) = x.split_at_mut(x.len() / 2);
    for round in 0..a & 3 { to[0] = from[0] + round; std::mem::swap(&mut from, &mut to); }
    let cell = if b > 0 { &mut from[0] } else { &mut to[1] };
    *cell += 1;
    total as i64
}
fn exchanged_buffers(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn step(from: &[i32], to: &mut [i32]) -> i32 { to[0] = from[0] * 2 + from.len() as i32; to[0] }
    let mut scratch = [a, 1, 2];
    let mut from = &mut x[..];
    from[0] += 1;
    let mut to = &mut scratch[..];
    let mut total = 0;
    for round in 0..from.len() as i32 {
        let last = step(from, to);
        if last == b { break; }
        match round { 2 => to = &mut to[1..], 3 => continue, _ => std::mem::swap(&mut to, &mut from) }
        while from[0] > 50 { from[0] /= 2; std::mem::swap(&mut from, &mut to); }
        for v in to.iter() { total += v; }
    }
    to[0] += 1000;
    from[0] as i64 + from.len() as i64 + total as i64
}
fn structs_that_borrow(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    struct Cursor<'a> { data: &'a mut [i32], at: usize }
    impl<'a> Cursor<'a> {
        fn push(&mut self, v: i32) { self.data[self.at] = v; self.at += 1; }
        fn skip(self) -> Cursor<'a> { Cursor { data: &mut self.data[1..], at: self.at } }
    }
    let mut cursor = Cursor { data: x, at: 0 };
    cursor.push(a);
    cursor = cursor.skip();
    cursor.push(b);
    cursor.at as i64 + cursor.data.len() as i64
}
