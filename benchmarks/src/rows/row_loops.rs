//! Loops in which an iteration walks a row or a column, as a textbook writes them. Plain CUDA is the same loop, and the
//! tuned peer is cuBLAS.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::prelude::*;

#[kernel]
pub fn matrix_vector(a: &[f32], x: &[f32], y: &mut [f32]) {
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

/// A float sum in its own order takes a few nanoseconds a step, which a few long rows cannot hide.
#[kernel]
fn matrix_long_vector(a: &[f32], x: &[f32], y: &mut [f32]) {
    #[parallel]
    for (y, row) in y.iter_mut().zip(a.chunks_exact(x.len())) {
        let mut sum = 0.0;
        #[parallel]
        for (a, x) in row.iter().zip(x) {
            sum += a * x;
        }
        *y = sum;
    }
}

#[kernel]
fn long_vector_matrix(a: &[f32], x: &[f32], y: &mut [f32]) {
    let n = y.len();
    #[parallel]
    for j in 0..n {
        let mut sum = 0.0;
        #[parallel]
        for p in 0..x.len() {
            sum += x[p] * a[p * n + j];
        }
        y[j] = sum;
    }
}

#[kernel]
fn lower_vector(a: &[f32], x: &[f32], y: &mut [f32]) {
    let n = y.len();
    #[parallel]
    for i in 0..n {
        y[i] = (0..=i).map(|j| a[i * n + j] * x[j]).sum();
    }
}

#[kernel]
fn row_sums(a: &[f32], y: &mut [f32], k: usize) {
    #[parallel]
    for (y, row) in y.iter_mut().zip(a.chunks_exact(k)) {
        let mut sum = 0.0;
        #[parallel]
        for a in row {
            sum += a;
        }
        *y = sum;
    }
}

#[kernel]
fn column_sums(a: &[f32], y: &mut [f32], k: usize) {
    let n = y.len();
    #[parallel]
    for j in 0..n {
        let mut sum = 0.0;
        #[parallel]
        for p in 0..k {
            sum += a[p * n + j];
        }
        y[j] = sum;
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

#[kernel]
fn softmax(a: &[f32], y: &mut [f32], k: usize) {
    #[parallel]
    for (out, row) in y.chunks_exact_mut(k).zip(a.chunks_exact(k)) {
        let most = row.iter().copied().fold(f32::MIN, f32::max);
        let sum: f32 = row.iter().map(|a| (a - most).exp()).sum();
        for p in 0..k {
            out[p] = (row[p] - most).exp() / sum;
        }
    }
}

type Plain = fn(&[f32], &[f32], &mut [f32]);
type Launcher = for<'a> fn(&'a Buffer<f32>, &'a Buffer<f32>, &'a mut Buffer<f32>) -> Launch<'a, ()>;
/// Its name in the peers, its plain function and its launch function.
type Kernel = (&'static str, Plain, Launcher);

/// Times a kernel on the matrix `a` and a vector of `k` elements.
fn over_rows(
    bench: &Bench,
    name: &str,
    (kernel, plain, launch): Kernel,
    a: &[f32],
    [k, outputs]: [usize; 2],
) -> Result<Line> {
    let (m, x) = (a.len() / k, random(k, 2, |random| random.f32()));
    let (inputs, initial) = ((bench.rt.buffer(a)?, bench.rt.buffer(&x)?), &vec![0.0; outputs]);
    let found = bench.run(initial, |y| bench.rt.submit(launch(&inputs.0, &inputs.1, y)))?;
    let work = Work { kernel, inputs: &[bytes(a), bytes(&x)], initial, numbers: &[m, k], tolerance: 1e-4 };
    let line = bench.compare(name, work, found, |y| plain(a, &x, y));
    Ok(Line { table: Table::Loops, ..line })
}

pub fn vectors_row(bench: &Bench) -> Result<Vec<Line>> {
    let (n, few) = (bench.size(8192, 128), 8);
    let (a, many) = (random(n * n, 1, |random| random.f32()), n * n / few);
    let along: Kernel = ("matrix_vector", matrix_vector, matrix_vector_task);
    let down: Kernel = ("vector_matrix", vector_matrix, vector_matrix_task);
    let cases: [(_, Kernel, _); 8] = [
        ("matrix times vector", along, n),
        ("matrix times vector", along, 64),
        ("matrix times vector", along, few),
        (
            "the same with an inner `#[parallel]`",
            ("matrix_long_vector", matrix_long_vector, matrix_long_vector_task),
            many,
        ),
        ("lower triangle times vector", ("lower_vector", lower_vector, lower_vector_task), n),
        ("vector times matrix", down, n),
        ("vector times matrix", down, few),
        (
            "the same with an inner `#[parallel]`",
            ("long_vector_matrix", long_vector_matrix, long_vector_matrix_task),
            many,
        ),
    ];
    let line = |(name, kernel, k): (_, Kernel, usize)| {
        let (m, is_down) = (a.len() / k, kernel.0.ends_with("matrix"));
        let [rows, columns] = if is_down { [k, m] } else { [m, k] };
        over_rows(bench, &format!("{name}, {rows} x {columns}"), kernel, &a, [k, m])
    };
    cases.into_iter().map(line).collect()
}

pub fn sums_row(bench: &Bench) -> Result<Vec<Line>> {
    let (a, mut lines) = (random(bench.size(1 << 26, 1 << 14), 1, |random| random.f32()), Vec::new());
    let rows: Kernel =
        ("row_sums", |a, x, y| row_sums(a, y, x.len()), |a, x, y| row_sums_task(a, y, x.len()));
    let columns: Kernel =
        ("column_sums", |a, x, y| column_sums(a, y, x.len()), |a, x, y| column_sums_task(a, y, x.len()));
    for k in [8, a.len() / 8] {
        let m = a.len() / k;
        lines.push(over_rows(bench, &format!("sums of rows, {m} x {k}"), rows, &a, [k, m])?);
        lines.push(over_rows(bench, &format!("sums of columns, {k} x {m}"), columns, &a, [k, m])?);
    }
    Ok(lines)
}

pub fn normalise_row(bench: &Bench) -> Result<Vec<Line>> {
    let (a, mut lines) = (random(bench.size(1 << 26, 1 << 13), 1, |random| random.f32()), Vec::new());
    let kernels: [(_, Kernel); 2] = [
        ("layer norm", ("layer_norm", layer_norm, layer_norm_task)),
        ("softmax", ("softmax", |a, x, y| softmax(a, y, x.len()), |a, x, y| softmax_task(a, y, x.len()))),
    ];
    for (name, kernel) in kernels {
        for k in [128, bench.size(4096, 512), bench.size(16384, 2048)] {
            lines.push(over_rows(
                bench,
                &format!("{name}, {} x {k}", a.len() / k),
                kernel,
                &a,
                [k, a.len()],
            )?);
        }
    }
    Ok(lines)
}
