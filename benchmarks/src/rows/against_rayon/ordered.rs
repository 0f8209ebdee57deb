//! Scans and sorts.

use super::Contest;
use crate::bench::{Bench, random};
use crate::line::Line;
use crate::rows::ordered::{length, running_sum_task, sort_task};
use anyhow::Result;
use rayon::prelude::*;

const CHUNK: usize = 1 << 16;

/// Rayon has no scan, so chunks are summed, and then each starts from the sum of those before it.
pub fn running_sum(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, values) =
        (Contest::new(bench, "running sum", 0.0)?, random(length(bench), 1, |random| random.u32(..)));
    let input = contest.rt.buffer(&values)?;
    let add = |sum: u32, value: &u32| sum.wrapping_add(*value);
    contest.writing::<_, u32>(
        values.len(),
        |sums| contest.rt.submit(running_sum_task(&input, sums)),
        |sums| {
            let mut starts: Vec<_> =
                values.par_chunks(CHUNK).map(|chunk| chunk.iter().fold(0, add)).collect();
            starts.iter_mut().fold(0, |sum, start| add(sum, &std::mem::replace(start, sum)));
            (values.par_chunks(CHUNK), sums.par_chunks_mut(CHUNK), starts).into_par_iter().for_each(
                |(values, sums, mut sum)| {
                    for (value, own) in values.iter().zip(sums) {
                        sum = add(sum, value);
                        *own = sum;
                    }
                },
            );
        },
    )
}

/// Both sides first copy the keys in, with one thread.
pub fn sort(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, keys) =
        (Contest::new(bench, "sort, u32", 0.0)?, random(length(bench) / 4, 1, |random| random.u32(..)));
    contest.writing::<_, u32>(
        keys.len(),
        |sorted| sorted.write(&keys).and_then(|()| contest.rt.submit(sort_task(sorted))),
        |sorted| {
            sorted.copy_from_slice(&keys);
            sorted.par_sort_unstable();
        },
    )
}
