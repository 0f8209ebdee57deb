//! Kernels that touch each element once, and so are bound by memory.

use crate::bench::{Bench, Times, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::prelude::*;

pub use examples::{scale, scale_task};

#[kernel]
pub fn copy(from: &[f32], to: &mut [f32]) {
    #[parallel]
    for i in 0..to.len() {
        to[i] = from[i];
    }
}

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..y.len() {
        y[i] += a * x[i];
    }
}

#[kernel]
pub fn sum(x: &[f32]) -> f32 {
    let mut total = 0.0;
    #[parallel]
    for i in 0..x.len() {
        total += x[i];
    }
    total
}

#[kernel]
pub fn dot(x: &[f32], y: &[f32]) -> f32 {
    let mut total = 0.0;
    #[parallel]
    for i in 0..x.len() {
        total += x[i] * y[i];
    }
    total
}

pub fn floats(bench: &Bench, seed: u64) -> Vec<f32> {
    random(bench.size(1 << 26, 1 << 16), seed, fastrand::Rng::f32)
}

pub fn copy_row(bench: &Bench) -> Result<Vec<Line>> {
    let from = floats(bench, 1);
    let (input, initial) = (bench.rt.buffer(&from)?, &vec![0.0; from.len()]);
    let found = bench.run(initial, |to| bench.rt.submit(copy_task(&input, to)))?;
    let work = Work { kernel: "copy", inputs: &[bytes(&from)], initial, numbers: &[], tolerance: 0.0 };
    let line = bench.compare("copy", work, found, |to| copy(&from, to));
    Ok(bench.with_bandwidth(line, 8 * from.len()))
}

pub fn saxpy_row(bench: &Bench) -> Result<Vec<Line>> {
    let (x, initial) = (floats(bench, 1), &floats(bench, 2));
    let input = bench.rt.buffer(&x)?;
    let found = bench.run(initial, |y| bench.rt.submit(saxpy_task(2.5, &input, y)))?;
    // CUDA fuses the product and the sum.
    let work = Work { kernel: "saxpy", inputs: &[bytes(&x)], initial, numbers: &[], tolerance: 2e-7 };
    let line = bench.compare("saxpy", work, found, |y| saxpy(2.5, &x, y));
    Ok(bench.with_bandwidth(line, 12 * x.len()))
}

pub fn scale_row(bench: &Bench) -> Result<Vec<Line>> {
    let [a, b] = [1, 2].map(|seed| random(bench.size(1 << 26, 1 << 16), seed, |random| random.i32(..)));
    let (inputs, initial) = ((bench.rt.buffer(&a)?, bench.rt.buffer(&b)?), &vec![0.0; a.len()]);
    let found = bench.run(initial, |c| bench.rt.submit(scale_task(&inputs.0, &inputs.1, c)))?;
    let work =
        Work { kernel: "scale", inputs: &[bytes(&a), bytes(&b)], initial, numbers: &[], tolerance: 0.0 };
    let line = bench.compare("0.12 * a * b", work, found, |c| scale(&a, &b, c));
    Ok(bench.with_bandwidth(line, 16 * a.len()))
}

pub fn sum_row(bench: &Bench) -> Result<Vec<Line>> {
    let x = floats(bench, 1);
    let input = bench.rt.buffer(&x)?;
    let submit = || bench.rt.submit(sum_task(&input));
    let found = (vec![submit()?.wait()?], bench.time(submit)?);
    let work = Work { kernel: "sum", inputs: &[bytes(&x)], initial: &[0.0], numbers: &[], tolerance: 2e-5 };
    let times = found.1;
    let line = bench.compare("sum", work, found, |total| total[0] = sum(&x));
    Ok(reduction_lines(bench, line, times, 4 * x.len()))
}

pub fn dot_row(bench: &Bench) -> Result<Vec<Line>> {
    let (x, y) = (floats(bench, 1), floats(bench, 2));
    let inputs = (bench.rt.buffer(&x)?, bench.rt.buffer(&y)?);
    let submit = || bench.rt.submit(dot_task(&inputs.0, &inputs.1));
    let found = (vec![submit()?.wait()?], bench.time(submit)?);
    let work = Work {
        kernel: "dot",
        inputs: &[bytes(&x), bytes(&y)],
        initial: &[0.0],
        numbers: &[],
        tolerance: 2e-5,
    };
    let times = found.1;
    let line = bench.compare("dot", work, found, |total| total[0] = dot(&x, &y));
    Ok(reduction_lines(bench, line, times, 8 * x.len()))
}

/// The device's time leaves out the host's fold, so the whole task's has a line too.
fn reduction_lines(bench: &Bench, line: Line, times: Times, moved: usize) -> Vec<Line> {
    let whole = Line::new(Table::Overheads, &format!("{}, submit to wait", line.name), "us", times.host);
    let whole = (!line.is_wrong).then_some(whole);
    bench.with_bandwidth(line, moved).into_iter().chain(whole).collect()
}
