//! Kernels that read each element's neighbours. Rayon takes a row at a time.

use super::Contest;
use crate::bench::{Bench, random};
use crate::line::Line;
use crate::rows::filters::kernels as filters;
use crate::rows::stencils::{image, kernels};
use anyhow::Result;
use maths::median9;
use rayon::prelude::*;

fn around(middle: usize, count: usize) -> [usize; 3] {
    [middle.saturating_sub(1), middle, (middle + 1).min(count - 1)]
}

/// Applies `filter` to each channel's 3x3 window in a square image.
fn filter_rows<T: Copy + Send + Sync, const CHANNELS: usize>(
    from: &[T],
    to: &mut [T],
    n: usize,
    filter: impl Fn([[T; 3]; 3]) -> T + Sync,
) {
    to.par_chunks_mut(n * CHANNELS).enumerate().for_each(|(row, to)| {
        let rows = around(row, n).map(|row| &from[row * n * CHANNELS..][..n * CHANNELS]);
        for (col, pixel) in to.chunks_exact_mut(CHANNELS).enumerate() {
            let [left, middle, right] = around(col, n).map(|col| col * CHANNELS);
            for (channel, value) in pixel.iter_mut().enumerate() {
                let line = |row: &[T]| [row[left + channel], row[middle + channel], row[right + channel]];
                *value = filter([line(rows[0]), line(rows[1]), line(rows[2])]);
            }
        }
    });
}

pub fn gaussian(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, (from, n)) = (Contest::new(bench, "3x3 Gaussian, i32", 0.0)?, image(bench));
    let input = contest.rt.buffer(&from)?;
    let weigh = |[a, b, c]: [i32; 3]| a + 2 * b + c;
    contest.writing::<_, i32>(
        from.len(),
        |to| contest.rt.submit(filters::gaussian_task(&input, to, n, n)),
        |to| filter_rows::<_, 1>(&from, to, n, |[a, b, c]| (weigh([weigh(a), weigh(b), weigh(c)]) + 8) >> 4),
    )
}

pub fn median(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, (from, n)) = (Contest::new(bench, "3x3 median, i32", 0.0)?, image(bench));
    let input = contest.rt.buffer(&from)?;
    contest.writing::<_, i32>(
        from.len(),
        |to| contest.rt.submit(filters::median_task(&input, to, n, n)),
        |to| filter_rows::<_, 1>(&from, to, n, median9),
    )
}

pub fn median_rgb(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, n) = (Contest::new(bench, "3x3 median, u8 RGB", 0.0)?, bench.size(4096, 256));
    let from = random(3 * n * n, 1, |random| random.u8(..));
    let input = contest.rt.buffer(&from)?;
    contest.writing::<_, u8>(
        from.len(),
        |to| contest.rt.submit(filters::median_rgb_task(&input, to, n, n)),
        |to| filter_rows::<_, 3>(&from, to, n, median9),
    )
}

fn jacobi_rows(from: &[f32], to: &mut [f32], n: usize) {
    to[n..n * (n - 1)].par_chunks_mut(n).enumerate().for_each(|(above, to)| {
        let [up, middle, down] = [0, 1, 2].map(|offset| &from[(above + offset) * n..][..n]);
        for (((to, up), middle), down) in
            to[1..].iter_mut().zip(&up[1..]).zip(middle.windows(3)).zip(&down[1..])
        {
            *to = 0.25 * (up + middle[0] + middle[2] + down);
        }
    });
}

pub fn jacobi_step(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, n) = (Contest::new(bench, "Jacobi step", 0.0)?, bench.size(8192, 256));
    let from = random(n * n, 1, fastrand::Rng::f32);
    let input = contest.rt.buffer(&from)?;
    contest.writing::<_, f32>(
        from.len(),
        |to| contest.rt.submit(kernels::jacobi_step_task(&input, to, n)),
        |to| jacobi_rows(&from, to, n),
    )
}

/// The output is the scratch grid, which starts as zero.
pub fn jacobi_loop(bench: &Bench) -> Result<Vec<Line>> {
    let (n, steps) = (bench.size(512, 64), bench.size(1000, 20));
    let name = format!("{steps} Jacobi steps, {n}x{n}");
    let (contest, mut grid) = (Contest::new(bench, &name, 0.0)?, random(n * n, 1, fastrand::Rng::f32));
    let mut buffer = contest.rt.buffer(&grid)?;
    contest.writing::<_, f32>(
        n * n,
        |scratch| contest.rt.submit(kernels::jacobi_steps_task(&mut buffer, scratch, n, steps)),
        |scratch| {
            for _ in 0..steps / 2 {
                jacobi_rows(&grid, scratch, n);
                jacobi_rows(scratch, &mut grid, n);
            }
        },
    )
}
