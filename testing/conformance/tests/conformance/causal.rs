//! Inner loops that differ in length, whose totals may take any order, or whose steps store what the one before has left.

use crate::inputs::{bytes, floats, integers};
use crate::schedules::form;
use harness::{Target, attempt, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("causal.rs");

#[kernel]
fn both_triangles(a: &[f32], x: &[f32], y: &mut [f32]) {
    let n = y.len();
    #[parallel]
    for i in 0..n {
        let mut sum = 0.0;
        for j in 0..=i {
            sum += a[i * n + j] * x[j];
        }
        // The last row has no step here.
        y[i] = sum - a[i * n..][i + 1..n].iter().sum::<f32>();
    }
}

pub fn rows_that_differ_in_length(on: &Target) {
    for n in on.size([1, 9, 41], [1, 67, 523]) {
        check!(on, both_triangles(&floats(n * n), &floats(n), &mut vec![0.0; n]));
        assert!(attempt!(on, both_triangles(&floats(n * n - 1), &floats(n), &mut vec![0.0; n])).is_err());
    }
}

#[kernel]
fn upper_products(a: &[f32], c: &mut [f32], n: usize, k: usize) {
    #[parallel]
    for i in 0..n {
        #[parallel]
        for j in i..n {
            c[i * n + j] += (0..k).map(|p| a[p * n + i] * a[p * n + j]).sum::<f32>();
        }
    }
}

#[kernel]
fn lower_times_square(a: &[f32], c: &mut [f32], n: usize) {
    #[parallel]
    for i in 0..n {
        #[parallel]
        for j in 0..n {
            for p in 0..i {
                c[i * n + j] += a[i * n + p] * a[p * n + j];
            }
        }
    }
}

pub fn products_of_triangles(on: &Target) {
    let (n, k) = on.size((9, 5), (67, 19));
    check!(on, upper_products(&floats(n * k), &mut floats(n * n), n, k));
    check!(on, lower_times_square(&floats(n * n), &mut floats(n * n), n));
}

/// Attention with a running maximum, and a curve in place of `exp` that is the same on every device.
#[kernel]
fn attend(q: &[f32], k: &[f32], v: &[f32], out: &mut [f32], n: usize, size: usize, window: usize) {
    #[parallel]
    for (row, out) in out.chunks_exact_mut(size).enumerate() {
        let (first, i) = (row / n * n, row % n);
        let (mut most, mut total) = (0.0f32, 0.0);
        out.fill(0.0);
        for j in i.saturating_sub(window)..i + 1 {
            let score = (0..size).map(|d| q[row * size + d] * k[(first + j) * size + d]).sum::<f32>() / 8.0;
            let next = most.max(score);
            let (fade, weight) = (1.0 / (1.0 + next - most), 1.0 / (1.0 + next - score));
            (most, total) = (next, total * fade + weight);
            for d in 0..size {
                out[d] = out[d] * fade + weight * v[(first + j) * size + d];
            }
        }
        out.iter_mut().for_each(|value| *value /= total);
    }
}

/// Two layers of a network, with the output in a local array.
#[kernel]
fn two_layers(x: &[u8], first: &[u8], second: &[i32], out: &mut [[i32; 37]], k: usize) {
    #[parallel]
    for (out, x) in out.iter_mut().zip(x.chunks_exact(k)) {
        let mut sums = [1; 37];
        for (j, weights) in first.chunks_exact(k).enumerate() {
            let hidden = x.iter().zip(weights).map(|(&x, &w)| x as i32 - w as i32).sum::<i32>().max(0);
            for d in 0..37 {
                sums[d] += hidden * second[j * 37 + d];
            }
        }
        for d in 0..37 {
            out[d] = sums[d] >> 1;
        }
    }
}

pub fn rows_that_carry_a_vector(on: &Target) {
    for (n, size, window) in on.size([(9, 5, 9), (11, 4, 2)], [(131, 35, 131), (150, 67, 70)]) {
        let [q, k, v] = [0, 1, 2].map(|more| floats(2 * n * size + more));
        check!(on, attend(&q, &k, &v, &mut floats(2 * n * size), n, size, window));
        assert!(attempt!(on, attend(&q, &k, &v[3..], &mut floats(2 * n * size), n, size, window)).is_err());
    }
    let (m, n, k) = on.size((3, 2, 4), (70, 83, 19));
    check!(on, two_layers(&bytes(m * k), &bytes(n * k), &integers(n * 37), &mut vec![[0; 37]; m], k));
}

#[kernel]
fn row_totals(a: &[i32], out: &mut [[f64; 2]], k: usize) -> i64 {
    let mut all = 0;
    #[parallel]
    for (out, row) in out.iter_mut().zip(a.chunks_exact(k)) {
        // Whole numbers, whose sum is the same in any order.
        let (mut sum, mut least) = (0.5, i32::MAX);
        #[parallel]
        for &value in row {
            sum += value as f64;
            least = least.min(value);
        }
        *out = [sum, least as f64];
        all += sum as i64;
    }
    all
}

#[kernel]
fn column_totals(a: &[u8], out: &mut [u8], k: usize) {
    let n = out.len();
    #[parallel]
    for j in 0..n {
        for p in 0..k.min(a.len() / n) {
            out[j] ^= a[p * n + j];
        }
    }
}

#[kernel]
fn spans(a: &[i32], out: &mut [i32], k: usize) {
    #[parallel]
    for (out, row) in out.iter_mut().zip(a.chunks_exact(k)) {
        *out = row.iter().max().unwrap() - row.iter().copied().min().unwrap();
    }
}

pub fn totals_in_any_order(on: &Target) {
    for (m, k) in on.size([(3, 29), (5, 7), (1, 1)], [(3, 70_001), (67, 301), (11, 40_001)]) {
        check!(on, row_totals(&integers(m * k), &mut vec![[0.0; 2]; m], k));
        check!(on, column_totals(&bytes(m * k), &mut bytes(m), k));
        check!(on, spans(&integers(m * k), &mut vec![0; m], k));
    }
}

#[kernel]
fn smooth_rows(a: &mut [f32], k: usize) {
    #[parallel]
    for row in a.chunks_exact_mut(k) {
        let mut level = 0.0;
        for value in row {
            level = 0.5 * level + *value;
            *value = level;
        }
    }
}

pub fn steps_that_store_what_they_carry(on: &Target) {
    for (m, k) in on.size([(5, 37), (3, 7)], [(11, 1301), (67, 37)]) {
        check!(on, smooth_rows(&mut floats(m * k), k));
    }
}

/// The sizes above must reach the forms that they are meant for.
#[test]
fn each_gets_its_form() {
    let heads = |n, size, window| [2 * n * size, 2 * n * size, 2 * n * size, 2 * n * size, n, size, window];
    let cases: [(_, &[u64], _); 13] = [
        ("both_triangles", &[67 * 67, 67, 67], "rows_64x32"),
        ("both_triangles", &[523 * 523, 523, 523], "rows_8x256"),
        ("upper_products", &[67 * 19, 67 * 67, 67, 19], "contraction_64x64"),
        ("lower_times_square", &[67 * 67, 67 * 67, 67], "contraction_64x64"),
        ("attend", &heads(131, 35, 131), "contraction_64x64_vector_64"),
        ("attend", &heads(150, 67, 70), "contraction_64x64_vector_128"),
        ("two_layers", &[70 * 19, 83 * 19, 83 * 37, 70, 19], "contraction_64x64_vector_64"),
        ("row_totals", &[3 * 70_001, 3, 70_001], "row_parts_1x2048"),
        ("row_totals", &[11 * 40_001, 11, 40_001], "row_parts_8x512"),
        ("column_totals", &[3 * 70_001, 3, 70_001], "column_parts_8x512"),
        ("spans", &[3 * 70_001, 3, 70_001], "rows_1x2048"),
        ("smooth_rows", &[11 * 1301, 1301], "rows_8x256"),
        ("smooth_rows", &[67 * 37, 37], "rows_64x32"),
    ];
    let found = cases.map(|(name, arguments, _)| (name, form(SOURCE, name, arguments)));
    assert_eq!(found, cases.map(|(name, _, expected)| (name, expected.to_owned())));
}
