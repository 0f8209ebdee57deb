//! Local arrays and tables up to the language's limits.

use crate::inputs::integers;
use harness::{Target, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("large_arrays.rs");

#[kernel]
fn mark_one_byte(values: &mut [u32]) {
    #[parallel]
    for v in values {
        let mut t = [0u8; 70000];
        t[*v as usize] = 5;
        *v = t[2] as u32;
    }
}

#[kernel]
fn arrays_at_the_limit(keys: &[i32], out: &mut [f64]) {
    #[parallel]
    for i in 0..out.len() {
        let (mut seen, mut sums, mut places) = ([false; 4000], [[0.5f64; 250]; 250], [0usize; 2000]);
        for j in 0..40 {
            let key = keys[i + j].unsigned_abs() as usize;
            sums[key % 250][j % 3] += j as f64;
            places[key % 7] += seen[key % 13] as usize;
            seen[key % 13] = true;
        }
        out[i] = sums[keys[i + 1].unsigned_abs() as usize % 250][1] + sums[249][249] + places[i % 7] as f64;
    }
}

pub fn in_iterations(on: &Target) {
    let mut values = [2, 3];
    check!(on, mark_one_byte(&mut values));
    assert_eq!(values, [5, 0]);
    let n = on.size(1, 150);
    check!(on, arrays_at_the_limit(&integers(n + 40), &mut vec![0.0; n]));
}

#[kernel]
fn sieve_in_sequence(limit: usize) -> u32 {
    let (mut is_composite, mut count) = ([0u8; 100_000], 0);
    for_save!(half, 0..2, {
        for n in (2 + half * limit / 2)..(2 + (half + 1) * limit / 2) {
            if is_composite[n] == 0 {
                count += 1;
                (n..limit + 2).step_by(n).for_each(|multiple| is_composite[multiple] = 1);
            }
        }
    });
    count
}

#[kernel]
fn arrays_of_lanes(keys: &[i32], out: &mut [i32]) {
    #[parallel]
    for group in 0..out.len() / 8 {
        #[parallel(lanes)]
        for lane in 0..8 {
            let mut own = [1i16; 5000];
            own[keys[group + lane].unsigned_abs() as usize % 5000] -= 7;
            out[group * 8 + lane] = own[keys[group + 3].unsigned_abs() as usize % 5000] as i32;
        }
    }
}

pub fn in_sequential_code_and_lanes(on: &Target) {
    // The interpreter is too slow for it, and the FPGA shell's context too small.
    if on.device().is_some_and(|(_, device)| !device.kind().starts_with("fpga")) {
        check!(on, sieve_in_sequence(99_990));
    }
    let groups = on.size(1, 50);
    check!(on, arrays_of_lanes(&integers(groups + 8), &mut vec![0; 8 * groups]));
}

#[kernel]
mod looking_up {
    static HASHES: [u32; 16_384] = {
        let (mut table, mut at) = ([0; 16_384], 0);
        while at < 16_384 {
            table[at] = (at as u32).wrapping_mul(0x9e37_79b9);
            at += 1;
        }
        table
    };
    const SIGNED: [[i8; 3]; 101] = [[-1, 2, -128]; 101];
    static SAME: [f64; 65_536] = [0.1; 65_536];

    #[kernel]
    pub fn look_up(keys: &[i32], out: &mut [f64]) -> u32 {
        #[parallel]
        for i in 0..out.len() {
            let key = keys[i].unsigned_abs() as usize;
            out[i] = HASHES[key % 16_384] as f64 + SIGNED[key % 101][i % 3] as f64 * SAME[key % 65_536];
        }
        HASHES[16_383 - keys[0].unsigned_abs() as usize % 5]
    }
}

pub fn tables(on: &Target) {
    use looking_up::{look_up, look_up_task};
    let n = on.size(20, 50_000);
    check!(on, look_up(&integers(n), &mut vec![0.0; n]));
}
