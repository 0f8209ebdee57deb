//! Where the plain function panics, the task fails with the same file, line and values.

use crate::inputs::integers;
use harness::{Target, attempt, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("faults.rs");

#[kernel]
mod failing {
    const TABLE: [i32; 3] = [4, 5, 6];

    fn nested(x: &[i32], at: usize) -> i32 {
        x[at]
    }

    fn fail(kind: u32, x: &[i32], a: i32, b: i32) -> i32 {
        let local = [[a, b], [b, a], [0, 1]];
        match kind {
            0 => x[a as usize],
            1 => nested(&x[1..], a as usize),
            2 => local[a as usize][b as usize],
            3 => TABLE[a as usize],
            4 => a / b,
            5 => a % b,
            6 => (a as u8 / b as u8) as i32,
            7 => (a as i64 * (1 << 32) / b as i64) as i32,
            8 => x[a as usize..b as usize].len() as i32,
            9 => {
                assert!(a < b);
                assert!(a + 1 < b, "{a} is too close to {}", b);
                1
            }
            10 => a.checked_add(b).unwrap(),
            11 => panic!("gave up at {a} and {}", b as f32 / 2.0),
            12 => {
                // Nothing uses this value, but the plain function still panics.
                let _ = x[a as usize] / b;
                0
            }
            _ => unreachable!(),
        }
    }

    #[kernel]
    pub fn fail_once(kind: u32, x: &[i32], a: i32, b: i32) -> i32 {
        fail(kind, x, a, b)
    }

    #[kernel]
    pub fn fail_in_iteration(kind: u32, x: &[i32], a: i32, b: i32, at: usize, out: &mut [i32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = if i == at { fail(kind, x, a, b) } else { 1 };
        }
    }
}
use failing::*;

pub fn every_kind(on: &Target) {
    let x = [1, 2, 3, 4];
    let failing = [
        (0, 4, 0),
        (0, -1, 0),
        (1, 3, 0),
        (2, 3, 0),
        (2, 0, 2),
        (3, 3, 0),
        (4, 7, 0),
        (4, i32::MIN, -1),
        (5, 7, 0),
        (5, i32::MIN, -1),
        (6, 7, 256),
        (7, i32::MIN, -1),
        (8, 1, 5),
        (8, 3, 2),
        (9, 2, 2),
        (9, -3, -2),
        (10, i32::MAX, 1),
        (11, -4, 3),
        (12, 4, 1),
        (12, 0, 0),
        (13, 0, 0),
    ];
    let length = on.size(3, 1500);
    for (index, (kind, a, b)) in failing.into_iter().enumerate() {
        assert!(attempt!(on, fail_once(kind, &x, a, b)).is_err());
        assert!(
            attempt!(on, fail_in_iteration(kind, &x, a, b, index * 499 % length, &mut vec![0; length]))
                .is_err()
        );
    }
    for kind in (0..=10).chain([12]) {
        let (a, b) = if kind == 9 { (1, 3) } else { (1, 1) };
        check!(on, fail_once(kind, &x, a, b));
        check!(on, fail_in_iteration(kind, &x, a, b, length - 1, &mut vec![0; length]));
    }
}

#[kernel]
fn copy_shifted(x: &[i32], shift: usize, n: usize, out: &mut [i32]) {
    #[parallel]
    for i in 0..n {
        out[i] = x[i + shift];
    }
}

/// The checks that a launch can settle for all iterations at once.
pub fn just_out_of_range(on: &Target) {
    let n = on.size(10, 70_001);
    let (x, out) = (integers(n + 2), vec![0; n]);
    check!(on, copy_shifted(&x, 2, n, &mut out.clone()));
    assert!(attempt!(on, copy_shifted(&x, 3, n, &mut out.clone())).is_err());
    assert!(attempt!(on, copy_shifted(&x, 0, n + 1, &mut out.clone())).is_err());
    // Only the first index is out of range, as the others wrap.
    assert!(attempt!(on, copy_shifted(&x, usize::MAX, n, &mut out.clone())).is_err());
    // The low half of this index is in range.
    assert!(attempt!(on, copy_shifted(&x, 1 << (usize::BITS / 2), 1, &mut [0])).is_err());
    assert!(attempt!(on, copy_shifted(&[], 0, 1, &mut [0])).is_err());
    assert!(attempt!(on, copy_shifted(&x, 0, 1, &mut [])).is_err());
    check!(on, copy_shifted(&[], usize::MAX, 0, &mut []));
    assert!(attempt!(on, copy_shifted(&x, 0, usize::MAX, &mut out.clone())).is_err());
}

#[kernel]
fn search_for_ever(x: &[i32], wanted: i32, out: &mut [u32]) {
    #[parallel]
    for i in 0..out.len() {
        let mut at = i;
        while x[at] != wanted {
            at += 1;
        }
        out[i] = at as u32;
    }
}

/// The only way out of these loops is the fault.
#[kernel]
fn strides_from_lanes(strides: &[u32], limit: u32, steps: &mut [u32]) {
    #[parallel]
    for group in 0..steps.len() / 16 {
        let mut stride = [0u32; 16];
        #[parallel(lanes)]
        for lane in 0..16 {
            stride[lane] = strides[group * 16 + lane];
        }
        #[parallel(lanes)]
        for lane in 0..16 {
            let mut place = 0;
            while place < limit {
                place += stride[15 - lane];
                steps[group * 16 + lane] += 1;
            }
        }
    }
}

#[kernel]
fn collatz_steps(starts: &[u32], picks: &[u32], steps: &mut [u32]) {
    #[parallel]
    for i in 0..steps.len() {
        let mut x = starts[picks[i] as usize];
        while x != 1 {
            x = if x & 1 == 0 { x / 2 } else { 3 * x + 1 };
            steps[i] += 1;
        }
    }
}

#[kernel]
fn collatz_in_groups(starts: &[u32], picks: &[u32], steps: &mut [u32]) {
    #[parallel]
    for group in 0..steps.len() / 4 {
        let mut x = starts[picks[5 * group] as usize];
        while x != 1 {
            x = if x & 1 == 0 { x / 2 } else { 3 * x + 1 };
        }
        #[parallel(lanes)]
        for lane in 0..4 {
            let mut x = starts[picks[5 * group + 1 + lane] as usize];
            while x != 1 {
                x = if x & 1 == 0 { x / 2 } else { 3 * x + 1 };
                steps[4 * group + lane] += 1;
            }
        }
    }
}

pub fn loops_end_after_a_fault(on: &Target) {
    check!(on, strides_from_lanes(&[1; 16], 5, &mut [0; 16]));
    assert!(attempt!(on, strides_from_lanes(&[1; 15], 5, &mut [0; 16])).is_err());
    check!(on, collatz_steps(&[0, 27], &[1, 1], &mut [0; 2]));
    check!(on, collatz_in_groups(&[0, 27], &[1; 10], &mut [0; 8]));
    // The second iteration never ends, but the plain function does not reach it.
    if on.name() != "level-zero" {
        assert!(attempt!(on, collatz_steps(&[0, 27], &[2, 0], &mut [0; 2])).is_err());
        // Here it is a later lane, a whole later workgroup, or a lane of that.
        for endless in [2, 5, 7] {
            let mut picks = [1, 2, 1, 1, 1, 1, 1, 1, 1, 1];
            picks[endless] = 0;
            assert!(attempt!(on, collatz_in_groups(&[0, 27], &picks, &mut [0; 8])).is_err());
        }
    }
    let x = integers(on.size(9, 300));
    assert!(attempt!(on, search_for_ever(&x, 5000, &mut vec![0; x.len()])).is_err());
}

#[kernel]
fn between_levels(x: &[i32], rows: usize, total: usize, parts: usize, out: &mut [i32]) {
    #[parallel]
    for row in 0..rows {
        let width = total / parts;
        #[parallel]
        for column in 0..width {
            out[row * width + column] += 1;
        }
    }
    #[parallel]
    for row in 0..rows {
        let value = x[row];
        #[parallel]
        for column in 0..total {
            out[row * total + column] += value;
        }
    }
}

/// Merging a nest must not skip a check when the inner loop is empty, or make one when the outer loop is.
pub fn checks_between_levels(on: &Target) {
    check!(on, between_levels(&[1, 2], 2, 6, 2, &mut [0; 12]));
    check!(on, between_levels(&[], 0, 6, 0, &mut []));
    assert!(attempt!(on, between_levels(&[1, 2], 2, 6, 0, &mut [0; 12])).is_err());
    assert!(attempt!(on, between_levels(&[1, 2], 3, 0, 1, &mut [])).is_err());
}

#[kernel]
fn late_fault(x: &mut [i32], passes: i32) -> i32 {
    let mut total = 0;
    for pass in 0..passes {
        #[parallel]
        for i in 0..x.len() {
            x[i] += 1;
            total += 1000 / (x[i] - 1020);
        }
        assert!(pass < 30, "pass {pass} with total {total}");
    }
    total
}

/// Work that is queued behind a fault does not hide it.
pub fn fault_in_a_later_pass(on: &Target) {
    let mut x = integers(on.size(5, 2000));
    assert!(attempt!(on, late_fault(&mut x.iter().map(|x| x / 2).collect::<Vec<_>>(), 40)).is_err());
    x[3] = 1010;
    assert!(attempt!(on, late_fault(&mut x, 40)).is_err());
}
