//! What the runtime writes and reads: snapshots, traces and printed output.

mod allocations;
mod environment;
mod refusals;
#[cfg(unix)]
mod replacing;
mod snapshots;

use kernel_runtime::Error;
use kernel_runtime::prelude::*;
use std::path::Path;
use std::process::Command;

/// Has a scalar, a signed argument, a local array and a reduction in its context. `version-1.snapshot` is of this
/// kernel, so it must keep its meaning.
#[kernel]
fn stir(weights: &[i32], values: &mut [i32], shift: isize, rounds: u32) -> i64 {
    let mut total = 0i64;
    let mut recent = [0i32; 3];
    for_save!(round, 0..rounds, {
        let carry = recent[round as usize % 3];
        #[parallel]
        for i in 0..values.len() {
            values[i] = values[i].wrapping_mul(3).wrapping_add(weights[i] ^ carry) >> 1;
            total += values[i] as i64;
        }
        recent[round as usize % 3] = values[0].wrapping_add(shift as i32);
    });
    total
}

const SHIFT: isize = -5;

fn cpu() -> Runtime {
    Runtime::builder().devices("cpu").build().unwrap()
}

fn weights(length: usize) -> Vec<i32> {
    (0..length as i32).map(|i| i * i % 1000 - 17).collect()
}

/// What `stir` leaves and returns.
fn stirred(length: usize, rounds: u32) -> (Vec<i32>, i64) {
    let mut values = vec![1; length];
    let total = stir(&weights(length), &mut values, SHIFT, rounds);
    (values, total)
}

/// A task of `stir` that is suspended in mid-run, with its buffer and its number of rounds.
fn suspended(rt: &Runtime, length: usize) -> Result<(Task<i64>, Buffer<i32>, u32), Error> {
    let weights = rt.buffer(&weights(length))?;
    for rounds in (2..).map(|power| 1 << power) {
        let mut values = rt.buffer(&vec![1; length])?;
        let task = rt.submit(stir_task(&weights, &mut values, SHIFT, rounds))?;
        while !task.is_finished() && task.stats().preemptions < 3 {
            task.resume()?;
            std::thread::sleep(std::time::Duration::from_micros(200));
            task.suspend()?;
        }
        if !task.is_finished() {
            return Ok((task, values, rounds));
        }
    }
    unreachable!()
}

/// Runs a snapshot of `stir` to its end, from a launch that has none of its data.
fn finish(rt: &Runtime, path: &Path, length: usize) -> Result<(Vec<i32>, i64), Error> {
    let mut values = rt.zeros(length)?;
    let total = rt.submit(stir_task(&rt.zeros(0)?, &mut values, 0, 0).restore(path)?)?.wait()?;
    Ok((values.to_vec()?, total))
}

/// This program, to run one of its tests with `CHILD` set.
fn child(test: &str, argument: impl AsRef<std::ffi::OsStr>) -> Command {
    // `scripts/test-armv7` names the emulator that must start it.
    let runner = std::env::var("TEST_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().map(Into::into).chain([std::env::current_exe().unwrap()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["--exact", test, "--nocapture"]).env("CHILD", argument);
    command
}
