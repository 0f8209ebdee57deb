//! The conjugate gradient method on a sparse matrix, with the whole solver in one kernel.

use super::{Report, check, launch, random_values};
use kernel_runtime::prelude::*;

pub use kernels::*;

#[kernel]
mod kernels {
    /// An element of a sparse matrix.
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Entry {
        /// Its column.
        pub column: u32,
        /// Its value.
        pub value: f32,
    }

    /// `y = A x`, where row `i` of `A` is `entries[starts[i]..starts[i + 1]]`.
    #[kernel]
    pub fn multiply(starts: &[u32], entries: &[Entry], x: &[f32], y: &mut [f32]) {
        #[parallel]
        for row in 0..y.len() {
            let mut sum = 0.0;
            for entry in &entries[starts[row] as usize..starts[row + 1] as usize] {
                sum += entry.value * x[entry.column as usize];
            }
            y[row] = sum;
        }
    }

    fn dot(a: &[f32], b: &[f32]) -> f32 {
        let mut sum = 0.0;
        #[parallel]
        for i in 0..a.len() {
            sum += a[i] * b[i];
        }
        sum
    }

    /// Solves `A x = r` for a symmetric positive definite `A`, and returns the number of steps. `x` and the work
    /// vector `p` start at zero, and `r` ends as the residual.
    #[kernel]
    pub fn solve(
        starts: &[u32],
        entries: &[Entry],
        x: &mut [f32],
        r: &mut [f32],
        p: &mut [f32],
        ap: &mut [f32],
        tolerance: f32,
    ) -> u32 {
        let mut error = dot(r, r);
        let goal = error * tolerance * tolerance;
        let (mut beta, mut steps) = (0.0, 0);
        while error > goal {
            #[parallel]
            for i in 0..p.len() {
                p[i] = r[i] + beta * p[i];
            }
            multiply(starts, entries, p, ap);
            let alpha = error / dot(p, ap);
            #[parallel]
            for i in 0..x.len() {
                x[i] += alpha * p[i];
                r[i] -= alpha * ap[i];
            }
            let previous = error;
            error = dot(r, r);
            beta = error / previous;
            steps += 1;
        }
        steps
    }
}

/// One implicit step of diffusion on a `side` x `side` grid, as row starts and entries.
pub fn diffusion_matrix(side: usize) -> (Vec<u32>, Vec<Entry>) {
    let (mut starts, mut entries) = (vec![0], Vec::new());
    for (row, col) in (0..side).flat_map(|row| (0..side).map(move |col| (row, col))) {
        for (down, right, value) in [(-1, 0, -1.0), (0, -1, -1.0), (0, 0, 4.1), (0, 1, -1.0), (1, 0, -1.0)] {
            let (row, col) = (row.wrapping_add_signed(down), col.wrapping_add_signed(right));
            if row < side && col < side {
                entries.push(Entry { column: (row * side + col) as u32, value });
            }
        }
        starts.push(entries.len() as u32);
    }
    (starts, entries)
}

pub(super) fn run(rt: &Runtime, side: usize) -> anyhow::Result<Report> {
    let (n, tolerance) = (side * side, 1e-6);
    let (starts, entries) = diffusion_matrix(side);
    let mut b = random_values(n, |random| random.f32() - 0.5);
    let (matrix, mut r) = ((rt.buffer(&starts)?, rt.buffer(&entries)?), rt.buffer(&b)?);
    let (mut x, mut p, mut ap) = (rt.zeros(n)?, rt.zeros(n)?, rt.zeros(n)?);
    let task = solve_task(&matrix.0, &matrix.1, &mut x, &mut r, &mut p, &mut ap, tolerance);
    let (steps, device_time) = launch(rt, task)?;

    // The dot products are summed in another order, so the two solutions are close and not equal.
    let [mut expected, mut p, mut ap] = [(); 3].map(|()| vec![0.0; n]);
    solve(&starts, &entries, &mut expected, &mut b, &mut p, &mut ap, tolerance);
    check(&x.to_vec()?, &expected, |found, expected| (found - expected).abs() < 1e-4)?;
    Ok(Report { device_time, summary: format!("{n} unknowns solved in {steps} steps") })
}
