//! Loops over a matrix's elements, as a textbook writes them. Plain CUDA is the same loop, and the tuned peer is cuBLAS.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::prelude::*;

#[kernel]
pub fn product(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            c[i * n + j] = (0..k).fold(0.0, |sum, p| a[i * k + p].mul_add(b[p * n + j], sum));
        }
    }
}

#[kernel]
fn product_tn(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            c[i * n + j] = (0..k).fold(0.0, |sum, p| a[p * m + i].mul_add(b[p * n + j], sum));
        }
    }
}

#[kernel]
pub fn product_nt(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            c[i * n + j] = (0..k).fold(0.0, |sum, p| a[i * k + p].mul_add(b[j * k + p], sum));
        }
    }
}

#[kernel]
fn products(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for q in 0..c.len() / (m * n) {
        #[parallel]
        for i in 0..m {
            #[parallel]
            for j in 0..n {
                let row = q * m + i;
                c[row * n + j] =
                    (0..k).fold(0.0, |sum, p| a[row * k + p].mul_add(b[(q * k + p) * n + j], sum));
            }
        }
    }
}

#[kernel]
fn distances(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            c[i * n + j] = (0..k).map(|p| (a[i * k + p] - b[j * k + p]).powi(2)).sum::<f32>().sqrt();
        }
    }
}

#[kernel]
fn nearest(points: &[f32], centres: &[f32], labels: &mut [u32], k: usize) {
    #[parallel]
    for (label, point) in labels.iter_mut().zip(points.chunks_exact(k)) {
        let mut least = f32::MAX;
        for (index, centre) in centres.chunks_exact(k).enumerate() {
            let distance = point.iter().zip(centre).fold(0.0, |sum, (x, y)| (x - y).mul_add(x - y, sum));
            if distance < least {
                (least, *label) = (distance, index as u32);
            }
        }
    }
}

#[kernel]
fn transpose(a: &[f32], b: &mut [f32], n: usize) {
    #[parallel]
    for i in 0..n {
        #[parallel]
        for j in 0..n {
            b[j * n + i] = a[i * n + j];
        }
    }
}

type Plain = fn(&[f32], &[f32], &mut [f32], usize, usize, usize);
type Launcher =
    for<'a> fn(&'a Buffer<f32>, &'a Buffer<f32>, &'a mut Buffer<f32>, usize, usize, usize) -> Launch<'a, ()>;

/// Times `count` contractions of `m` by `k` with `k` by `n`.
fn contraction(
    bench: &Bench,
    name: &str,
    (kernel, plain, launch): (&str, Plain, Launcher),
    numbers @ [m, n, k, count]: [usize; 4],
) -> Result<Line> {
    let [a, b] =
        [(m, 1), (n, 2)].map(|(side, seed)| random(count * side * k, seed, |random| random.f32() - 0.5));
    let (inputs, initial) = ((bench.rt.buffer(&a)?, bench.rt.buffer(&b)?), &vec![0.0; count * m * n]);
    let found = bench.run(initial, |c| bench.rt.submit(launch(&inputs.0, &inputs.1, c, m, n, k)))?;
    let work = Work { kernel, inputs: &[bytes(&a), bytes(&b)], initial, numbers: &numbers, tolerance: 1e-5 };
    Ok(Line { table: Table::Loops, ..bench.compare(name, work, found, |c| plain(&a, &b, c, m, n, k)) })
}

pub fn products_row(bench: &Bench) -> Result<Vec<Line>> {
    let (n, side, count) = (bench.size(4096, 64), bench.size(128, 32), bench.size(512, 4));
    let odd @ [rows, columns, depth, _] =
        [bench.size(1000, 70), bench.size(3001, 67), bench.size(777, 19), 1];
    let (square, plain) = ([n, n, n, 1], ("product", product as Plain, product_task as Launcher));
    Ok(vec![
        contraction(bench, &format!("matmul, {n}"), plain, square)?,
        contraction(
            bench,
            "the same, first operand transposed",
            ("product_tn", product_tn, product_tn_task),
            square,
        )?,
        contraction(
            bench,
            "the same, second operand transposed",
            ("product_nt", product_nt, product_nt_task),
            square,
        )?,
        contraction(bench, &format!("matmul, {rows} x {columns} x {depth}"), plain, odd)?,
        contraction(
            bench,
            &format!("{count} matmuls of {side}"),
            ("product", products, products_task),
            [side, side, side, count],
        )?,
    ])
}

pub fn distances_row(bench: &Bench) -> Result<Vec<Line>> {
    let (n, k) = (bench.size(4096, 64), bench.size(256, 16));
    let name = format!("distances between {n} points of {k}");
    Ok(vec![contraction(bench, &name, ("distances", distances, distances_task), [n, n, k, 1])?])
}

pub fn nearest_row(bench: &Bench) -> Result<Vec<Line>> {
    let (m, n, k) = (bench.size(1 << 17, 100), bench.size(256, 20), bench.size(64, 16));
    let [points, centres] =
        [(m, 1), (n, 2)].map(|(count, seed)| random(count * k, seed, |random| random.f32()));
    let (inputs, initial) = ((bench.rt.buffer(&points)?, bench.rt.buffer(&centres)?), &vec![0; m]);
    let found =
        bench.run(initial, |labels| bench.rt.submit(nearest_task(&inputs.0, &inputs.1, labels, k)))?;
    let inputs = &[bytes(&points), bytes(&centres)];
    let work = Work { kernel: "nearest", inputs, initial, numbers: &[m, n, k], tolerance: 0.0 };
    let name = format!("nearest of {n} centres, {m} points of {k}");
    let line = bench.compare(&name, work, found, |labels| nearest(&points, &centres, labels, k));
    Ok(vec![Line { table: Table::Loops, ..line }])
}

pub fn transpose_row(bench: &Bench) -> Result<Vec<Line>> {
    let n = bench.size(8192, 100);
    let a = random(n * n, 1, |random| random.f32());
    let (input, initial) = (bench.rt.buffer(&a)?, &vec![0.0; n * n]);
    let found = bench.run(initial, |b| bench.rt.submit(transpose_task(&input, b, n)))?;
    let work = Work { kernel: "transpose", inputs: &[bytes(&a)], initial, numbers: &[n], tolerance: 0.0 };
    let line = bench.compare(&format!("transpose, {n}"), work, found, |b| transpose(&a, b, n));
    Ok(vec![Line { table: Table::Loops, ..line }])
}
