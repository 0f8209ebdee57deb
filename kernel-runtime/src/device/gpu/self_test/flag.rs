//! Finds a way to raise the stop flag that a running dispatch sees.

use super::{churn_task, run};
use crate::Error;
use crate::device::gpu::Gpu;
use crate::device::gpu::stop::{StopFlag, StopMethod};
use crate::device::gpu::tuning::Tuning;
use crate::device::gpu::walker::Outcome;
use std::time::Duration;

/// A flag is given up after this many long loops that it might have interrupted.
const MOST_MISSES: u32 = 5;

/// Gives the device the first flag that a running dispatch sees, or else leaves it with short dispatches.
pub fn choose(gpu: &mut Gpu) -> Result<(), Error> {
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
        if is_seen(gpu)? {
            break;
        }
        gpu.slots[0].flag = fallback;
    }
    Ok(())
}

pub fn is_seen(gpu: &Gpu) -> Result<bool, Error> {
    let facts = gpu.driver.facts();
    // A software device competes for cores with the thread that raises the flag.
    let (waves, rounds, patience) = if facts.software { (16, 16, 200) } else { (128, 64, 20) };
    search(
        facts.resident_invocations.saturating_mul(waves),
        Duration::from_millis(patience),
        |count, slice| Ok(run(gpu, Tuning { slice, ..gpu.tuning }, churn_task(count, rounds))?.1),
    )
}

/// Runs ever longer loops, each with a slice that it should overrun, and says whether one was interrupted.
fn search(
    mut count: u32,
    patience: Duration,
    mut run: impl FnMut(u32, Duration) -> Result<Outcome, Error>,
) -> Result<bool, Error> {
    let (mut slice, mut misses) = (Duration::from_micros(300), 0);
    while misses < MOST_MISSES {
        let Outcome { device_time, interrupted, has_halted } = run(count, slice)?;
        if interrupted {
            return Ok(true);
        }
        let is_long = device_time > patience || count == u32::MAX;
        if is_long && !has_halted {
            // A longer loop could have the device reset. If this one did not far outlast its slice, it shows nothing.
            misses += u32::from(slice <= device_time / 2);
            slice = slice.min(device_time / 4);
        } else {
            // Another program's turn on the device may outlast the slice, and the flag is then up before the loop begins.
            misses += u32::from(is_long);
            (count, slice) = (count.saturating_mul(4), slice.max(device_time));
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_millis(200);

    /// Searches on a simulated device, where an iteration takes 1 us and the first loops start late by `delays`, in ms.
    /// Also gives the longest loop.
    fn simulate(sees_flag: bool, delays: &[u64]) -> (bool, Duration) {
        let (mut delays, mut longest) = (delays.iter(), Duration::ZERO);
        let found = search(1000, PATIENCE, |count, slice| {
            let start = Duration::from_millis(delays.next().copied().unwrap_or(0));
            let work = Duration::from_micros(count.into());
            longest = longest.max(work);
            let has_halted = sees_flag && slice < start + work;
            Ok(Outcome { device_time: start + work, interrupted: has_halted && slice > start, has_halted })
        });
        (found.unwrap(), longest)
    }

    #[test]
    fn a_flag_is_found_however_late_the_first_loops_start() {
        let delays = [0, 1, 30, 250, 900, 5000];
        for delays in delays.iter().flat_map(|&a| delays.iter().flat_map(move |&b| delays.map(|c| [a, b, c])))
        {
            assert!(simulate(true, &delays).0, "{delays:?}");
        }
    }

    #[test]
    fn a_flag_that_is_not_seen_is_given_up_before_a_loop_is_very_long() {
        for delays in [&[][..], &[150, 150, 150], &[900]] {
            let (found, longest) = simulate(false, delays);
            assert!(!found && longest < 4 * PATIENCE, "{delays:?}: {longest:?}");
        }
    }
}
