//! Kernels that give way only inside a long loop.

use super::matrices::product_task;
use crate::bench::{Bench, bytes, percentile, random};
use crate::line::{Line, Table};
use anyhow::{Result, ensure};
use kernel_runtime::Error;
use kernel_runtime::prelude::*;

const ITERATIONS: usize = 1 << 16;

#[kernel]
fn orbits(x: &mut [f32], rounds: u32) {
    #[parallel]
    for x in x {
        let mut value = *x;
        for_save!(_, 0..rounds, {
            value = 3.9 * value * (1.0 - value);
        });
        *x = value;
    }
}

#[kernel]
fn endless(x: &mut [f32]) {
    #[parallel]
    for x in x {
        while *x < 2.0 {
            *x = 3.9 * *x * (1.0 - *x);
        }
    }
}

fn latency_lines(table: Table, name: &str, ours: &[f64], cuda: Option<&[f64]>) -> [Line; 2] {
    [50, 99].map(|percent| Line {
        cuda: cuda.map(|cuda| percentile(cuda.to_vec(), percent)),
        ..Line::new(
            table,
            &format!("urgent beside {name}, p{percent}"),
            "us",
            percentile(ours.to_vec(), percent),
        )
    })
}

fn latencies(bench: &Bench, table: Table, rounds: u32, with_cuda: bool) -> Result<Vec<Line>> {
    let starts = random(bench.size(ITERATIONS, 64), 1, |random| random.f32());
    let mut x = bench.rt.buffer(&starts)?;
    bench.warm_up(|| bench.rt.submit(orbits_task(&mut x, rounds)))?;
    let long = bench.beside(|| bench.rt.submit(orbits_task(&mut x, rounds)))?;
    let buffers = [bytes(&starts), bytes(&[0u32])];
    let cuda = match with_cuda {
        true => bench.cuda_samples("beside_orbits", &buffers, &[rounds as usize], bench.size(30, 3))?,
        false => None,
    };
    let background = bench.rt.submit(endless_task(&mut x))?;
    // The first trials wait for its compilation.
    let endless =
        bench.urgent_tasks(bench.trials(), true).and_then(|_| bench.urgent_tasks(bench.trials(), true));
    ensure!(!background.is_finished(), "the endless loop ended");
    background.cancel();
    let long = latency_lines(table, "65,536 long iterations", &long, cuda.as_deref());
    Ok(long.into_iter().chain(latency_lines(table, "an endless loop", &endless?.0, None)).collect())
}

pub fn latency_row(bench: &Bench) -> Result<Vec<Line>> {
    latencies(bench, Table::Latency, bench.size(1 << 22, 1 << 12) as u32, true)
}

pub fn cpu_row(bench: &Bench) -> Result<Vec<Line>> {
    let bench = Bench::new("cpu", bench.peers.clone(), bench.is_small)?;
    latencies(&bench, Table::Cpu, bench.size(1 << 13, 1 << 12) as u32, false)
}

fn loss(bench: &Bench, name: &str, mut submit: impl FnMut() -> Result<Task<()>, Error>) -> Result<Line> {
    // This also compiles the code that goes on from a pause.
    bench.beside(&mut submit)?;
    let mut time = |are_real| bench.interrupted((bench.size(60, 2), 9_000..11_000), are_real, &mut submit);
    let (alone, shared) = (time(false)?.each, time(true)?.each);
    let name = format!("lost to 100 preemptions a second, {name}");
    Ok(Line::new(Table::PreemptionCost, &name, "%", 100.0 * (1.0 - alone / shared)))
}

pub fn throughput_row(bench: &Bench) -> Result<Vec<Line>> {
    let (rt, n, rounds) = (&bench.rt, bench.size(4096, 64), bench.size(1 << 21, 1 << 12) as u32);
    let mut x = rt.buffer(&random(bench.size(ITERATIONS, 64), 1, |random| random.f32()))?;
    let (a, mut c) = (rt.buffer(&random(n * n, 2, |random| random.f32()))?, rt.zeros(n * n)?);
    Ok(vec![
        loss(bench, "long iterations", || rt.submit(orbits_task(&mut x, rounds)))?,
        loss(bench, "matmul", || rt.submit(product_task(&a, &a, &mut c, n, n, n)))?,
    ])
}
