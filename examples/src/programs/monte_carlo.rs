//! Pi from random points: a reduction with no buffer at all.

use super::{Report, check_equal, launch};
use kernel_runtime::prelude::*;

/// Counts how many of `samples` random points in the unit square fall in the unit circle.
#[kernel]
pub fn count_hits(seed: u64, samples: u64) -> u64 {
    use maths::Random;

    let mut hits = 0;
    #[parallel]
    for sample in 0..samples {
        let bits = Random::at(seed, sample).bits();
        let (x, y) = ((bits >> 32) as u32 as f32 / u32::MAX as f32, bits as u32 as f32 / u32::MAX as f32);
        if x * x + y * y <= 1.0 {
            hits += 1;
        }
    }
    hits
}

pub(super) fn run(rt: &Runtime, samples: usize) -> anyhow::Result<Report> {
    let (hits, device_time) = launch(rt, count_hits_task(1, samples as u64))?;

    check_equal(&[hits], &[count_hits(1, samples as u64)])?;
    let pi = 4.0 * hits as f64 / samples as f64;
    Ok(Report { device_time, summary: format!("{samples} samples put pi at {pi:.5}") })
}
