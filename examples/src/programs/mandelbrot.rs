//! The Mandelbrot set: iterations of very unequal cost.

use super::{Report, check_equal, launch};
use kernel_runtime::prelude::*;
use maths::Complex;

/// Counts the steps, up to `limit`, that each point of an `n` x `n` grid over [-2, 0.5] x [-1.25, 1.25] takes to
/// escape.
#[kernel]
pub fn mandelbrot(counts: &mut [u32], n: usize, limit: u32) {
    let spacing = 2.5 / n as f32;
    #[parallel]
    for row in 0..n {
        #[parallel]
        for col in 0..n {
            let point = Complex { re: col as f32 * spacing - 2.0, im: row as f32 * spacing - 1.25 };
            let (mut z, mut count) = (Complex::default(), 0);
            while count < limit && z.norm_squared() <= 4.0 {
                z = z.square_add(point);
                count += 1;
            }
            counts[row * n + col] = count;
        }
    }
}

pub(super) fn run(rt: &Runtime, n: usize) -> anyhow::Result<Report> {
    let limit = 500;
    let mut counts = rt.zeros(n * n)?;
    let ((), device_time) = launch(rt, mandelbrot_task(&mut counts, n, limit))?;

    let mut expected = vec![0; n * n];
    mandelbrot(&mut expected, n, limit);
    check_equal(&counts.to_vec()?, &expected)?;
    let area = 6.25 * expected.iter().filter(|&&count| count == limit).count() as f64 / (n * n) as f64;
    Ok(Report { device_time, summary: format!("{n}x{n} points give an area of {area:.3}") })
}
