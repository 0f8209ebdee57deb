//! What a task costs apart from its work.

use crate::bench::{Bench, Times, bytes, elapsed, percentile};
use crate::line::{Line, Table};
use anyhow::{Result, ensure};
use kernel_runtime::prelude::*;

/// On one element, the least work that still has to run on the device.
#[kernel]
pub fn increment(counts: &mut [u32]) {
    #[parallel]
    for i in 0..counts.len() {
        counts[i] += 1;
    }
}

#[kernel]
fn add(counts: &mut [u32], amount: u32) {
    #[parallel]
    for i in 0..counts.len() {
        counts[i] = counts[i].wrapping_add(amount);
    }
}

#[kernel]
fn nothing() {}

/// The kernels of a graph, and the elements that each updates.
pub const KERNELS: usize = 100;
pub const ELEMENTS: usize = 4096;

pub fn increments(counts: &mut Buffer<u32>) -> Result<Graph> {
    let mut graph = Graph::new();
    (0..KERNELS).try_for_each(|_| graph.add(increment_task(counts)))?;
    Ok(graph)
}

pub fn empty_task_row(bench: &Bench) -> Result<Vec<Line>> {
    let (rt, trials) = (&bench.rt, bench.size(2000, 50));
    let mut count = rt.zeros::<u32>(1)?;
    bench.warm_up(|| rt.submit(increment_task(&mut count)))?;
    count.write(&[0])?;
    let mut once = || elapsed(|| rt.submit(increment_task(&mut count))?.wait());
    let samples = (0..trials).map(|_| once()).collect::<Result<Vec<_>, _>>()?;
    ensure!(count.to_vec()? == [trials as u32], "a task was lost or repeated");
    let cuda = bench.cuda_samples("launches", &[bytes(&[0u32])], &[1], trials)?;
    let line =
        Line::new(Table::Overheads, "empty task, submit to wait, p50", "us", percentile(samples.clone(), 50));
    let line = Line { cuda: cuda.map(|cuda| percentile(cuda, 50)), ..line };
    Ok(vec![line.note(format!("p99 {:.0} us", percentile(samples, 99)))])
}

pub fn graph_row(bench: &Bench) -> Result<Vec<Line>> {
    let initial = [0u32; ELEMENTS];
    let mut counts = bench.rt.buffer(&initial)?;
    let (mut graph, mut expected) = (increments(&mut counts)?, 0);
    let times = bench.time(|| {
        expected += KERNELS as u32;
        bench.rt.submit(graph.launch())
    })?;

    // As in a decoder, every fourth kernel takes the position.
    let mut position = 0;
    graph = Graph::new();
    for index in 0..KERNELS {
        graph.add(if index % 4 == 0 { add_task(&mut counts, 0) } else { increment_task(&mut counts) })?;
    }
    let changing = bench.time(|| {
        position += 1;
        expected += KERNELS as u32 / 4 * (position + 3);
        (0..KERNELS).step_by(4).try_for_each(|index| graph.update(index, add_task(&mut counts, position)))?;
        bench.rt.submit(graph.launch())
    })?;
    ensure!(counts.to_vec()?.iter().all(|&count| count == expected), "a launch was lost or repeated");
    let each = |name| -> Result<_> {
        let samples = bench.cuda_samples(name, &[bytes(&initial)], &[KERNELS], bench.repeats())?;
        Ok(samples.map(|samples| percentile(samples, 50) / KERNELS as f64))
    };
    let line = |name, times: Times| Line::new(Table::Overheads, name, "us", times.host / KERNELS as f64);
    Ok(vec![
        Line { cuda: each("launches")?, tuned: each("graph")?, ..line("graph of 100 kernels, each", times) },
        Line { tuned: each("changing_graph")?, ..line("the same, with new scalars for 25", changing) },
    ])
}

/// Tasks are held in the queue behind an urgent one that never ends, which is then cancelled.
pub fn scheduler_row(bench: &Bench) -> Result<Vec<Line>> {
    let rt = Runtime::builder().devices("cpu").build()?;
    let cost = |queued: usize| -> Result<f64> {
        let blocker = rt.submit(spin_task(u64::MAX).priority(0))?;
        let total = elapsed(|| {
            let tasks = (0..queued).map(|_| rt.submit(nothing_task())).collect::<Result<Vec<_>, _>>()?;
            blocker.cancel();
            // The last to run comes first, so that this thread sleeps only once.
            tasks.iter().rev().try_for_each(Task::wait)
        })?;
        Ok(total / queued as f64)
    };
    let median = |queued, runs| {
        (0..runs).map(|_| cost(queued)).collect::<Result<_>>().map(|costs| percentile(costs, 50))
    };
    let (few, many) = (bench.size(1000, 100), bench.size(100_000, 2000));
    let (shallow, deep) = (median(few, 11)?, median(many, 3)?);
    let line = |name, cost, queued| Line::new(Table::Cpu, name, "us", cost).note(format!("{queued} queued"));
    Ok(vec![
        line("empty CPU task, shallow queue", shallow, few),
        line("empty CPU task, deep queue", deep, many),
    ])
}

#[kernel]
fn spin(rounds: u64) -> u64 {
    let mut state = 1u64;
    for_save!(round, 0..rounds, {
        state = state.wrapping_mul(state) ^ round;
    });
    state
}
