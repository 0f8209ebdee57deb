//! A cell list, as particle codes build each step: count each cell's particles, scan the counts, and deal out the slots.

use super::{Report, check_equal, launch, random_values};
use kernel_runtime::prelude::*;
use std::sync::atomic::AtomicU32;

/// Lists the particles of the unit square by cell, in any order within one. `starts` and `taken` begin as
/// `side * side` zeros, and then say where each cell's part of `sorted` starts and how long it is.
#[kernel]
pub fn list_by_cell(
    particles: &[[f32; 2]],
    side: u32,
    starts: &mut [u32],
    taken: &[AtomicU32],
    sorted: &mut [u32],
) {
    use std::sync::atomic::Ordering::Relaxed;
    let cell = |[x, y]: [f32; 2]| ((y * side as f32) as u32 * side + (x * side as f32) as u32) as usize;
    #[parallel]
    for &particle in particles {
        starts[cell(particle)] += 1;
    }
    let mut total = 0;
    #[parallel]
    for start in starts.iter_mut() {
        let count = *start;
        *start = total;
        total += count;
    }
    #[parallel]
    for (index, &particle) in particles.iter().enumerate() {
        let slot = starts[cell(particle)] + taken[cell(particle)].fetch_add(1, Relaxed);
        sorted[slot as usize] = index as u32;
    }
}

pub(super) fn run(rt: &Runtime, size: usize) -> anyhow::Result<Report> {
    let side = (size.isqrt() / 2).next_power_of_two();
    let particles = random_values(size, |random| [random.f32(), random.f32()]);
    let (on_device, mut sorted) = (rt.buffer(&particles)?, rt.zeros(size)?);
    let (mut starts, mut taken) = (rt.zeros(side * side)?, rt.zeros(side * side)?);
    let task = list_by_cell_task(&on_device, side as u32, &mut starts, &mut taken, &mut sorted);
    let ((), device_time) = launch(rt, task)?;

    let (mut expected_starts, mut expected) = (vec![0; side * side], vec![0; size]);
    let plain_taken: Vec<_> = (0..side * side).map(|_| AtomicU32::new(0)).collect();
    list_by_cell(&particles, side as u32, &mut expected_starts, &plain_taken, &mut expected);
    check_equal(&starts.to_vec()?, &expected_starts)?;
    let (mut sorted, counts) = (sorted.to_vec()?, taken.to_vec()?);
    for (&start, &count) in expected_starts.iter().zip(&counts) {
        sorted[start as usize..][..count as usize].sort_unstable();
    }
    check_equal(&sorted, &expected)?;
    let fullest = counts.iter().max().unwrap_or(&0);
    Ok(Report {
        device_time,
        summary: format!("the fullest of {side} x {side} cells has {fullest} particles"),
    })
}
