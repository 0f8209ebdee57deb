//! Parallel loops of one to three axes, at sizes that reach the edges and the insides of tiles.

use crate::inputs::{bytes, floats, integers, random};
use harness::{Target, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("parallel.rs");

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..y.len() {
        y[i] += a * x[i];
    }
}

#[kernel]
fn scale(a: &[i32], b: &[i32], c: &mut [f64]) {
    #[parallel]
    for i in 0..c.len() {
        c[i] = 0.12 * a[i] as f64 * b[i] as f64;
    }
}

pub fn elementwise(on: &Target) {
    for n in [0, 1, 31, 33, on.size(40, 4096), on.size(2, 300_007)] {
        check!(on, saxpy(1.7, &floats(n + 1), &mut floats(n)));
        check!(on, scale(&integers(n), &integers(n + 3), &mut vec![0.0; n]));
    }
}

#[kernel]
fn differences(x: &[i32], inside: &mut [i32], clamped: &mut [i32]) {
    let n = x.len();
    #[parallel]
    for i in 1..n.max(1) - 1 {
        inside[i] = x[i - 1] - 2 * x[i] + x[i + 1];
    }
    #[parallel]
    for i in 0..n {
        let left = if i > 1 { x[i - 2] } else { 0 };
        clamped[i] = left + x[i.saturating_sub(1)] - x[(i + 3).min(n - 1)] + x[(i + 1) % n];
    }
}

pub fn stencil_in_one_dimension(on: &Target) {
    for n in [0, 1, 2, 3, 4, 7, on.size(20, 50_021)] {
        check!(on, differences(&integers(n), &mut vec![7; n], &mut vec![7; n]));
    }
}

#[kernel]
mod images {
    fn clamped(at: usize, step: isize, length: usize) -> usize {
        (at as isize + step).clamp(0, length as isize - 1) as usize
    }

    #[kernel]
    pub fn gaussian(image: &[i32], h: usize, w: usize, out: &mut [i32]) {
        const WEIGHTS: [i32; 3] = [1, 2, 1];
        #[parallel]
        for row in 0..h {
            #[parallel]
            for col in 0..w {
                let mut sum = 0;
                for dy in 0..3 {
                    for dx in 0..3 {
                        let at = clamped(row, dy as isize - 1, h) * w + clamped(col, dx as isize - 1, w);
                        sum += WEIGHTS[dy] * WEIGHTS[dx] * image[at];
                    }
                }
                out[row * w + col] = sum / 16;
            }
        }
    }

    #[kernel]
    pub fn sharpen(image: &[u8], h: usize, w: usize, channels: usize, out: &mut [u8]) {
        #[parallel]
        for row in 0..h {
            #[parallel]
            for col in 0..w {
                #[parallel]
                for c in 0..channels {
                    let above = image[(row.saturating_sub(1) * w + col) * channels + c] as i32;
                    let right = image[(row * w + (col + 1).min(w - 1)) * channels + c] as i32;
                    let at = (row * w + col) * channels + c;
                    out[at] = (3 * image[at] as i32 - above - right).clamp(0, 255) as u8;
                }
            }
        }
    }

    #[kernel]
    pub fn transpose(image: &[[u8; 3]], h: u32, w: u32, out: &mut [[u8; 3]]) {
        #[parallel]
        for row in 0..h {
            let base = row * w;
            #[parallel]
            for col in (0..w).rev() {
                #[parallel]
                for c in 0..3 {
                    out[(col * h + row) as usize][c] ^= image[(base + col) as usize][2 - c];
                }
            }
        }
    }

    #[kernel]
    pub fn diffuse(grid: &[f32], d: usize, h: usize, w: usize, out: &mut [f32]) {
        #[parallel]
        for z in 1..d - 1 {
            #[parallel]
            for y in 1..h - 1 {
                #[parallel]
                for x in 1..w - 1 {
                    let at = (z * h + y) * w + x;
                    let around = grid[at - 1]
                        + grid[at + 1]
                        + grid[at - w]
                        + grid[at + w]
                        + grid[at - h * w]
                        + grid[at + h * w];
                    out[at] += 0.1 * (around - 6.0 * grid[at]);
                }
            }
        }
    }
}
use images::*;

fn shapes(on: &Target) -> Vec<(usize, usize)> {
    let large = on.size(vec![], vec![(64, 256), (131, 517), (1, 3001), (3001, 1), (700, 3)]);
    [vec![(0, 0), (0, 4), (4, 0), (1, 1), (2, 2), (3, 5)], large].concat()
}

pub fn stencil_in_two_dimensions(on: &Target) {
    for (h, w) in shapes(on) {
        check!(on, gaussian(&integers(h * w), h, w, &mut vec![7; h * w + 1]));
    }
}

pub fn images_with_channels(on: &Target) {
    for (index, (h, w)) in shapes(on).into_iter().enumerate() {
        let channels = [3, 1, 4][index % 3];
        check!(on, sharpen(&bytes(h * w * channels), h, w, channels, &mut vec![7; h * w * channels]));
        let image = bytes(h * w * 3);
        check!(on, transpose(&image.as_chunks().0, h as u32, w as u32, &mut vec![[7; 3]; h * w]));
    }
}

pub fn stencil_in_three_dimensions(on: &Target) {
    for (d, h, w) in [(2, 5, 5), (5, 2, 5), (3, 3, 3), (4, 5, 4), on.size((3, 4, 2), (11, 37, 301))] {
        check!(on, diffuse(&floats(d * h * w), d, h, w, &mut vec![1.0; d * h * w]));
    }
}

#[kernel]
fn permute(x: &[i32], places: &[u32], gathered: &mut [i32], scattered: &mut [i32]) {
    #[parallel]
    for i in 0..places.len() {
        gathered[i] = x[places[i] as usize];
        scattered[places[i] as usize] = x[i];
    }
}

/// No launch can settle these checks or prove these stores private.
pub fn indices_from_data(on: &Target) {
    let n = on.size(13, 60_013);
    let mut places: Vec<u32> = (0..n as u32).collect();
    fastrand::Rng::with_seed(3).shuffle(&mut places);
    check!(on, permute(&integers(n), &places, &mut vec![0; n], &mut vec![0; n]));
}

#[kernel]
fn guarded_copy(x: &[i32], n: usize, limit: usize, out: &mut [i32]) {
    #[parallel]
    for row in 0..n {
        #[parallel]
        for col in 0..n {
            if row * n + col < limit {
                out[row * n + col] = x[col * n + row];
            }
        }
    }
}

/// The buffer is too short for all iterations, yet none fails.
pub fn checks_that_cannot_be_settled(on: &Target) {
    let n = on.size(5, 203);
    for limit in [n * n, n * n - 7, 0] {
        check!(on, guarded_copy(&integers(n * n), n, limit, &mut vec![0; limit]));
    }
}

#[kernel]
fn triangle(x: &[i32], n: usize, out: &mut [i32], sums: &mut [i32]) -> i32 {
    let mut all = 0;
    #[parallel]
    for row in 0..n {
        let mut sum = 0;
        #[parallel]
        for col in 0..=row {
            if x[col] % 5 == 0 {
                continue;
            }
            out[row * n + col] += x[row];
            sum += x[col];
            all ^= x[col] + row as i32;
        }
        sums[row] = sum;
    }
    all
}

pub fn nests_that_cannot_merge(on: &Target) {
    for n in [0, 1, on.size(6, 150)] {
        check!(on, triangle(&integers(n), n, &mut vec![1; n * n], &mut vec![0; n]));
    }
}

#[kernel]
fn relax(a: &mut [f32], b: &mut [f32], tolerance: f32) -> u32 {
    let mut sweeps = 0;
    loop {
        let mut change = 0.0f32;
        #[parallel]
        for i in 1..a.len() - 1 {
            b[i] = 0.25 * (a[i - 1] + a[i + 1]) + 0.25 * a[i];
            change = change.max((b[i] - a[i]).abs());
        }
        sweeps += 1;
        if change < tolerance {
            return sweeps;
        }
        if sweeps % 2 == 0 {
            a[0] *= 0.5;
        }
        #[parallel]
        for i in 1..a.len() - 1 {
            a[i] = b[i];
        }
    }
}

/// Sequential code between the loops looks at a reduction and touches a buffer.
pub fn loops_until_convergence(on: &Target) {
    let n = on.size(6, 3001);
    assert!(check!(on, relax(&mut floats(n), &mut vec![0.0; n], 1e-3)) > 10);
    assert_eq!(check!(on, relax(&mut [1.0; 2], &mut [], 1e-3)), 1);
}

#[kernel]
fn captures(x: &[u8], out: &mut [i64]) -> (i64, [u8; 5]) {
    let (flag, small, real) = (x[0] > 9, x[1] as i8, x[2] as f64 / 3.0);
    let mut table = [[0i16; 3]; 2];
    let mut marks = [false; 4];
    for i in 0..6 {
        table[i / 3][i % 3] = x[i] as i16 - 200;
        marks[i % 4] ^= x[i] > 128;
    }
    let mut written = [1u8; 5];
    #[parallel]
    for i in 0..5 {
        written[i] += x[i];
    }
    #[parallel]
    for i in 0..out.len() {
        out[i] = if marks[i % 4] == flag { small as i64 } else { (real * table[i % 2][i % 3] as f64) as i64 };
        out[i] += written[i % 5] as i64;
    }
    (small as i64 + table[1][2] as i64, written)
}

pub fn captured_scalars_and_arrays(on: &Target) {
    for n in [0, on.size(12, 2003)] {
        check!(on, captures(&random(6 + n, |bits| bits as u8 | 0x81), &mut vec![0; n]));
        check!(on, captures(&bytes(6 + n), &mut vec![0; n]));
    }
}
