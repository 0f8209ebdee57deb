//! Running totals in three passes: sum the blocks, add up the sums, then scan each block from its start.

use super::{Report, check_equal, launch, random_values};
use kernel_runtime::prelude::*;

pub use kernels::*;

#[kernel]
mod kernels {
    /// How many values a block has.
    pub const BLOCK: usize = 256;

    /// Replaces each value with the sum of all up to it, and returns the total. `starts` has an element for each
    /// block, the last of which may be short.
    #[kernel]
    pub fn prefix_sum(values: &mut [u32], starts: &mut [u32]) -> u32 {
        let n = values.len();
        assert!(starts.len() == n.div_ceil(BLOCK));
        #[parallel]
        for block in 0..starts.len() {
            let mut sum = 0;
            for value in &values[block * BLOCK..n.min((block + 1) * BLOCK)] {
                sum += *value;
            }
            starts[block] = sum;
        }
        let mut total = 0;
        for_save!(block, 0..starts.len(), {
            let sum = starts[block];
            starts[block] = total;
            total += sum;
        });
        #[parallel]
        for block in 0..starts.len() {
            let mut sum = starts[block];
            for value in &mut values[block * BLOCK..n.min((block + 1) * BLOCK)] {
                sum += *value;
                *value = sum;
            }
        }
        total
    }
}

pub(super) fn run(rt: &Runtime, size: usize) -> anyhow::Result<Report> {
    let mut expected = random_values(size, |random| random.u32(..10));
    let (mut values, mut starts) = (rt.buffer(&expected)?, rt.zeros(size.div_ceil(BLOCK))?);
    let (total, device_time) = launch(rt, prefix_sum_task(&mut values, &mut starts))?;

    check_equal(&[total], &[prefix_sum(&mut expected, &mut vec![0; starts.len()])])?;
    check_equal(&values.to_vec()?, &expected)?;
    Ok(Report { device_time, summary: format!("{size} values add up to {total}") })
}
