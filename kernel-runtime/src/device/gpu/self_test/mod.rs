//! Start-up tests of what no specification promises. Each runs a small kernel, whose plain function is the oracle.

mod arithmetic;

pub(super) use arithmetic::measure as arithmetic;

use super::Gpu;
use super::stop::{StopFlag, StopMethod};
use super::tuning::Tuning;
use super::walker::{Outcome, Walker};
use crate::Error;
use crate::device::backend::{Job, RunControl};
use crate::prelude::*;
use std::time::Duration;

/// Runs a launch that has no buffers.
fn run<R>(gpu: &Gpu, tuning: Tuning, launch: Launch<'_, R>) -> Result<(R, Outcome), Error> {
    let work = &launch.request.work;
    let (step, mut context) = (&work.steps[0], work.new_contexts());
    let job = Job {
        kernel: step.kernel,
        arguments: &step.arguments,
        buffers: Vec::new(),
        starts: &[],
        context: &mut context,
    };
    let outcome = Walker::run(gpu, tuning, &gpu.slots[0], &mut [job], &RunControl::default())?;
    Ok(((launch.decode)(&work.results(&context)), outcome))
}

#[kernel]
fn churn(count: u32, rounds: u32) -> u32 {
    let mut all = 0;
    #[parallel]
    for index in 0..count {
        let (mut bits, mut round) = (index, 0);
        while round < rounds {
            bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d).wrapping_add(round);
            round += 1;
        }
        all ^= bits;
    }
    all
}

/// Refuses a driver that ends long loops early, as lavapipe 22 does after 65,535 iterations.
pub(super) fn long_loops(gpu: &Gpu) -> Result<(), Error> {
    let facts = gpu.driver.facts();
    // The compiler writes out up to eight rounds for each that the driver counts.
    let rounds = if facts.software { 8 * 70_000 } else { 70_000 };
    if run(gpu, gpu.tuning, churn_task(1, rounds))?.0 == churn(1, rounds) {
        return Ok(());
    }
    let reason = format!(
        "its driver ({}) gets a loop of {rounds} iterations wrong; old versions of lavapipe silently end loops after \
         65,535 iterations, and lavapipe 26 does not",
        facts.driver.trim()
    );
    Err(Error::Unavailable { device: facts.name(), reason })
}

/// Gives the device the first flag that a running dispatch sees, or else leaves it with short dispatches.
pub(super) fn choose_flag(gpu: &mut Gpu) -> Result<(), Error> {
    let facts = gpu.driver.facts();
    let methods = [
        (facts.has_flag_memory, StopMethod::MappedFlag),
        (facts.has_transfer_queue, StopMethod::TransferQueue),
    ];
    for (_, method) in methods.into_iter().filter(|(possible, _)| *possible) {
        let flag = match StopFlag::new(gpu.driver.as_ref(), method) {
            // Other programs may have filled a card's small mapped window.
            Err(Error::OutOfMemory { .. }) => continue,
            flag => flag?,
        };
        let fallback = std::mem::replace(&mut gpu.slots[0].flag, flag.into());
        if flag_is_seen(gpu)? {
            break;
        }
        gpu.slots[0].flag = fallback;
    }
    Ok(())
}

/// Runs ever longer loops, each with a slice that it must overrun, until one is interrupted or has run for long.
pub(super) fn flag_is_seen(gpu: &Gpu) -> Result<bool, Error> {
    let facts = gpu.driver.facts();
    // A software device competes for cores with the thread that raises the flag.
    let (rounds, patience) = if facts.software { (16, 200) } else { (64, 20) };
    let (mut count, mut slice) = (
        facts.resident_invocations.saturating_mul(if facts.software { 16 } else { 128 }),
        Duration::from_micros(300),
    );
    // Another program's turn on the device may outlast the slice, and the flag is then up before the loop begins.
    let mut tries = 0..4;
    loop {
        let (_, outcome) = run(gpu, Tuning { slice, ..gpu.tuning }, churn_task(count, rounds))?;
        let is_long = outcome.device_time > Duration::from_millis(patience) || count == u32::MAX;
        if outcome.interrupted || is_long && tries.next().is_none() {
            return Ok(outcome.interrupted);
        }
        // A long loop that never halted is tried again as it is, since a longer one could have the device reset.
        if !is_long || outcome.has_halted {
            (count, slice) = (count.saturating_mul(4), slice.max(outcome.device_time));
        }
    }
}
