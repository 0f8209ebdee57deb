//! Kernels that are bound by memory.

use super::Contest;
use crate::bench::{Bench, random};
use crate::line::Line;
use crate::rows::irregular::sparse_matrix;
use crate::rows::streaming::{copy_task, dot_task, floats, saxpy_task, scale_task, sum_task};
use anyhow::Result;
use examples::programs::{conjugate_gradient, histogram};
use rayon::prelude::*;

/// Rayon sums long runs in one `f32`, which loses digits.
const SUM_TOLERANCE: f64 = 1e-2;

pub fn copy(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, from) = (Contest::new(bench, "copy", 0.0)?, floats(bench, 1));
    let input = contest.rt.buffer(&from)?;
    contest.writing::<_, f32>(
        from.len(),
        |to| contest.rt.submit(copy_task(&input, to)),
        |to| to.par_iter_mut().zip(&from).for_each(|(to, from)| *to = *from),
    )
}

pub fn saxpy(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, x) = (Contest::new(bench, "saxpy", 0.0)?, floats(bench, 1));
    let input = contest.rt.buffer(&x)?;
    contest.writing::<_, f32>(
        x.len(),
        |y| contest.rt.submit(saxpy_task(2.5, &input, y)),
        |y| y.par_iter_mut().zip(&x).for_each(|(y, x)| *y += 2.5 * x),
    )
}

pub fn scale(bench: &Bench) -> Result<Vec<Line>> {
    let contest = Contest::new(bench, "0.12 * a * b", 0.0)?;
    let [a, b] = [1, 2].map(|seed| random(bench.size(1 << 26, 1 << 16), seed, |random| random.i32(..)));
    let inputs = (contest.rt.buffer(&a)?, contest.rt.buffer(&b)?);
    contest.writing::<_, f64>(
        a.len(),
        |c| contest.rt.submit(scale_task(&inputs.0, &inputs.1, c)),
        |c| (c, &a, &b).into_par_iter().for_each(|(c, &a, &b)| *c = 0.12 * a as f64 * b as f64),
    )
}

pub fn sum(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, x) = (Contest::new(bench, "sum", SUM_TOLERANCE)?, floats(bench, 1));
    let input = contest.rt.buffer(&x)?;
    contest.returning(|| contest.rt.submit(sum_task(&input)), || x.par_iter().sum())
}

pub fn dot(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, x, y) = (Contest::new(bench, "dot", SUM_TOLERANCE)?, floats(bench, 1), floats(bench, 2));
    let inputs = (contest.rt.buffer(&x)?, contest.rt.buffer(&y)?);
    contest.returning(
        || contest.rt.submit(dot_task(&inputs.0, &inputs.1)),
        || x.par_iter().zip(&y).map(|(x, y)| x * y).sum(),
    )
}

pub fn histogram(bench: &Bench) -> Result<Vec<Line>> {
    let contest = Contest::new(bench, "256-bin histogram", 0.0)?;
    let pixels = random(bench.size(1 << 28, 1 << 16), 1, |random| random.u8(..));
    let input = contest.rt.buffer(&pixels)?;
    let count = |chunk: &[u8]| {
        let mut bins = [0_u32; 256];
        chunk.iter().for_each(|&pixel| bins[usize::from(pixel)] += 1);
        bins
    };
    let add = |a: [u32; 256], b: [u32; 256]| std::array::from_fn(|bin| a[bin] + b[bin]);
    contest.writing::<_, u32>(
        256,
        |bins| contest.rt.submit(histogram::count_task(&input, bins)),
        |bins| bins.copy_from_slice(&pixels.par_chunks(1 << 16).map(count).reduce(|| [0; 256], add)),
    )
}

pub fn sparse(bench: &Bench) -> Result<Vec<Line>> {
    let contest = Contest::new(bench, "sparse matrix times vector", 0.0)?;
    let (starts, entries) = sparse_matrix(bench);
    let (rt, x) = (&contest.rt, random(starts.len() - 1, 2, fastrand::Rng::f32));
    let inputs = (rt.buffer(&starts)?, rt.buffer(&entries)?, rt.buffer(&x)?);
    contest.writing::<_, f32>(
        x.len(),
        |y| rt.submit(conjugate_gradient::multiply_task(&inputs.0, &inputs.1, &inputs.2, y)),
        |y| {
            y.par_iter_mut().zip(starts.par_windows(2)).for_each(|(y, ends)| {
                let row = &entries[ends[0] as usize..ends[1] as usize];
                *y = row.iter().map(|entry| entry.value * x[entry.column as usize]).sum();
            });
        },
    )
}
