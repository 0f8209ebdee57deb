//! Calls on a whole buffer, with no parallel loop.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::prelude::*;

#[kernel]
fn fill(y: &mut [i32]) {
    y.fill(7);
}

#[kernel]
fn copy_from_slice(x: &[i32], y: &mut [i32]) {
    y.copy_from_slice(x);
}

#[kernel]
fn integer_sum(x: &[i32]) -> i32 {
    x.iter().sum()
}

#[kernel]
fn integer_min(x: &[i32]) -> i32 {
    *x.iter().min().unwrap()
}

pub fn row(bench: &Bench) -> Result<Vec<Line>> {
    let x = random(bench.size(1 << 26, 1 << 14), 1, |random| random.i32(-999..1000));
    let (rt, input, inputs, zeros) = (&bench.rt, bench.rt.buffer(&x)?, &[bytes(&x)], vec![0; x.len()]);
    let line = |name: &str, kernel, initial: &[i32], found, plain: &dyn Fn(&mut [i32]), passes| {
        let work = Work { kernel, inputs, initial, numbers: &[], tolerance: 0.0 };
        let line = Line { table: Table::Loops, ..bench.compare(name, work, found, plain) };
        bench.with_bandwidth(line, passes * size_of_val(&x[..]))
    };
    let total = |launch: fn(&Buffer<i32>) -> Launch<'_, i32>| -> Result<_> {
        Ok((vec![rt.submit(launch(&input))?.wait()?], bench.time(|| rt.submit(launch(&input)))?))
    };
    let filled = bench.run(&zeros, |y| rt.submit(fill_task(y)))?;
    let copied = bench.run(&zeros, |y| rt.submit(copy_from_slice_task(&input, y)))?;
    let (sum, least) = (total(integer_sum_task)?, total(integer_min_task)?);
    let lines = [
        line("`fill`", "fill", &zeros, filled, &fill, 1),
        line("`copy_from_slice`", "copy_from_slice", &zeros, copied, &|y| copy_from_slice(&x, y), 2),
        line("`sum` of i32", "integer_sum", &[0], sum, &|y| y[0] = integer_sum(&x), 1),
        line("`min` of i32", "integer_min", &[0], least, &|y| y[0] = integer_min(&x), 1),
    ];
    Ok(lines.into_iter().flatten().collect())
}
