//! Parallel loops whose iterations meet in memory, and still give the plain function's result.

use crate::inputs::random;
use harness::{Scalars, Target, attempt, check};
use kernel_compiler::ir::ScalarType;
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("meeting.rs");

fn below(length: usize, limit: usize) -> Vec<u32> {
    random(length, |bits| (bits % limit as u64) as u32)
}

#[kernel]
mod deposits {
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Pair {
        pub mass: f32,
        pub count: u32,
    }

    impl std::ops::Add for Pair {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self { mass: self.mass + other.mass, count: self.count + other.count }
        }
    }

    impl std::ops::AddAssign for Pair {
        fn add_assign(&mut self, other: Self) {
            *self = *self + other;
        }
    }

    /// Each sum is exact, so that its order does not show.
    #[kernel]
    pub fn deposit(cells: &[u32], grid: &mut [Pair], sums: &mut [[f32; 3]], counts: &mut [u32]) {
        #[parallel]
        for &cell in cells {
            let c = cell as usize;
            grid[c] += Pair { mass: 0.25, count: 1 };
            sums[c][0] = (cell as f32).mul_add(2.0, sums[c][0]);
            sums[c][1] = sums[c][1] + 0.5 + 0.5;
            let more = sums[c][2] + 1.0;
            sums[c][2] = more;
            counts[c] = counts[c].saturating_add(1);
        }
    }

    #[kernel]
    pub fn deepest(cells: &[u32], depths: &[u32], floats: &mut [f64], integers: &mut [u32]) {
        #[parallel]
        for (&cell, &depth) in cells.iter().zip(depths) {
            let c = cell as usize;
            if depth as f64 > floats[c] {
                floats[c] = depth as f64;
            }
            if depth > integers[c] {
                integers[c] = depth;
            }
        }
    }
}
use deposits::*;

impl Scalars for Pair {
    fn push(&self, scalars: &mut Vec<(ScalarType, u64)>) {
        (self.mass, self.count).push(scalars);
    }
}

pub fn reductions_by_data_flow(on: &Target) {
    let (n, bins) = (on.size(24, 200_000), on.size(3, 4000));
    let (cells, mut counts) = (below(n, bins), vec![0; bins]);
    counts[0] = u32::MAX - 2;
    let mut grid = vec![Pair { mass: 1.0, count: 0 }; bins];
    check!(on, deposit(&cells, &mut grid, &mut vec![[0.0; 3]; bins], &mut counts));
    assert_eq!(grid.iter().map(|pair| pair.count as usize).sum::<usize>(), n);
    let mut floats = vec![0.0; bins];
    floats[1] = f64::NAN;
    check!(on, deepest(&cells, &below(n + 1, 1 << 30), &mut floats, &mut vec![0; bins]));
}

#[kernel]
fn scatter(places: &[u32], out: &mut [u32], spans: &mut [u8]) {
    #[parallel]
    for (i, &place) in places.iter().enumerate() {
        out[place as usize] = i as u32;
        spans[3 * place as usize..][..i % 4].fill(i as u8);
    }
}

pub fn the_last_store_wins(on: &Target) {
    let n = on.size(23, 200_003);
    let permutation: Vec<_> = (0..n).map(|i| (i * 7919 % n) as u32).collect();
    for places in [permutation, below(n, n / 4)] {
        check!(on, scatter(&places, &mut vec![7; n], &mut vec![9; 3 * n]));
    }
    let mut places = below(n, n);
    (places[n / 2], places[n - 2]) = (n as u32 + 5, n as u32);
    attempt!(on, scatter(&places, &mut vec![7; n], &mut vec![9; 3 * n])).unwrap_err();
}

#[kernel]
fn cell_lists(cells: &[u32], counts: &mut [u32], sorted: &mut [u32], head: &mut [u32], next: &mut [u32]) {
    #[parallel]
    for (p, &cell) in cells.iter().enumerate() {
        let slot = counts[cell as usize];
        counts[cell as usize] += 1;
        sorted[slot as usize] = p as u32;
    }
    #[parallel]
    for (p, &cell) in cells.iter().enumerate() {
        next[p] = std::mem::replace(&mut head[cell as usize], p as u32);
    }
}

pub fn slots_and_links(on: &Target) {
    on.until_stopped(|on, scale| {
        let (n, bins) = (on.size(20, 20_000 * scale), on.size(6, 4000));
        let (cells, mut starts) = (below(n, bins), vec![0; bins + 1]);
        cells.iter().for_each(|&cell| starts[cell as usize + 1] += 1);
        (0..bins).for_each(|cell| starts[cell + 1] += starts[cell]);
        check!(
            on,
            cell_lists(&cells, &mut starts, &mut vec![0; n], &mut vec![u32::MAX; bins], &mut vec![0; n])
        );
    });
}

#[kernel]
fn stir(order: &[u32], x: &mut [u32], last: &mut [u32], rounds: u32) {
    for round in 0..rounds {
        #[parallel]
        for (i, &at) in order.iter().enumerate() {
            x[at as usize] = x[at as usize] * 3 + round;
            last[at as usize / 2] = i as u32 + round;
        }
    }
}

pub fn checked_loops_stop(on: &Target) {
    on.until_stopped(|on, scale| {
        let n = on.size(11, 100_003);
        let order: Vec<_> = (0..n).map(|i| (i * 7919 % n) as u32).collect();
        check!(on, stir(&order, &mut vec![1; n], &mut vec![0; n], 2 * scale as u32));
    });
}

/// Its first third has no two iterations that meet, and the rest has many.
pub fn checked_loops_are_saved(on: &Target) {
    let Some((rt, device)) = on.device() else { return };
    let run = || -> Result<(), kernel_runtime::Error> {
        let n = 30_011;
        let order: Vec<_> = (0..n).map(|i| (i * 7919 % if 3 * i < n { n } else { n / 5 }) as u32).collect();
        let (places, mut expected) = (rt.buffer(&order)?, [vec![1; n], vec![0; n]]);
        let (rounds, file) = crate::saving::under_way(|rounds| {
            rt.submit(stir_task(&places, &mut rt.buffer(&expected[0])?, &mut rt.zeros(n)?, rounds).on(device))
        })?;
        let (mut x, mut last) = (rt.zeros(n)?, rt.zeros(n)?);
        rt.submit(stir_task(&places, &mut x, &mut last, 0).restore(&file)?.on(device))?.wait()?;
        let [expected_x, expected_last] = &mut expected;
        stir(&order, expected_x, expected_last, rounds);
        assert!([x.to_vec()?, last.to_vec()?] == expected);
        Ok(())
    };
    run().unwrap();
}

#[kernel]
fn visit(neighbours: &[u32], distances: &mut [u32], level: u32) -> u32 {
    let mut found = 0;
    #[parallel]
    for &v in neighbours {
        if distances[v as usize] == u32::MAX {
            distances[v as usize] = level + 1;
            found += 1;
        }
    }
    found
}

#[kernel]
fn share_scratch(hashes: &[u32], scratch: &mut [u32], sums: &mut [u32]) {
    #[parallel]
    for (&hash, sum) in hashes.iter().zip(sums) {
        let used = &mut scratch[0..=hash as usize % 64];
        used.fill(hash);
        *sum = used.iter().fold(0u32, |sum, value| sum.wrapping_add(*value));
    }
}

#[kernel]
fn overlapping_rows(x: &mut [u32], h: usize, w: usize, pitch: usize) {
    #[parallel]
    for row in 0..h {
        #[parallel]
        for col in 0..w {
            x[row * pitch + col] = x[row * pitch + col] * 5 + row as u32;
        }
    }
}

pub fn iterations_that_depend_on_others(on: &Target) {
    let (n, vertices) = (on.size(24, 200_000), on.size(9, 20_000));
    check!(on, visit(&below(n, vertices), &mut vec![u32::MAX; vertices], 3));
    let n = on.size(4, 1000);
    check!(on, share_scratch(&below(n, 1 << 30), &mut [0; 64], &mut vec![0; n]));
    let side = on.size(4, 200);
    for pitch in [0, side - 1, side] {
        check!(on, overlapping_rows(&mut vec![1; side * side], side, side, pitch));
    }
}

#[kernel]
fn scan_and_fold(x: &mut [u32], totals: &mut [u32]) {
    const LANES: usize = 32;
    #[parallel]
    for (block, total) in x.chunks_exact_mut(LANES).zip(totals) {
        let mut t = [0; LANES];
        #[parallel(lanes)]
        for l in 0..LANES {
            t[l] = block[l];
        }
        let mut s = 1;
        while s < LANES {
            #[parallel(lanes)]
            for l in 0..LANES {
                if l >= s {
                    t[l] += t[l - s];
                }
            }
            s *= 2;
        }
        #[parallel(lanes)]
        for l in 0..LANES {
            block[t[l] as usize % LANES] = t[l];
        }
        while s > 1 {
            s /= 2;
            #[parallel(lanes)]
            for l in 0..LANES {
                if l < s {
                    t[l] ^= t[l + s];
                }
            }
        }
        *total = t[0];
    }
}

pub fn lanes_that_meet(on: &Target) {
    let blocks = on.size(2, 40);
    check!(on, scan_and_fold(&mut below(32 * blocks, 10), &mut vec![0; blocks]));
}

#[kernel]
fn scatter_unordered(places: &[u32], out: &mut [u32]) {
    #[parallel(unordered)]
    for &place in places {
        out[place as usize] = place * 3;
    }
}

pub fn unordered(on: &Target) {
    let n = on.size(20, 10_000);
    check!(on, scatter_unordered(&below(n, n), &mut vec![1; n]));
    attempt!(on, scatter_unordered(&[0, 9, 1], &mut [1; 4])).unwrap_err();
}

#[kernel]
fn sort_rows(starts: &[u32], values: &mut [u32], rows: &mut [u32]) {
    #[parallel]
    for row in 0..starts.len() - 1 {
        for j in starts[row]..starts[row + 1] {
            rows[j as usize] = row as u32;
        }
    }
    #[parallel]
    for ends in starts.windows(2) {
        if ends[0] < ends[1] {
            values[ends[0] as usize..ends[1] as usize].sort();
        }
    }
}

pub fn sparse_rows(on: &Target) {
    let mut starts = below(on.size(6, 5000), 6);
    (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
    let n = starts[starts.len() - 1] as usize;
    check!(on, sort_rows(&starts, &mut below(n, 100), &mut vec![0; n]));
    starts[4] = 0;
    check!(on, sort_rows(&starts, &mut below(n, 100), &mut vec![0; n]));
}

#[kernel]
fn bounds(x: &[i64], most: &mut [u64], least: &mut [i64], lowest: &mut [f64]) {
    #[parallel]
    for (i, &v) in x.iter().enumerate() {
        let bin = i % 7;
        most[bin] = most[bin].max(v as u64 >> 1 >> (9 * bin));
        least[bin] = least[bin].min(v);
        lowest[bin] = lowest[bin].min(if v % 5 == 0 { f64::NAN } else { v as f64 + 0.5 });
    }
}

/// Values that differ only in their last bits, at every size.
pub fn wide_extremes(on: &Target) {
    for base in [0, -40, 1 << 25, -1 << 40, i64::MAX - 99, i64::MIN] {
        let x = random(on.size(30, 20_000), |bits| base + (bits % 100) as i64);
        check!(on, bounds(&x, &mut [0; 7], &mut [i64::MAX; 7], &mut [f64::NAN; 7]));
    }
}

#[kernel]
fn add_terms(places: &[u32], terms: &[f32], single: &mut [f32], double: &mut [f64]) {
    #[parallel]
    for (&place, &term) in places.iter().zip(terms) {
        single[place as usize] += term;
        double[place as usize] += term as f64 * 1e-280;
    }
}

/// A GPU's own atomic sum flushes subnormals, and the plain function's does not. Each element gets one term.
pub fn tiny_terms(on: &Target) {
    let edges =
        [0.0, 1e-45, 1e-39, f32::MIN_POSITIVE, 1.5e-38, 2f32.powi(-101), 2f32.powi(-100), 8e-31, 1.0, 3.3];
    let edges = [edges, edges.map(|edge| -edge)].concat();
    // The first elements would be summed in workgroup memory.
    let (first, count) =
        (on.size(0, 5000), if on.flushes_subnormals() { 0 } else { edges.len() * edges.len() });
    let terms: Vec<_> = (0..count).map(|pair| edges[pair / edges.len()]).collect();
    let mut single: Vec<_> = (0..first + count).map(|at| edges[at % edges.len()]).collect();
    let mut double: Vec<_> = single.iter().map(|&value| f64::from(value) * 1e-280).collect();
    let places: Vec<_> = (first as u32..).take(count).collect();
    check!(on, add_terms(&places, &terms, &mut single, &mut double));
}
