//! Loops whose iterations depend on each other, and sorts. The tuned peer is CUB.

use crate::bench::{Bench, Times, Work, bytes, microseconds, percentile, random};
use crate::line::{Line, Table};
use anyhow::{Result, ensure};
use kernel_runtime::prelude::*;
use kernel_runtime::{Element, Launch};
use std::time::Instant;

#[kernel]
pub fn running_sum(values: &[u32], sums: &mut [u32]) {
    let mut sum = 0u32;
    #[parallel]
    for (value, own) in values.iter().zip(sums) {
        sum = sum.wrapping_add(*value);
        *own = sum;
    }
}

#[kernel]
fn keep_positive(values: &[f32], positive: &mut [f32]) {
    let mut kept = 0;
    #[parallel]
    for &value in values {
        if value > 0.0 {
            positive[kept] = value;
            kept += 1;
        }
    }
}

#[kernel]
fn arg_max(values: &[f32]) -> (u32, f32) {
    let (mut best, mut at) = (f32::MIN, 0);
    #[parallel]
    for (i, &value) in values.iter().enumerate() {
        if value > best {
            best = value;
            at = i as u32;
        }
    }
    (at, best)
}

#[kernel]
pub fn sort(keys: &mut [u32]) {
    keys.sort();
}

#[kernel]
fn sort_pairs(pairs: &mut [[u32; 2]]) {
    pairs.sort_by_key(|pair| pair[0]);
}

#[kernel(instances(u32, [u32; 2]))]
fn refill<T: Copy>(from: &[T], to: &mut [T]) {
    #[parallel]
    for (from, to) in from.iter().zip(to) {
        *to = *from;
    }
}

#[kernel]
fn scatter(places: &[u32], out: &mut [u32]) {
    #[parallel]
    for (i, &place) in places.iter().enumerate() {
        out[place as usize] = i as u32;
    }
}

#[kernel]
fn scatter_unordered(places: &[u32], out: &mut [u32]) {
    #[parallel(unordered)]
    for (i, &place) in places.iter().enumerate() {
        out[place as usize] = i as u32;
    }
}

pub fn length(bench: &Bench) -> usize {
    bench.size(1 << 26, 1 << 15)
}

fn in_table(line: Line) -> Vec<Line> {
    vec![Line { table: Table::Loops, ..line }]
}

pub fn running_sum_row(bench: &Bench) -> Result<Vec<Line>> {
    let values = random(length(bench), 1, |random| random.u32(..));
    let (input, initial) = (bench.rt.buffer(&values)?, &vec![0; values.len()]);
    let found = bench.run(initial, |sums| bench.rt.submit(running_sum_task(&input, sums)))?;
    let work =
        Work { kernel: "running_sum", inputs: &[bytes(&values)], initial, numbers: &[], tolerance: 0.0 };
    Ok(in_table(bench.compare("running sum, u32", work, found, |sums| running_sum(&values, sums))))
}

pub fn compaction_row(bench: &Bench) -> Result<Vec<Line>> {
    let values = random(length(bench), 1, |random| random.f32() - 0.5);
    let (input, initial) = (bench.rt.buffer(&values)?, &vec![0.0; values.len()]);
    let found = bench.run(initial, |kept| bench.rt.submit(keep_positive_task(&input, kept)))?;
    let work =
        Work { kernel: "compaction", inputs: &[bytes(&values)], initial, numbers: &[], tolerance: 0.0 };
    Ok(in_table(bench.compare("compaction, keeping half", work, found, |kept| keep_positive(&values, kept))))
}

pub fn arg_max_row(bench: &Bench) -> Result<Vec<Line>> {
    let values = random(length(bench), 1, fastrand::Rng::f32);
    let (input, words) = (bench.rt.buffer(&values)?, |(at, best): (u32, f32)| [at, best.to_bits()]);
    let submit = || bench.rt.submit(arg_max_task(&input));
    let found = (words(submit()?.wait()?).into(), bench.time(submit)?);
    let work =
        Work { kernel: "arg_max", inputs: &[bytes(&values)], initial: &[0; 2], numbers: &[], tolerance: 0.0 };
    Ok(in_table(
        bench.compare("arg-max, f32", work, found, |out| out.copy_from_slice(&words(arg_max(&values)))),
    ))
}

/// The sorted items, and the times of sorting them from their first order.
fn time_sort<T: Element>(
    bench: &Bench,
    items: &[T],
    refill: impl for<'a> Fn(&'a Buffer<T>, &'a mut Buffer<T>) -> Launch<'a, ()>,
    sort: impl Fn(&mut Buffer<T>) -> Launch<'_, ()>,
) -> Result<(Vec<T>, Times)> {
    let (rt, first) = (&bench.rt, bench.rt.buffer(items)?);
    let (mut sorted, mut device, mut host) = (rt.zeros(items.len())?, Vec::new(), Vec::new());
    bench.warm_up(|| rt.submit(refill(&first, &mut sorted)))?;
    for _ in 0..=bench.repeats() {
        rt.submit(refill(&first, &mut sorted))?.wait()?;
        let started = Instant::now();
        let task = rt.submit(sort(&mut sorted))?;
        task.wait()?;
        host.push(microseconds(started.elapsed()));
        device.push(microseconds(task.stats().device_time));
    }
    // The first run compiles the kernel.
    let [device, host] = [device, host].map(|mut times| percentile(times.split_off(1), 50));
    Ok((sorted.to_vec()?, Times { device, host }))
}

pub fn sort_row(bench: &Bench) -> Result<Vec<Line>> {
    let keys = random(length(bench), 1, |random| random.u32(..));
    let found = time_sort(bench, &keys, refill_task, sort_task)?;
    let work = Work { kernel: "sort", inputs: &[bytes(&keys)], initial: &keys, numbers: &[], tolerance: 0.0 };
    Ok(in_table(bench.compare("sort, u32", work, found, sort)))
}

pub fn sort_pairs_row(bench: &Bench) -> Result<Vec<Line>> {
    let keys = random(length(bench), 1, |random| random.u32(..));
    let values: Vec<_> = (0..keys.len() as u32).collect();
    let pairs: Vec<_> = keys.iter().zip(&values).map(|(&key, &value)| [key, value]).collect();
    let (sorted, times) = time_sort(bench, &pairs, refill_task, sort_pairs_task)?;
    let (found, inputs) =
        ((sorted.iter().map(|pair| pair[1]).collect(), times), &[bytes(&keys), bytes(&values)]);
    let work = Work { kernel: "sort_pairs", inputs, initial: &values, numbers: &[], tolerance: 0.0 };
    let plain = |values: &mut [u32]| values.sort_by_key(|&value| keys[value as usize]);
    Ok(in_table(bench.compare("sort of pairs by a u32 key", work, found, plain)))
}

pub fn scatter_row(bench: &Bench) -> Result<Vec<Line>> {
    let (count, rt) = (length(bench) as u32, &bench.rt);
    // Each step permutes the numbers below a power of two.
    let mix = |place: u32, _| (place ^ (place >> 13)).wrapping_mul(0x9E37_79B1) % count;
    let places: Vec<_> = (0..count).map(|place| (0..3).fold(place, mix)).collect();
    let (input, initial) = (rt.buffer(&places)?, &vec![0; places.len()]);
    let (checked, times) = bench.run(initial, |out| rt.submit(scatter_task(&input, out)))?;
    let (unordered, others) = bench.run(initial, |out| rt.submit(scatter_unordered_task(&input, out)))?;
    let is_inverse = (0..count).step_by(61).all(|i| checked[places[i as usize] as usize] == i);
    ensure!(is_inverse && checked == unordered, "a scatter did not invert its permutation");
    let line = |name, times: Times| {
        Line::new(Table::Loops, name, "us", times.device)
            .note(format!("{:.0} us by the host's clock", times.host))
    };
    Ok(vec![line("random scatter, checked", times), line("the same, unordered", others)])
}
