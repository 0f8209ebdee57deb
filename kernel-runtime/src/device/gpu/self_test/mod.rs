//! Start-up tests of what no specification promises. Each runs a small kernel, whose plain function is the oracle.

mod arithmetic;
pub(super) mod flag;

pub(super) use arithmetic::measure as arithmetic;

use super::Gpu;
use super::tuning::Tuning;
use super::walker::{Outcome, Walker};
use crate::Error;
use crate::device::backend::{Job, RunControl};
use crate::prelude::*;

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
