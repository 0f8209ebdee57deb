//! Textbook loops: products of matrices beside the `matrixmultiply` crate, and a matrix times a vector.

use super::Contest;
use crate::bench::{Bench, random};
use crate::line::Line;
use crate::rows::matrices::{product_nt_task, product_task};
use crate::rows::row_loops::matrix_vector_task;
use anyhow::Result;
use rayon::prelude::*;

/// `c = a * b` for `n` x `n` matrices, with a band of rows for each thread. `b` has these strides.
fn multiply(a: &[f32], b: &[f32], c: &mut [f32], n: usize, [down, across]: [usize; 2]) {
    assert!(a.len() == n * n && b.len() == n * n && c.len() == n * n && (n - 1) * (down + across) < n * n);
    let band = n.div_ceil(rayon::current_num_threads()) * n;
    c.par_chunks_mut(band).zip(a.par_chunks(band)).for_each(|(c, a)| {
        let [line, down, across] = [n, down, across].map(|stride| stride as isize);
        let (rows, a, c) = (c.len() / n, a.as_ptr(), c.as_mut_ptr());
        // SAFETY: the chunks hold so many rows of `n`, and `b` every element that its strides reach.
        unsafe {
            matrixmultiply::sgemm(rows, n, n, 1.0, a, line, 1, b.as_ptr(), down, across, 0.0, c, line, 1)
        };
    });
}

pub fn row(bench: &Bench) -> Result<Vec<Line>> {
    let n = bench.size(2048, 160);
    let [a, b] = [1, 2].map(|seed| random(n * n, seed, |random| random.f32() - 0.5));
    let mut lines = Vec::new();
    for (name, is_turned) in [("matmul as three loops", false), ("the same, second operand transposed", true)]
    {
        let name = format!("{name}, {n}, beside `matrixmultiply`");
        let contest = Contest::new(bench, &name, 1e-5)?;
        let (left, right) = (contest.rt.buffer(&a)?, contest.rt.buffer(&b)?);
        let launch = if is_turned { product_nt_task } else { product_task };
        lines.extend(contest.writing::<_, f32>(
            n * n,
            |c| contest.rt.submit(launch(&left, &right, c, n, n, n)),
            |c| multiply(&a, &b, c, n, if is_turned { [1, n] } else { [n, 1] }),
        )?);
    }

    let n = bench.size(8192, 160);
    let (a, x) = (random(n * n, 1, |random| random.f32()), random(n, 2, |random| random.f32()));
    let name = format!("matrix times vector, {n}");
    let contest = Contest::new(bench, &name, 0.0)?;
    let (matrix, vector) = (contest.rt.buffer(&a)?, contest.rt.buffer(&x)?);
    let times_row = |(y, row): (&mut f32, &[f32])| *y = row.iter().zip(&x).map(|(a, x)| a * x).sum();
    lines.extend(contest.writing::<_, f32>(
        n,
        |y| contest.rt.submit(matrix_vector_task(&matrix, &vector, y)),
        |y| y.par_iter_mut().zip(a.par_chunks(n)).for_each(times_row),
    )?);
    Ok(lines)
}
