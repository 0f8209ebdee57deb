use crate::kernel;

#[kernel]
pub fn add(values: &mut [u32], amount: u32) {
    #[parallel]
    for i in 0..values.len() {
        values[i] += amount;
    }
}

#[kernel]
pub fn copy(from: &[u32], to: &mut [u32]) {
    #[parallel]
    for i in 0..to.len() {
        to[i] = from[i];
    }
}

#[kernel]
pub fn sum(values: &[u32]) -> u64 {
    let mut total = 0u64;
    #[parallel]
    for i in 0..values.len() {
        total += values[i] as u64;
    }
    total
}

/// Reveals any lost or repeated round. With `u64::MAX` rounds it runs until it is cancelled.
#[kernel]
pub fn churn(values: &mut [u32], rounds: u64) {
    for_save!(round, 0..rounds, {
        #[parallel]
        for i in 0..values.len() {
            values[i] = values[i].wrapping_mul(31).wrapping_add(round as u32);
        }
    });
}

#[kernel]
pub fn constant(value: i32) -> i32 {
    value
}
