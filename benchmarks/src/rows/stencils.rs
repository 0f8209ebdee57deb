//! Kernels that read each element's neighbours.

use super::filters::kernels as filters;
use crate::bench::{Bench, Times, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::prelude::*;

#[kernel]
pub mod kernels {
    /// Sets each inner cell of an `n` x `n` grid to the mean of its four neighbours.
    #[kernel]
    pub fn jacobi_step(from: &[f32], to: &mut [f32], n: usize) {
        #[parallel]
        for row in 1..n - 1 {
            #[parallel]
            for col in 1..n - 1 {
                let i = row * n + col;
                to[i] = 0.25 * (from[i - n] + from[i - 1] + from[i + 1] + from[i + n]);
            }
        }
    }

    #[kernel]
    pub fn jacobi_steps(grid: &mut [f32], scratch: &mut [f32], n: usize, steps: usize) {
        for _ in 0..steps / 2 {
            jacobi_step(grid, scratch, n);
            jacobi_step(scratch, grid, n);
        }
    }

    /// Convolves the inner cells of an `n` x `n` grid with a square of weights.
    #[kernel]
    pub fn convolve(from: &[f32], weights: &[f32], to: &mut [f32], n: usize, radius: usize) {
        let side = 2 * radius + 1;
        #[parallel]
        for row in 0..n - 2 * radius {
            #[parallel]
            for col in 0..n - 2 * radius {
                let mut sum = 0.0;
                for i in 0..side {
                    for j in 0..side {
                        sum = from[(row + i) * n + col + j].mul_add(weights[i * side + j], sum);
                    }
                }
                to[(row + radius) * n + col + radius] = sum;
            }
        }
    }

    #[kernel]
    pub fn convolve_specialized(
        from: &[f32],
        weights: &[f32],
        to: &mut [f32],
        n: usize,
        #[specialize] radius: usize,
    ) {
        convolve(from, weights, to, n, radius);
    }
}

/// A square image of 16-bit values, and its side.
pub fn image(bench: &Bench) -> (Vec<i32>, usize) {
    let n = bench.size(8192, 256);
    (random(n * n, 1, |random| random.u16(..).into()), n)
}

pub fn gaussian_row(bench: &Bench) -> Result<Vec<Line>> {
    let (from, n) = image(bench);
    let (input, initial) = (bench.rt.buffer(&from)?, &vec![0; n * n]);
    let found = bench.run(initial, |to| bench.rt.submit(filters::gaussian_task(&input, to, n, n)))?;
    let work = Work { kernel: "gaussian", inputs: &[bytes(&from)], initial, numbers: &[n], tolerance: 0.0 };
    let line = bench.compare("3x3 Gaussian, i32", work, found, |to| filters::gaussian(&from, to, n, n));
    Ok(bench.with_bandwidth(line, 8 * n * n))
}

pub fn median_row(bench: &Bench) -> Result<Vec<Line>> {
    let (from, n) = image(bench);
    let (input, initial) = (bench.rt.buffer(&from)?, &vec![0; n * n]);
    let found = bench.run(initial, |to| bench.rt.submit(filters::median_task(&input, to, n, n)))?;
    let work = Work { kernel: "median", inputs: &[bytes(&from)], initial, numbers: &[n], tolerance: 0.0 };
    Ok(vec![bench.compare("3x3 median, i32", work, found, |to| filters::median(&from, to, n, n))])
}

pub fn median_rgb_row(bench: &Bench) -> Result<Vec<Line>> {
    let n = bench.size(8192, 256);
    let from = random(3 * n * n, 1, |random| random.u8(..));
    let (input, initial) = (bench.rt.buffer(&from)?, &vec![0; from.len()]);
    let found = bench.run(initial, |to| bench.rt.submit(filters::median_rgb_task(&input, to, n, n)))?;
    let work = Work { kernel: "median_rgb", inputs: &[&from], initial, numbers: &[n], tolerance: 0.0 };
    let line = bench.compare("3x3 median, u8 RGB", work, found, |to| filters::median_rgb(&from, to, n, n));
    Ok(vec![line])
}

pub fn jacobi_step_row(bench: &Bench) -> Result<Vec<Line>> {
    let n = bench.size(8192, 256);
    let from = random(n * n, 1, fastrand::Rng::f32);
    let (input, initial) = (bench.rt.buffer(&from)?, &vec![0.0; n * n]);
    let found = bench.run(initial, |to| bench.rt.submit(kernels::jacobi_step_task(&input, to, n)))?;
    let work =
        Work { kernel: "jacobi_step", inputs: &[bytes(&from)], initial, numbers: &[n], tolerance: 0.0 };
    let line = bench.compare("Jacobi step", work, found, |to| kernels::jacobi_step(&from, to, n));
    Ok(bench.with_bandwidth(line, 8 * n * n))
}

/// The gaps between steps are the point here, so every time is by the host's clock.
pub fn jacobi_loop_row(bench: &Bench) -> Result<Vec<Line>> {
    let (n, steps) = (bench.size(512, 64), bench.size(1000, 20));
    let initial = &random(n * n, 1, fastrand::Rng::f32);
    let mut scratch = bench.rt.buffer(initial)?;
    let (grid, times) = bench
        .run(initial, |grid| bench.rt.submit(kernels::jacobi_steps_task(grid, &mut scratch, n, steps)))?;
    let work = Work {
        kernel: "jacobi_steps",
        inputs: &[bytes(initial)],
        initial,
        numbers: &[n, steps],
        tolerance: 0.0,
    };
    let plain = |grid: &mut [f32]| kernels::jacobi_steps(grid, &mut initial.clone(), n, steps);
    let found = (grid, Times { device: times.host, ..times });
    Ok(vec![bench.compare(&format!("{steps} Jacobi steps, {n}x{n}"), work, found, plain)])
}

pub fn specialize_row(bench: &Bench) -> Result<Vec<Line>> {
    let (rt, n, radius) = (&bench.rt, bench.size(4096, 128), 3);
    let (from, weights) = (random(n * n, 1, fastrand::Rng::f32), random(49, 2, fastrand::Rng::f32));
    let (grid, square, initial) = (rt.buffer(&from)?, rt.buffer(&weights)?, &vec![0.0; n * n]);
    let general =
        bench.run(initial, |to| rt.submit(kernels::convolve_task(&grid, &square, to, n, radius)))?;
    let special = bench
        .run(initial, |to| rt.submit(kernels::convolve_specialized_task(&grid, &square, to, n, radius)))?;
    let inputs = &[bytes(&from), bytes(&weights)];
    let line = |name, kernel, found| {
        let work = Work { kernel, inputs, initial, numbers: &[n, radius], tolerance: 0.0 };
        let plain = |to: &mut [f32]| kernels::convolve(&from, &weights, to, n, radius);
        Line { table: Table::Specialize, ..bench.compare(name, work, found, plain) }
    };
    Ok(vec![
        line("7x7 convolution, any radius", "convolve", general),
        line("7x7 convolution, #[specialize]", "convolve_constant", special),
    ])
}
