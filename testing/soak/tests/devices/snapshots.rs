//! A running task is saved on each device and restored on each other.

use kernel_runtime::Error;
use kernel_runtime::prelude::*;
use std::time::Duration;

const WIDTH: usize = 61;
const LENGTH: usize = 47 * WIDTH;

/// Has a 2-D loop, a reduction, a local array and sequential code, and reveals any lost or repeated work.
#[kernel]
fn ripple(values: &mut [u32], width: usize, rounds: u32) -> u32 {
    let mut total = 0u32;
    let mut recent = [1u32; 4];
    for_save!(round, 0..rounds, {
        let carry = recent[round as usize % 4];
        #[parallel]
        for row in 0..values.len() / width {
            #[parallel]
            for col in 0..width {
                let value = values[row * width + col].wrapping_mul(31).wrapping_add(carry ^ col as u32);
                values[row * width + col] = value;
                total ^= value;
            }
        }
        for_save!(col, 1..width, {
            values[col] = values[col].wrapping_add(values[col - 1]);
        });
        recent[round as usize % 4] = values[width - 1].wrapping_add(total);
    });
    total
}

/// Suspends a task once it has been stopped in mid-run on `device`, unless it finishes first.
fn stop_on(task: &Task<u32>, device: &Device) -> Result<bool, Error> {
    let mut pause = Duration::from_micros(200);
    // The first stop may come while a driver is still compiling, before any work.
    for _ in 0..2 {
        let before = task.stats().preemptions;
        while task.stats().preemptions == before && !task.is_finished() {
            task.resume_on(device)?;
            std::thread::sleep(pause);
            task.suspend()?;
            pause += pause / 2;
        }
    }
    Ok(!task.is_finished())
}

#[test]
fn every_direction_gives_the_plain_result() -> Result<(), Error> {
    let (rt, file) =
        (Runtime::builder().devices(&crate::DEVICES).build()?, tempfile::NamedTempFile::new().unwrap());
    let devices = rt.devices();
    for device in devices {
        rt.submit(ripple_task(&mut rt.zeros(LENGTH)?, WIDTH, 1).on(device))?.wait()?;
    }
    for (from, to) in devices.iter().flat_map(|from| devices.iter().map(move |to| (from, to))) {
        for rounds in (4..).map(|power| 1 << power).take_while(|_| from != to) {
            let (mut values, mut restored) = (rt.zeros(LENGTH)?, rt.zeros(LENGTH)?);
            let task = rt.submit(ripple_task(&mut values, WIDTH, rounds).on(from))?;
            if !stop_on(&task, from)? {
                continue;
            }
            task.snapshot(&file)?;
            task.cancel();
            let copy = rt.submit(ripple_task(&mut restored, 1, 0).restore(&file)?.on(to))?;

            let mut expected = vec![0; LENGTH];
            let total = ripple(&mut expected, WIDTH, rounds);
            assert!(copy.wait()? == total && restored.to_vec()? == expected, "restoring from {from} on {to}");
            break;
        }
    }
    Ok(())
}
