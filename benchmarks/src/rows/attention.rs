//! Causal attention with a running maximum, as a textbook writes it. Plain CUDA is the same loop.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::prelude::*;

const SIZE: usize = 64;

/// Each head has `n` rows of 64 in each buffer.
#[kernel]
fn attention(q: &[f32], k: &[f32], v: &[f32], out: &mut [f32], n: usize) {
    #[parallel]
    for (row, out) in out.chunks_exact_mut(64).enumerate() {
        let (query, first) = (&q[row * 64..][..64], row / n * n);
        let (mut most, mut total, mut sums) = (f32::MIN, 0.0, [0.0; 64]);
        for j in 0..=row % n {
            let (key, value) = (&k[(first + j) * 64..][..64], &v[(first + j) * 64..][..64]);
            let score = query.iter().zip(key).fold(0.0, |sum, (q, k)| q.mul_add(*k, sum)) / 8.0;
            let next = most.max(score);
            let (fade, weight) = ((most - next).exp(), (score - next).exp());
            (most, total) = (next, total * fade + weight);
            for d in 0..64 {
                sums[d] = weight.mul_add(value[d], sums[d] * fade);
            }
        }
        for d in 0..64 {
            out[d] = sums[d] / total;
        }
    }
}

pub fn row(bench: &Bench) -> Result<Vec<Line>> {
    let (heads, n, rt) = (bench.size(32, 2), bench.size(2048, 64), &bench.rt);
    let [q, k, v] = [1, 2, 3].map(|seed| random(heads * n * SIZE, seed, |random| 4.0 * random.f32() - 2.0));
    let (buffers, initial) = ([rt.buffer(&q)?, rt.buffer(&k)?, rt.buffer(&v)?], &vec![0.0; q.len()]);
    let found =
        bench.run(initial, |out| rt.submit(attention_task(&buffers[0], &buffers[1], &buffers[2], out, n)))?;
    let inputs = &[bytes(&q), bytes(&k), bytes(&v)];
    let work = Work { kernel: "attention", inputs, initial, numbers: &[heads, n, SIZE], tolerance: 1e-5 };
    let name = format!("causal attention, {heads} heads of {SIZE}, {n} tokens");
    Ok(vec![Line {
        table: Table::Loops,
        ..bench.compare(&name, work, found, |out| attention(&q, &k, &v, out, n))
    }])
}
