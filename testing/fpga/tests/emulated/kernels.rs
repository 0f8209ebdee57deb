use kernel_runtime::prelude::*;

/// Safe to replay.
#[kernel]
pub fn scramble(from: &[u32], to: &mut [u32], rounds: u32) -> u32 {
    let mut sum = 0u32;
    #[parallel]
    for i in 0..to.len() {
        let mut value = from[i];
        for round in 0..rounds {
            value = (value ^ round).wrapping_mul(747_796_405).rotate_left(7);
        }
        to[i] = value;
        sum += value;
    }
    sum
}

/// Wrong if any iteration runs twice.
#[kernel]
pub fn scramble_in_place(values: &mut [u32], rounds: u32) {
    #[parallel]
    for i in 0..values.len() {
        for round in 0..rounds {
            values[i] = (values[i] ^ round).wrapping_mul(747_796_405).rotate_left(7);
        }
    }
}

#[kernel]
pub fn mix(small: i8, wide: u64, flag: bool, single: f32, double: f64) -> (f64, u64) {
    (if flag { single as f64 + double } else { 0.0 }, wide ^ small as u64)
}

/// Runs until it is cancelled, and can always be stopped.
#[kernel]
pub fn endless(out: &mut [u32]) {
    for_save!(round, 0..u32::MAX, {
        #[parallel]
        for i in 0..out.len() {
            out[i] = round;
        }
    });
}

/// Shows that a region serves a task.
pub fn assert_serves(rt: &Runtime) {
    let task = rt.submit(mix_task(-2, 5 << 40, true, 0.25, 0.1).priority(0)).unwrap();
    assert_eq!(task.wait().unwrap(), mix(-2, 5 << 40, true, 0.25, 0.1));
}
