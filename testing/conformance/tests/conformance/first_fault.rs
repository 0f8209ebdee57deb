//! Where several iterations fail, the task fails as the plain function does: with the first.

use harness::{Target, attempt};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("first_fault.rs");

/// Indices below 8, apart from those at `bad` places, each of which is out of range in its own way.
fn picks(length: usize, bad: impl IntoIterator<Item = usize>) -> Vec<u32> {
    let mut picks: Vec<u32> = (0..length as u32).map(|place| place % 8).collect();
    bad.into_iter().for_each(|place| picks[place] = 9 + place as u32);
    picks
}

#[kernel]
fn two_gathers(table: &[i32], first: &[u32], second: &[u32], out: &mut [i32]) {
    #[parallel]
    for i in 0..out.len() {
        let early = table[first[i] as usize];
        out[i] = early + table[second[i] as usize];
    }
}

#[kernel]
fn gather_after_a_store(table: &[i32], first: &[u32], second: &[u32], out: &mut [i32]) {
    #[parallel]
    for i in 0..out.len() {
        out[i] += table[first[i] as usize];
        out[i] *= table[second[i] as usize];
    }
}

/// An invocation weaves iterations that are a workgroup apart, and a later one fails at an earlier check.
pub fn among_woven_iterations(on: &Target) {
    let (n, table) = (on.size(2100, 300_001), [1; 8]);
    for (late, early) in [(n / 2, n / 2 + 256), (3, 259), (255, 256), (n - 2, n - 1)] {
        let (first, second) = (picks(n, (early..n).step_by(3)), picks(n, (late..n).step_by(5)));
        assert!(attempt!(on, two_gathers(&table, &first, &second, &mut vec![0; n])).is_err());
        assert!(attempt!(on, gather_after_a_store(&table, &first, &second, &mut vec![0; n])).is_err());
    }
}

#[kernel]
fn two_gathers_in_rows(table: &[i32], first: &[u32], second: &[u32], out: &mut [i32], width: usize) {
    #[parallel]
    for row in 0..out.len() / width {
        #[parallel]
        for column in 0..width {
            let at = row * width + column;
            let early = table[first[at.max(width) - width] as usize];
            out[at] = early + table[second[at] as usize];
        }
    }
}

/// The first fault is in a tile to the right of one that fails further down.
pub fn among_tiles(on: &Target) {
    let (width, height) = (on.size(140, 1001), on.size(13, 301));
    let (n, table) = (width * height, [1; 8]);
    for (row, column) in [(1, width - 1), (height / 2, 0), (height - 3, 130)] {
        let late = row * width + column;
        let (first, second) = (picks(n, (row * width..n).step_by(7)), picks(n, (late..n).step_by(11)));
        assert!(attempt!(on, two_gathers_in_rows(&table, &first, &second, &mut vec![0; n], width)).is_err());
    }
}

#[kernel]
fn gathers_in_lanes(table: &[i32], first: &[u32], second: &[u32], out: &mut [i32]) {
    #[parallel]
    for group in 0..out.len() / 64 {
        #[parallel(lanes)]
        for lane in 0..64 {
            out[group * 64 + lane] = table[first[group * 64 + lane] as usize];
        }
        let between = table[second[group * 64 + 63] as usize];
        #[parallel(lanes)]
        for lane in 0..64 {
            out[group * 64 + lane] += between + table[second[group * 64 + lane] as usize];
        }
    }
}

pub fn among_lanes(on: &Target) {
    let (n, table) = (64 * on.size(4, 3000), [1; 8]);
    for (in_first, in_second) in [(100, 64), (130, 127), (130, 70)] {
        let (first, second) = (picks(n, in_first..n), picks(n, (in_second..n).step_by(2)));
        assert!(attempt!(on, gathers_in_lanes(&table, &first, &second, &mut vec![0; n])).is_err());
    }
}

#[kernel]
fn gather_at_last(table: &[i32], rounds: &[u32], out: &mut [i32]) {
    #[parallel]
    for i in 0..out.len() {
        let (mut left, mut state) = (rounds[i], i as u32);
        while left != 0 {
            (left, state) = (left - 1, state.wrapping_mul(31) ^ left);
        }
        out[i] = table[(state | 8) as usize];
    }
}

#[kernel]
fn gather_at_last_in_lanes(table: &[i32], rounds: &[u32], out: &mut [i32]) {
    #[parallel]
    for group in 0..out.len() / 32 {
        #[parallel(lanes)]
        for lane in 0..32 {
            let (mut left, mut state) = (rounds[group * 32 + lane], lane as u32);
            while left != 0 {
                (left, state) = (left - 1, state.wrapping_mul(31) ^ left);
            }
            out[group * 32 + lane] = table[(state | 8) as usize];
        }
    }
}

/// All later iterations have failed long before the first does.
pub fn after_a_long_loop(on: &Target) {
    let mut rounds = vec![0; on.size(64, 4096)];
    rounds[0] = on.size(4200, 100_000);
    assert!(attempt!(on, gather_at_last(&[1; 8], &rounds, &mut vec![0; rounds.len()])).is_err());
    assert!(attempt!(on, gather_at_last_in_lanes(&[1; 8], &rounds, &mut vec![0; rounds.len()])).is_err());
}
