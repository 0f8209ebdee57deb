//! Kernels whose results show any lost or repeated work.

use kernel_runtime::prelude::*;

#[kernel]
pub fn churn(values: &mut [u32], rounds: u32) {
    for_save!(round, 0..rounds, {
        #[parallel]
        for i in 0..values.len() {
            values[i] = values[i].wrapping_mul(31).wrapping_add(round ^ i as u32);
        }
    });
}

/// Fails if `from` is shorter than `to`.
#[kernel]
pub fn mix(from: &[u32], to: &mut [u32]) {
    #[parallel]
    for i in 0..to.len() {
        to[i] = to[i].rotate_left(5).wrapping_add(from[i]);
    }
}

#[kernel]
pub fn running_sum(values: &mut [u32]) -> u32 {
    let mut sum = 0u32;
    for_save!(i, 0..values.len(), {
        sum = sum.wrapping_add(values[i]);
        values[i] = sum;
    });
    sum
}

#[kernel]
pub fn total(values: &[u32]) -> u32 {
    let mut sum = 0u32;
    #[parallel]
    for i in 0..values.len() {
        sum ^= values[i].wrapping_mul(i as u32 | 1);
    }
    sum
}

/// It pauses in both inner loops, and can stop halfway through the first.
#[kernel]
pub fn wind(values: &mut [u32], rounds: u32) {
    #[parallel]
    for i in 0..values.len().min(20) {
        for_save!(round, 0..rounds, {
            values[i] = values[i].wrapping_mul(31).wrapping_add(round);
        });
        let mut left = rounds;
        while left != 0 {
            (values[i], left) = (values[i].rotate_left(3) ^ left, left - 1);
        }
    }
}
