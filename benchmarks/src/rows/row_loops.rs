//! Loops in which an iteration walks a row or a column, as a textbook writes them. Plain CUDA is the same loop, and the
//! tuned peer is cuBLAS.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::prelude::*;

#[kernel]
fn matrix_vector(a: &[f32], x: &[f32], y: &mut [f32]) {
    #[parallel]
    for (y, row) in y.iter_mut().zip(a.chunks_exact(x.len())) {
        *y = row.iter().zip(x).map(|(a, x)| a * x).sum();
    }
}

#[kernel]
fn vector_matrix(a: &[f32], x: &[f32], y: &mut [f32]) {
    let n = y.len();
    #[parallel]
    for j in 0..n {
        y[j] = (0..x.len()).map(|p| x[p] * a[p * n + j]).sum();
    }
}

#[kernel]
fn layer_norm(a: &[f32], gains: &[f32], y: &mut [f32]) {
    let k = gains.len();
    #[parallel]
    for (out, row) in y.chunks_exact_mut(k).zip(a.chunks_exact(k)) {
        let mean = row.iter().sum::<f32>() / k as f32;
        let variance = row.iter().map(|a| (a - mean).powi(2)).sum::<f32>() / k as f32;
        let scale = 1.0 / (variance + 1e-5).sqrt();
        for p in 0..k {
            out[p] = (row[p] - mean) * scale * gains[p];
        }
    }
}

/// Of each row plus `biases`.
#[kernel]
fn softmax(a: &[f32], biases: &[f32], y: &mut [f32]) {
    let k = biases.len();
    #[parallel]
    for (out, row) in y.chunks_exact_mut(k).zip(a.chunks_exact(k)) {
        let most = (0..k).map(|p| row[p] + biases[p]).fold(f32::MIN, f32::max);
        let sum: f32 = (0..k).map(|p| (row[p] + biases[p] - most).exp()).sum();
        for p in 0..k {
            out[p] = (row[p] + biases[p] - most).exp() / sum;
        }
    }
}

type Plain = fn(&[f32], &[f32], &mut [f32]);
type Launcher = for<'a> fn(&'a Buffer<f32>, &'a Buffer<f32>, &'a mut Buffer<f32>) -> Launch<'a, ()>;

/// Times a kernel on the matrix `a` and a vector of `k` elements.
fn over_rows(
    bench: &Bench,
    name: &str,
    (kernel, plain, launch): (&str, Plain, Launcher),
    a: &[f32],
    [k, outputs]: [usize; 2],
) -> Result<Line> {
    let (m, x) = (a.len() / k, random(k, 2, |random| random.f32()));
    let (inputs, initial) = ((bench.rt.buffer(a)?, bench.rt.buffer(&x)?), &vec![0.0; outputs]);
    let found = bench.run(initial, |y| bench.rt.submit(launch(&inputs.0, &inputs.1, y)))?;
    let work = Work { kernel, inputs: &[bytes(a), bytes(&x)], initial, numbers: &[m, k], tolerance: 1e-4 };
    let line = bench.compare(&format!("{name}, {m} x {k}"), work, found, |y| plain(a, &x, y));
    Ok(Line { table: Table::Loops, ..line })
}

pub fn vectors_row(bench: &Bench) -> Result<Vec<Line>> {
    let (n, short) = (bench.size(8192, 128), 64);
    let (a, along) = (
        random(n * n, 1, |random| random.f32()),
        ("matrix_vector", matrix_vector as Plain, matrix_vector_task as Launcher),
    );
    Ok(vec![
        over_rows(bench, "matrix times vector", along, &a, [n, n])?,
        over_rows(bench, "matrix times vector", along, &a, [short, n * n / short])?,
        over_rows(
            bench,
            "vector times matrix",
            ("vector_matrix", vector_matrix, vector_matrix_task),
            &a,
            [n, n],
        )?,
    ])
}

pub fn normalise_row(bench: &Bench) -> Result<Vec<Line>> {
    let (a, mut lines) = (random(bench.size(1 << 26, 1 << 13), 1, |random| random.f32()), Vec::new());
    for k in [bench.size(4096, 512), 128] {
        lines.push(over_rows(
            bench,
            "layer norm",
            ("layer_norm", layer_norm, layer_norm_task),
            &a,
            [k, a.len()],
        )?);
        lines.push(over_rows(bench, "softmax", ("softmax", softmax, softmax_task), &a, [k, a.len()])?);
    }
    Ok(lines)
}
