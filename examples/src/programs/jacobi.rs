//! Heat in a square plate, by Jacobi steps until nothing changes: a sequential loop around parallel ones.

use super::{Report, check_equal, launch};
use kernel_runtime::prelude::*;

pub use kernels::*;

#[kernel]
mod kernels {
    /// Sets each inner cell of an `n` x `n` grid to the mean of its neighbours, and returns the largest change.
    fn relax(from: &[f32], to: &mut [f32], n: usize) -> f32 {
        let mut change = 0.0f32;
        #[parallel]
        for row in 1..n - 1 {
            #[parallel]
            for col in 1..n - 1 {
                let i = row * n + col;
                let mean = 0.25 * (from[i - n] + from[i - 1] + from[i + 1] + from[i + n]);
                to[i] = mean;
                change = change.max((mean - from[i]).abs());
            }
        }
        change
    }

    /// Relaxes `grid` until a step changes no cell by more than `tolerance`, and returns the number of steps.
    /// `scratch` has the same border.
    #[kernel]
    pub fn solve(grid: &mut [f32], scratch: &mut [f32], n: usize, tolerance: f32) -> u32 {
        let mut steps = 0;
        loop {
            relax(grid, scratch, n);
            steps += 2;
            if relax(scratch, grid, n) <= tolerance {
                return steps;
            }
        }
    }
}

pub(super) fn run(rt: &Runtime, n: usize) -> anyhow::Result<Report> {
    let tolerance = 0.01;
    let mut expected = vec![20.0; n * n];
    expected[..n].fill(100.0);
    let (mut grid, mut scratch) = (rt.buffer(&expected)?, rt.buffer(&expected)?);
    let (steps, device_time) = launch(rt, solve_task(&mut grid, &mut scratch, n, tolerance))?;

    let mut scratch = expected.clone();
    check_equal(&[steps], &[solve(&mut expected, &mut scratch, n, tolerance)])?;
    check_equal(&grid.to_vec()?, &expected)?;
    Ok(Report { device_time, summary: format!("{n}x{n} settled to {tolerance} a step after {steps} steps") })
}
