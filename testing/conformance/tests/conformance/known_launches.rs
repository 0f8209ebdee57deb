//! Faults of launching that other kernel compilers have shipped, as written and in parallel.

use harness::{Target, attempt, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("known_launches.rs");

#[kernel]
fn stamp(start: usize, step: usize, out: &mut [u32]) {
    for i in (start..out.len()).step_by(step) {
        out[i] = i as u32;
    }
}

#[kernel]
fn stamp_parallel(start: usize, step: usize, out: &mut [u32]) {
    #[parallel]
    for i in (start..out.len()).step_by(step) {
        out[i] = i as u32;
    }
}

pub fn start_and_step(on: &Target) {
    for (start, expected) in [(2, [0, 0, 2, 0, 0, 5, 0, 0, 8, 0]), (11, [0; 10])] {
        let (mut sequential, mut parallel) = ([0; 10], [0; 10]);
        check!(on, stamp(start, 3, &mut sequential));
        check!(on, stamp_parallel(start, 3, &mut parallel));
        assert_eq!([sequential, parallel], [expected; 2]);
    }
}

#[kernel]
fn gather(src: &[i32], picks: &[u32], out: &mut [i32]) {
    for i in 0..picks.len() {
        out[i] = src[picks[i] as usize];
    }
}

#[kernel]
fn gather_parallel(src: &[i32], picks: &[u32], out: &mut [i32]) {
    #[parallel]
    for i in 0..picks.len() {
        out[i] = src[picks[i] as usize];
    }
}

pub fn index_out_of_bounds(on: &Target) {
    let sequential = attempt!(on, gather(&[10, 20], &[1, 2], &mut [0; 2]));
    let parallel = attempt!(on, gather_parallel(&[10, 20], &[1, 2], &mut [0; 2]));
    for outcome in [sequential, parallel] {
        assert_eq!(outcome.unwrap_err().message, "index out of bounds: the len is 2 but the index is 2");
    }
}

#[kernel]
fn ignores(_spare: &[f32], x: &[i32], _flag: u8, bias: i32, only_len: &[u32], out: &mut [i32]) {
    for i in 0..x.len() {
        out[i] = x[i] + bias + only_len.len() as i32;
    }
}

#[kernel]
fn ignores_parallel(_spare: &[f32], x: &[i32], _flag: u8, bias: i32, only_len: &[u32], out: &mut [i32]) {
    #[parallel]
    for i in 0..x.len() {
        out[i] = x[i] + bias + only_len.len() as i32;
    }
}

/// Arguments that the code never uses keep their places.
pub fn unused_arguments(on: &Target) {
    let mut out = [0; 2];
    check!(on, ignores(&[9.0], &[1, 2], 1, 10, &[0, 0, 0], &mut out));
    assert_eq!(out, [14, 15]);
    let mut out = [0; 2];
    check!(on, ignores_parallel(&[9.0], &[1, 2], 1, 10, &[0, 0, 0], &mut out));
    assert_eq!(out, [14, 15]);
}

#[kernel]
fn add_extras(extras: &[u32], out: &mut [u32]) {
    for i in 0..out.len() {
        out[i] += 1 + extras.len() as u32;
        for j in 0..extras.len() {
            out[i] += extras[j];
        }
    }
}

#[kernel]
fn add_extras_parallel(extras: &[u32], out: &mut [u32]) {
    #[parallel]
    for i in 0..out.len() {
        out[i] += 1 + extras.len() as u32;
        for j in 0..extras.len() {
            out[i] += extras[j];
        }
    }
}

pub fn empty_buffers(on: &Target) {
    check!(on, add_extras(&[], &mut []));
    check!(on, add_extras_parallel(&[], &mut []));
    let mut out = [5, 6];
    check!(on, add_extras(&[], &mut out));
    assert_eq!(out, [6, 7]);
    check!(on, add_extras_parallel(&[], &mut out));
    assert_eq!(out, [7, 8]);
}

#[kernel]
fn add_index(n: usize, out: &mut [u32]) {
    for i in 0..n {
        out[i] += i as u32 + 1;
    }
}

#[kernel]
fn add_index_parallel(n: usize, out: &mut [u32]) {
    #[parallel]
    for i in 0..n {
        out[i] += i as u32 + 1;
    }
}

pub fn odd_sizes(on: &Target) {
    for n in [1, 63, 65, 257, 1009] {
        let (mut sequential, mut parallel) = (vec![0; n + 1], vec![0; n + 1]);
        check!(on, add_index(n, &mut sequential));
        check!(on, add_index_parallel(n, &mut parallel));
        assert_eq!([&sequential[n - 1..], &parallel[n - 1..]], [[n as u32, 0]; 2]);
    }
}

#[kernel]
fn number_all(out: &mut [u32]) {
    for i in 0..out.len() {
        out[i] += i as u32 ^ 0x5555;
    }
}

#[kernel]
fn number_all_parallel(out: &mut [u32]) {
    #[parallel]
    for i in 0..out.len() {
        out[i] += i as u32 ^ 0x5555;
    }
}

pub fn more_than_65535_groups(on: &Target) {
    let mut out = vec![0; on.size(300, 65_536 * 256 + 3)];
    check!(on, number_all_parallel(&mut out));
    assert_eq!(out.last(), Some(&on.size(299 ^ 0x5555, 16_799_063)));
    // One GPU invocation would take seconds over all of it.
    check!(on, number_all(&mut vec![0; on.size(300, 200_003)]));
}

#[kernel]
mod signed {
    const STEP: u32 = 1;

    #[kernel]
    pub fn halve(v: &mut [i32]) {
        v[0] >>= STEP;
    }
}

/// Two kernels that differ only in a type are not taken for one. `kernel-build` tests the rebuild after an edit.
pub fn same_body_and_name(on: &Target) {
    use signed::{halve, halve_task};
    let mut bits = [0xFFFF_FFF0_u32 as i32];
    check!(on, halve(&mut bits));
    assert_eq!(bits, [-8]);
    crate::known_numbers::halve_unsigned(on);
}

#[kernel]
fn churn(rounds: u32, out: &mut [u32]) {
    let mut s = 1u32;
    let mut done = 0;
    while done < rounds {
        s = s.wrapping_mul(747_796_405).wrapping_add(done);
        done += 1;
    }
    out[0] = s;
    out[1] = done;
}

#[kernel]
fn churn_parallel(rounds: u32, out: &mut [[u32; 2]]) {
    #[parallel]
    for i in 0..out.len() {
        let (mut s, mut done) = (1u32, 0);
        while done < rounds {
            s = s.wrapping_mul(747_796_405).wrapping_add(done);
            done += 1;
        }
        out[i] = [s, done];
    }
}

/// Some software drivers end every loop after 65,535 iterations.
pub fn long_loops(on: &Target) {
    let (mut out, mut outs) = ([0; 2], [[0; 2]; 2]);
    check!(on, churn(on.size(200, 200_000), &mut out));
    check!(on, churn_parallel(on.size(200, 200_000), &mut outs));
    assert_eq!(outs, [on.size(out, [2_807_121_505, 200_000]); 2]);
    assert_eq!(out, outs[0]);
}
