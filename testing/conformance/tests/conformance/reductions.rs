//! Reductions into variables and into elements, and the lanes of a workgroup.

use crate::inputs::{bytes, floats, integers, random};
use harness::{Target, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("reductions.rs");

fn sizes(on: &Target) -> [usize; 6] {
    [0, 1, 2, on.size(7, 255), on.size(8, 4097), on.size(33, 300_007)]
}

#[kernel]
#[allow(clippy::type_complexity, reason = "it returns every kind of reduction")]
fn fold_integers(x: &[i32]) -> ([i32; 7], (u8, i16, u64, i64, usize), (bool, bool)) {
    let (mut sum, mut product, mut least, mut most) = (5, 3, i32::MAX, -2000);
    let (mut all, mut any, mut parity) = (-1, 0, 9);
    let (mut byte, mut short, mut long, mut lowest, mut count) = (1u8, i16::MIN, 0u64, 0i64, 0usize);
    let (mut every, mut some) = (true, false);
    #[parallel]
    for i in 0..x.len() {
        sum += x[i];
        product *= x[i] | 1;
        least = least.min(x[i]);
        most = most.max(x[i]);
        all &= x[i] | 0x1010;
        any |= x[i] & 0x0f0f;
        parity ^= x[i];
        byte += x[i] as u8;
        short = short.max(x[i] as i16);
        long += (x[i] as u64) << 20;
        lowest = lowest.min((x[i] as i64) << 33);
        if x[i] > 0 {
            count += 1;
            sum += 2;
        }
        every &= x[i] < 999;
        some |= x[i] == 1000;
    }
    ([sum, product, least, most, all, any, parity], (byte, short, long, lowest, count), (every, some))
}

pub fn of_integers(on: &Target) {
    for n in sizes(on) {
        check!(on, fold_integers(&integers(n)));
    }
}

#[kernel]
fn fold_floats(x: &[f32]) -> (f32, f64, f64, f32, f64) {
    let (mut sum, mut wide, mut product) = (-0.0f32, 1.0f64, 1.0f64);
    let (mut least, mut most) = (f32::NAN, f64::NEG_INFINITY);
    #[parallel]
    for i in 0..x.len() {
        sum += x[i];
        wide += x[i] as f64 / 3.0;
        product *= 1.0 + x[i] as f64 * 1e-6;
        least = least.min(if i % 3 == 0 { f32::NAN } else { x[i] });
        most = most.max(x[i] as f64);
    }
    (sum, wide, product, least, most)
}

pub fn of_floats(on: &Target) {
    for n in sizes(on) {
        // Rounding errors of random sign add up as the square root of their number.
        let ulps = 4 * n.isqrt() as u64;
        check!(on.within(&[ulps, 10 * ulps, ulps, 0, 0]), fold_floats(&floats(n)));
    }
}

#[kernel]
fn fold_grid(x: &[i32], d: usize, h: usize, w: usize) -> (i64, i32) {
    let (mut weighted, mut steepest) = (0i64, 0);
    #[parallel]
    for z in 0..d {
        #[parallel]
        for y in 0..h {
            #[parallel]
            for column in 0..w {
                weighted += x[(z * h + y) * w + column] as i64 * (1 + z + 3 * y + 7 * column) as i64;
            }
        }
    }
    #[parallel]
    for y in 0..d * h {
        #[parallel]
        for column in 0..w {
            let rise = x[y * w + column] - x[y.saturating_sub(1) * w + (column + 1).min(w - 1)];
            steepest = steepest.max(rise);
            weighted += rise as i64;
        }
    }
    (weighted, steepest)
}

pub fn over_several_axes(on: &Target) {
    for (d, h, w) in [(1, 1, 1), (2, 0, 3), (2, 3, 4), on.size((3, 1, 2), (5, 43, 391))] {
        check!(on, fold_grid(&integers(d * h * w), d, h, w));
    }
}

#[kernel]
fn histogram(x: &[u8], counts: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        counts[x[i] as usize % counts.len()] += 1;
    }
}

pub fn histograms(on: &Target) {
    for (n, bins) in [(0, 4), (9, 1), (on.size(40, 200_003), 256), (on.size(5, 50_000), 3), (20, 100_000)] {
        check!(on, histogram(&bytes(n), &mut vec![2; on.size(bins.min(256), bins)]));
    }
}

#[kernel]
fn bin_everything(
    keys: &[u32],
    bytes: &mut [u8],
    lows: &mut [i16],
    masks: &mut [u64],
    weights: &mut [f32],
    products: &mut [i32],
) -> [u32; 4] {
    let mut local = [0; 4];
    #[parallel]
    for i in 0..keys.len() {
        let key = keys[i] as usize;
        bytes[key % 7] += keys[i] as u8;
        lows[key % 5] = lows[key % 5].min((keys[i] >> 8) as i16);
        masks[key % 3] ^= (keys[i] as u64) << (i % 33);
        // These sums are exact, so their order does not matter.
        weights[key % 6] += (keys[i] % 8) as f32 * 0.25;
        products[key % 2] *= keys[i] as i32 | 1;
        local[key % 4] += 1;
    }
    local
}

pub fn into_elements_of_every_type(on: &Target) {
    let keys = random(on.size(25, 30_011), |bits| bits as u32);
    check!(on, bin_everything(&keys, &mut [1; 7], &mut [0; 5], &mut [0; 3], &mut [0.5; 6], &mut [1; 2]));
}

#[kernel]
mod workgroups {
    const TILE: usize = 8;

    #[kernel]
    pub fn multiply(a: &[f32], b: &[f32], n: usize, c: &mut [f32]) {
        #[parallel]
        for tile_row in 0..n.div_ceil(TILE) {
            #[parallel]
            for tile_col in 0..n.div_ceil(TILE) {
                let mut sums = [[0.0f32; TILE]; TILE];
                let (mut left, mut right) = ([[0.0f32; TILE]; TILE], [[0.0f32; TILE]; TILE]);
                for step in (0..n).step_by(TILE) {
                    #[parallel(lanes)]
                    for y in 0..TILE {
                        #[parallel(lanes)]
                        for x in 0..TILE {
                            let (row, col) = (tile_row * TILE + y, tile_col * TILE + x);
                            left[y][x] = if row < n && step + x < n { a[row * n + step + x] } else { 0.0 };
                            right[y][x] = if step + y < n && col < n { b[(step + y) * n + col] } else { 0.0 };
                        }
                    }
                    #[parallel(lanes)]
                    for y in 0..TILE {
                        #[parallel(lanes)]
                        for x in 0..TILE {
                            for k in 0..TILE {
                                sums[y][x] = left[y][k].mul_add(right[k][x], sums[y][x]);
                            }
                        }
                    }
                }
                #[parallel(lanes)]
                for y in 0..TILE {
                    #[parallel(lanes)]
                    for x in 0..TILE {
                        let (row, col) = (tile_row * TILE + y, tile_col * TILE + x);
                        if row < n && col < n {
                            c[row * n + col] += sums[y][x];
                        }
                    }
                }
            }
        }
    }

    /// A prefix sum of each block, with code between the lanes loops that must run once.
    #[kernel]
    pub fn scan_blocks(x: &mut [i32], totals: &mut [i32]) -> i64 {
        let mut all = 0i64;
        #[parallel]
        for block in 0..totals.len() {
            let (mut now, mut next) = ([0; 32], [0; 32]);
            let mut largest = i32::MIN;
            #[parallel(lanes)]
            for lane in 0..32 {
                now[lane] = x[block * 32 + lane];
                largest = largest.max(now[lane]);
                all += now[lane] as i64;
            }
            let mut reach = 1;
            while reach < 32 {
                #[parallel(lanes)]
                for lane in 0..32 {
                    next[lane] = now[lane] + if lane >= reach { now[lane - reach] } else { 0 };
                }
                #[parallel(lanes)]
                for lane in 0..32 {
                    now[31 - lane] = next[31 - lane];
                }
                reach *= 2;
            }
            totals[block] += now[31] + largest;
            all += 1;
            if largest % 4 == 0 {
                continue;
            }
            #[parallel(lanes)]
            for lane in 0..20 {
                x[block * 32 + lane] = now[lane] - totals[block];
            }
        }
        all
    }

    #[kernel]
    pub fn count_in_blocks(x: &[u8], out: &mut [[u32; 5]]) {
        #[parallel]
        for block in 0..out.len() {
            let mut counts = [0u32; 5];
            #[parallel(lanes)]
            for lane in 0..300 {
                counts[x[block * 300 + lane] as usize % 5] += 1;
            }
            out[block] = counts;
        }
    }
}
use workgroups::*;

pub fn tiled_matrix_product(on: &Target) {
    for n in [1, on.size(0, 8), on.size(3, 61)] {
        check!(on, multiply(&floats(n * n), &floats(n * n + 1), n, &mut vec![1.0; n * n]));
    }
}

pub fn lanes_that_share_arrays(on: &Target) {
    let blocks = on.size(3, 301);
    check!(on, scan_blocks(&mut integers(blocks * 32), &mut vec![1; blocks]));
    check!(on, count_in_blocks(&bytes(blocks * 300), &mut vec![[0; 5]; blocks]));
}

/// One lane fails while the others wait at a barrier.
pub fn fault_in_one_lane(on: &Target) {
    assert!(harness::attempt!(on, scan_blocks(&mut integers(3 * 32 - 1), &mut [1; 3])).is_err());
}

#[kernel]
fn row_sums(x: &[i32], sums: &mut [i32], cells: &mut [i32]) -> i32 {
    let mut total = 0;
    #[parallel]
    for group in 0..sums.len() / 4 {
        let mut tile = [[0; 3]; 4];
        #[parallel(lanes)]
        for row in 0..4 {
            let (mut sum, mut signs) = (0, [0; 2]);
            #[parallel(lanes)]
            for column in 0..3 {
                let value = x[(group * 4 + row) * 3 + column];
                tile[row][column] = value;
                signs[(value < 0) as usize] += 1;
                sum += value;
                total ^= value;
            }
            sums[group * 4 + row] = sum * 4 + signs[1];
        }
        #[parallel(lanes)]
        for row in 0..4 {
            #[parallel(lanes)]
            for column in 0..3 {
                cells[(group * 4 + row) * 3 + column] = tile[row][column] + 1;
            }
        }
    }
    total
}

pub fn lanes_that_cannot_merge(on: &Target) {
    let rows = on.size(8, 400);
    check!(on, row_sums(&integers(rows * 3), &mut vec![0; rows], &mut vec![0; rows * 3]));
}

#[kernel]
fn wide_bins(values: &[i32], sums: &mut [i64], bits: &mut [u64]) {
    #[parallel]
    for &v in values {
        sums[v as usize % 16] += v as i64 * 3_000_001;
        bits[v as usize % 7] ^= (v as u64) << 20;
    }
}

pub fn wide_histograms(on: &Target) {
    check!(on, wide_bins(&integers(on.size(40, 100_000)), &mut [1; 16], &mut [1; 7]));
}
