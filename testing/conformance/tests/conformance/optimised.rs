//! Kernels in the shapes that a device's optimiser, or its driver's, looks for.

use crate::inputs::{bytes, floats, random};
use harness::{Target, attempt, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("optimised.rs");

#[kernel]
fn fields(
    pixels: &[[u8; 4]],
    sounds: &[[i16; 8]],
    rows: &[[[f32; 4]; 3]],
    pairs: &[[f64; 2]],
    out: &mut [f64],
) {
    #[parallel]
    for i in 1..out.len() {
        let (pixel, sound) = (pixels[i], sounds[i - 1]);
        let whole = pixel[0] as i32 - pixel[3] as i32 * sound[1] as i32 + sound[6] as i32 * sound[7] as i32;
        let row = rows[i - 1][i % 3];
        let chosen = pairs[pixel[1] as usize % pairs.len()];
        out[i] =
            whole as f64 + (row[1] - row[2] * rows[i][2][3]) as f64 + chosen[0] / chosen[1] - pairs[i][1];
    }
}

pub fn packed_elements(on: &Target) {
    for n in [0, 2, on.size(9, 5003)] {
        let pixels = random(n, |bits| (bits as u32).to_le_bytes());
        let sounds = random(n, |bits| [0, 7, 14, 21, 28, 35, 42, 48].map(|shift| (bits >> shift) as i16));
        let numbers = floats(12 * n);
        let pairs = random(n, |bits| [bits as f64, (bits >> 40 | 1) as f64]);
        let rows: Vec<[[f32; 4]; 3]> = numbers.as_chunks().0.as_chunks().0.to_vec();
        check!(on, fields(&pixels, &sounds, &rows, &pairs, &mut vec![0.0; n]));
    }
}

#[kernel]
fn pulls(points: &[[f32; 2]], table: &[u8], out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() {
        let (mut total, mut last) = (0.0, 1.0);
        for point in points {
            let pull = point[1] / (point[0] - out.len() as f32 / (i + 1) as f32).abs().sqrt();
            total += (pull / last).clamp(-1e9, 1e9).max(-1e9) + table[pull as u8 as usize] as f32;
            last = point[0];
        }
        out[i] = total;
    }
}

#[kernel]
fn quotients(a: &[f32], b: &[f32], out: &mut [[f32; 3]]) {
    #[parallel]
    for i in 0..out.len() {
        let (a, b) = (a[i], b[i]);
        out[i] = [a / b, a.sqrt(), b / 3.0];
    }
}

/// One rare operand has a whole run done again, so some inputs have many and some none.
pub fn runs_of_divisions(on: &Target) {
    let rare = [0.0, -0.0, 1e-30, -1e30, f32::INFINITY, 1.0];
    for one_in in [5, u64::MAX] {
        let number = |bits: u64| match bits % one_in {
            0 => rare[(bits >> 32) as usize % rare.len()],
            _ => f32::from_bits(bits as u32 & 0x8fff_ffff | 0x3800_0000),
        };
        let n = on.size(20, 1 << 17);
        check!(on, quotients(&random(n, number), &random(n + 1, number), &mut vec![[0.0; 3]; n]));
        let points = random(on.size(9, 43), |bits| [number(bits).abs().min(1e6), (bits >> 50) as f32]);
        check!(on, pulls(&points, &bytes(256), &mut vec![0.0; on.size(3, 700)]));
    }
}

#[kernel]
fn sparse_rows(starts: &[u32], entries: &[[u32; 2]], x: &[u32], y: &mut [u32]) {
    #[parallel]
    for row in 0..y.len() {
        let (mut sum, mut earlier) = (0, 0);
        for entry in &entries[starts[row] as usize..starts[row + 1] as usize] {
            sum = (sum ^ earlier) * 3 + x[entry[0] as usize] * entry[1];
            earlier = entry[1];
            y[row] += sum;
        }
    }
}

pub fn inner_loops_in_steps(on: &Target) {
    let rows = on.size(7, 40);
    let starts: Vec<u32> = (0..=rows).map(|row| row * (row + 1) / 2).collect();
    let mut entries = random(starts[rows as usize] as usize, |bits| [bits as u32 % 50, (bits >> 32) as u32]);
    let x = random(50, |bits| bits as u32);
    check!(on, sparse_rows(&starts, &entries, &x, &mut vec![0; rows as usize]));
    // Of two faults in one round of steps, the earlier is reported.
    (entries[16][0], entries[17][0]) = (77, 1 << 30);
    assert!(attempt!(on, sparse_rows(&starts, &entries, &x, &mut vec![0; rows as usize])).is_err());
}

#[kernel]
fn inside_border(from: &[u8], to: &mut [u32], h: usize, w: usize) {
    #[parallel]
    for row in 1..h - 1 {
        #[parallel]
        for col in 3..w - 2 {
            to[row * w + col] += from[(row - 1) * w + col - 3] as u32 + from[row * w + col + 2] as u32;
        }
    }
}

/// Tiles start before the first column, so these widths need just one tile, and just two.
pub fn borders(on: &Target) {
    for (h, w) in [(3, 7), on.size((4, 9), (37, 130)), on.size((3, 6), (20, 131))] {
        check!(on, inside_border(&bytes(h * w), &mut vec![1; h * w], h, w));
    }
}

#[kernel]
fn add_twice(order: &[u32], terms: &[f32], near: &mut [f32], far: &mut [f32]) {
    #[parallel]
    for i in 0..order.len() {
        let at = order[i] as usize;
        near[at] += terms[i];
        near[at] += terms[i + 1];
        for step in 0..at % 5 {
            far[at] += terms[i + step];
        }
    }
}

/// No two iterations meet, which the compiler cannot know, so each element must round as it does in plain Rust.
pub fn floats_added_twice(on: &Target) {
    let n = on.size(6, 100_000);
    let order: Vec<u32> = (0..n as u32).rev().collect();
    check!(on, add_twice(&order, &floats(n + 5), &mut floats(n), &mut floats(n)));
}

#[kernel]
fn overflows(words: &[u32], small: &[u8], out: &mut [u32]) -> usize {
    let mut most = (small[3] as usize).count_ones() as usize;
    #[parallel]
    for i in 0..out.len() {
        let (a, b, c, d) = (words[i], words[i + 1] >> (i % 32), small[i], small[i + 1]);
        let wide = a as u64 * b as u64 > u32::MAX as u64;
        let narrow = c as u32 * d as u32 > 255;
        let signed = (c as i8 as i32 + d as i8 as i32 + 128) as u32 > 255;
        out[i] = wide as u32 | (narrow as u32) << 1 | (signed as u32) << 2 | (c as u64).count_ones() << 3;
        most = most.max((c as usize).checked_mul(i).unwrap_or(8));
    }
    most
}

#[kernel]
fn low_halves(wide: &[u64], out: &mut [[u32; 4]]) {
    #[parallel]
    for i in 0..out.len() {
        let x = wide[i];
        out[i] = [
            x as f32 as u64 as u32,
            (x as i64 as f64) as i64 as u32,
            (x / 10) as u32,
            (!x / (x >> 50 | 1)) as u32 & 1,
        ];
    }
}

#[kernel]
fn low_bits(words: &[i32], s: i64, out: &mut [u64]) {
    #[parallel]
    for i in 0..words.len() {
        let near = s as u16 as i32;
        let flag = if words.len() as i64 / s < 0 { s as u32 / 64 > s as u16 as u32 } else { s == 3 };
        out[i / 2 + 1] *=
            ((words[i] as u64 / 10) & flag as u64) + 2 * (s * words[i] as i64 * 8).signum() as u64;
        out[i / 2] *= (near ^ (near - 8).signum()) as u64;
        out[i / 2] *= 1 + 2 * ((words[i] as u64 / 10) & (s < 0) as u64) * words[i] as u64;
        out[i / 2] *= (words[i] as u64 / 10) & (s < 0) as u64;
    }
}

pub fn truncated_conversions(on: &Target) {
    let n = on.size(20, 3000);
    check!(on, low_bits(&random(n, |bits| bits as i32 >> (bits >> 59)), -4, &mut vec![3; n]));
    check!(on, low_halves(&random(n, |bits| bits >> (bits % 40)), &mut vec![[0; 4]; n]));
}

pub fn overflow_tests(on: &Target) {
    let n = on.size(20, 3000);
    let (words, mut small) = (random(n + 1, |bits| bits as u32), bytes(n + 1));
    small[3] = 0xfe;
    check!(on, overflows(&words, &small, &mut vec![0; n]));
    assert_eq!(check!(on, overflows(&words, &small, &mut [0; 0])), 7);
}
