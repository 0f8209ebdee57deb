//! Checkpoints inside parallel iterations, at which a task is moved and saved with many of them half done.

use crate::inputs::integers;
use harness::{Target, attempt, check};
use kernel_runtime::prelude::*;
use std::time::Duration;

const SOURCE: &str = include_str!("half_done.rs");

#[kernel]
fn stir(x: &mut [i32], counts: &mut [u32], width: usize, rounds: u32) -> (i64, u8) {
    let (mut total, mut most, mut seen, weights) = (0, 0, [0u16; 4], [x[0], x[1], 3]);
    #[parallel]
    for row in 0..x.len() / width {
        #[parallel]
        for column in 0..width {
            let (at, mut recent, mut wide, mut is_odd) = (row * width + column, [1i8; 3], 0.5f64, false);
            total += 1;
            for_save!(round, 0..rounds + column as u32, {
                recent[round as usize % 3] += (x[at] * weights[round as usize % 3]) as i8;
                (x[at], is_odd) = (x[at] * 3 + recent[1] as i32, !is_odd);
                total += x[at] as i64;
                if is_odd {
                    let before = wide;
                    checkpoint!();
                    wide = before * 0.5 + recent[0] as f64;
                }
            });
            if x[at] % 3 == 0 {
                continue;
            }
            counts[recent[2] as usize % 4] += 1;
            checkpoint!();
            seen[at % 4] += 1;
            most = most.max(wide as u8);
        }
    }
    (total + seen[1] as i64, most)
}

pub fn moved(on: &Target) {
    on.until_stopped(|on, scale| {
        let (n, rounds) = on.size((6, 3), (17 * 19, 503 * scale as u32));
        check!(on, stir(&mut integers(n), &mut [0; 4], on.size(3, 19), rounds));
    });
}

#[kernel]
fn fail_in_turn(x: &mut [u64], rounds: &[u64]) {
    #[parallel]
    for i in 0..rounds.len() {
        let mut bits = 0u64;
        for_save!(round, 0..rounds[i], {
            bits = bits.rotate_left(5) ^ round;
        });
        x[i * i] = bits;
    }
}

/// A later iteration fails while the one whose fault counts is half done.
pub fn first_fault(on: &Target) {
    let long = on.size(20, 2_000_000);
    for seed in 0..on.size(1, 4) {
        let rounds = [long, long, long, 3 * long, long, 0, long, 0];
        assert!(attempt!(on.disturbed(seed), fail_in_turn(&mut [0; 9], &rounds)).is_err());
    }
}

#[kernel]
fn orbit(x: &mut [u64], rounds: u64) -> u64 {
    let mut all = 0;
    #[parallel]
    for bits in x {
        for_save!(round, 0..rounds, {
            *bits = bits.rotate_left(7) * 3 + round;
        });
        all ^= *bits;
    }
    all
}

/// The file, and its number of half-done iterations.
fn save(task: &Task<u64>) -> Option<(tempfile::NamedTempFile, u64)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    task.snapshot(&file).ok()?;
    let bytes = std::fs::read(&file).unwrap();
    let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    let count = if word(8) == 2 { word(128 + 8 * word(12) as usize + word(56) as usize) } else { 0 };
    Some((file, count.into()))
}

/// Iterations that never end are saved and moved all the same, and others finish from a file on each device.
pub fn saved(on: &Target) {
    let (rt, first) = on.device().unwrap();
    let devices: Vec<_> = on.rotations().map(|target| target.device().unwrap().1.clone()).collect();
    let initial: Vec<u64> = (0..300).collect();
    let mut x = rt.buffer(&initial).unwrap();
    let endless = rt.submit(orbit_task(&mut x, u64::MAX).on(first)).unwrap();
    for device in devices.iter().filter(|device| !device.kind().starts_with("fpga")) {
        endless.resume_on(device).unwrap();
        while save(&endless).unwrap().1 == 0 || endless.device().as_ref() != Some(device) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    // It need not wait for a task of its own priority that has taken its place.
    endless.suspend().unwrap();
    let other =
        rt.submit(orbit_task(&mut rt.zeros(1).unwrap(), u64::MAX).on(&endless.device().unwrap())).unwrap();
    assert!(save(&endless).is_some());
    [other, endless].iter().for_each(Task::cancel);

    for rounds in (12..32).map(|power| 1 << power) {
        let mut x = rt.buffer(&initial).unwrap();
        let task = rt.submit(orbit_task(&mut x, rounds).on(first)).unwrap();
        std::thread::sleep(Duration::from_micros(200));
        let Some((file, _)) = std::iter::from_fn(|| save(&task)).find(|(_, count)| *count > 0) else {
            continue;
        };
        let mut expected = initial.clone();
        let all = orbit(&mut expected, rounds);
        assert_eq!((task.wait().unwrap(), x.to_vec().unwrap()), (all, expected.clone()));
        for device in &devices {
            let task = rt.submit(orbit_task(&mut x, 0).restore(&file).unwrap().on(device)).unwrap();
            assert_eq!(
                (task.wait().unwrap(), x.to_vec().unwrap()),
                (all, expected.clone()),
                "on {}",
                device.name()
            );
        }
        return;
    }
    panic!("no iteration was ever saved half done");
}
