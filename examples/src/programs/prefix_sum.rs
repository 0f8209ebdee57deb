//! Running totals. A parallel loop that reads its reduction is a scan.

use super::{Report, check_equal, launch, random_values};
use kernel_runtime::prelude::*;

/// Replaces each value with the sum of all up to it, and returns the total.
#[kernel]
pub fn prefix_sum(values: &mut [u32]) -> u32 {
    let mut sum = 0;
    #[parallel]
    for value in values {
        sum += *value;
        *value = sum;
    }
    sum
}

pub(super) fn run(rt: &Runtime, size: usize) -> anyhow::Result<Report> {
    let mut expected = random_values(size, |random| random.u32(..10));
    let mut values = rt.buffer(&expected)?;
    let (total, device_time) = launch(rt, prefix_sum_task(&mut values))?;

    check_equal(&[total], &[prefix_sum(&mut expected)])?;
    check_equal(&values.to_vec()?, &expected)?;
    Ok(Report { device_time, summary: format!("{size} values add up to {total}") })
}
