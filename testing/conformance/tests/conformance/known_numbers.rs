//! Faults of arithmetic that other kernel compilers have shipped, as written and in parallel.

use harness::{Target, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("known_numbers.rs");

#[kernel]
fn remainders(a: &[i32], b: &[i32], int_out: &mut [i32], float_out: &mut [f32]) {
    for i in 0..a.len() {
        int_out[i] = a[i] % b[i];
        float_out[i] = a[i] as f32 % b[i] as f32;
    }
}

#[kernel]
fn remainders_parallel(a: &[i32], b: &[i32], int_out: &mut [i32], float_out: &mut [f32]) {
    #[parallel]
    for i in 0..a.len() {
        int_out[i] = a[i] % b[i];
        float_out[i] = a[i] as f32 % b[i] as f32;
    }
}

/// A remainder has its dividend's sign.
pub fn negative_remainders(on: &Target) {
    let (mut ints, mut floats) = ([0; 4], [0.0; 4]);
    check!(on, remainders(&[-7, 7, -7, -13], &[3, -3, -3, 10], &mut ints, &mut floats));
    assert_eq!((ints, floats), ([-1, 1, -1, -3], [-1.0, 1.0, -1.0, -3.0]));
    let (mut ints, mut floats) = ([0; 4], [0.0; 4]);
    check!(on, remainders_parallel(&[-7, 7, -7, -13], &[3, -3, -3, 10], &mut ints, &mut floats));
    assert_eq!((ints, floats), ([-1, 1, -1, -3], [-1.0, 1.0, -1.0, -3.0]));
}

#[kernel]
fn shifts(x: &[i32], by: &[u32], wide: &mut [i32], narrow: &mut [u32]) {
    for i in 0..x.len() {
        wide[i] = x[i].wrapping_shr(by[i]);
        narrow[i] = (((x[i] as u8) << 3) >> 3) as u32;
    }
}

#[kernel]
fn shifts_parallel(x: &[i32], by: &[u32], wide: &mut [i32], narrow: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        wide[i] = x[i].wrapping_shr(by[i]);
        narrow[i] = (((x[i] as u8) << 3) >> 3) as u32;
    }
}

/// A signed shift keeps the sign, and a narrow one drops bits.
pub fn signed_and_narrow_shifts(on: &Target) {
    let (mut wide, mut narrow) = ([0; 3], [0; 3]);
    check!(on, shifts(&[-64, -1, 255], &[2, 31, 33], &mut wide, &mut narrow));
    assert_eq!((wide, narrow), ([-16, -1, 127], [0, 31, 31]));
    let (mut wide, mut narrow) = ([0; 3], [0; 3]);
    check!(on, shifts_parallel(&[-64, -1, 255], &[2, 31, 33], &mut wide, &mut narrow));
    assert_eq!((wide, narrow), ([-16, -1, 127], [0, 31, 31]));
}

const FLOATS: [f32; 5] = [f32::NAN, -1.9, 300.5, 2147483648.0, f32::NEG_INFINITY];

#[kernel]
fn casts(x: &[f32], signed: &mut [i32], bytes: &mut [u8], long: &mut [i64]) {
    for i in 0..x.len() {
        signed[i] = x[i] as i32;
        bytes[i] = x[i] as u8;
        long[i] = x[i] as i64;
    }
}

#[kernel]
fn casts_parallel(x: &[f32], signed: &mut [i32], bytes: &mut [u8], long: &mut [i64]) {
    #[parallel]
    for i in 0..x.len() {
        signed[i] = x[i] as i32;
        bytes[i] = x[i] as u8;
        long[i] = x[i] as i64;
    }
}

/// A cast to an integer saturates, and sends NaN to zero.
pub fn saturating_casts(on: &Target) {
    let (mut signed, mut bytes, mut long) = ([1; 5], [1; 5], [1; 5]);
    check!(on, casts(&FLOATS, &mut signed, &mut bytes, &mut long));
    assert_eq!((signed, bytes), ([0, -1, 300, i32::MAX, i32::MIN], [0, 0, 255, 255, 0]));
    assert_eq!(long, [0, -1, 300, 2147483648, i64::MIN]);
    let (mut signed, mut bytes, mut long) = ([1; 5], [1; 5], [1; 5]);
    check!(on, casts_parallel(&FLOATS, &mut signed, &mut bytes, &mut long));
    assert_eq!((signed, bytes), ([0, -1, 300, i32::MAX, i32::MIN], [0, 0, 255, 255, 0]));
    assert_eq!(long, [0, -1, 300, 2147483648, i64::MIN]);
}

#[allow(clippy::neg_cmp_op_on_partial_ord)]
#[kernel]
fn compare(a: &[f32], b: &[f32], out: &mut [u32]) {
    for i in 0..a.len() {
        out[i] = (a[i] != b[i]) as u32 + 2 * (!(a[i] < b[i])) as u32 + 4 * (a[i] >= b[i]) as u32;
    }
}

#[allow(clippy::neg_cmp_op_on_partial_ord)]
#[kernel]
fn compare_parallel(a: &[f32], b: &[f32], out: &mut [u32]) {
    #[parallel]
    for i in 0..a.len() {
        out[i] = (a[i] != b[i]) as u32 + 2 * (!(a[i] < b[i])) as u32 + 4 * (a[i] >= b[i]) as u32;
    }
}

/// Only `!=` is true of NaN.
pub fn comparisons_with_nan(on: &Target) {
    let mut out = [0; 3];
    check!(on, compare(&[f32::NAN, 1.0, 0.0], &[2.0, 2.0, -0.0], &mut out));
    assert_eq!(out, [3, 1, 6]);
    let mut out = [0; 3];
    check!(on, compare_parallel(&[f32::NAN, 1.0, 0.0], &[2.0, 2.0, -0.0], &mut out));
    assert_eq!(out, [3, 1, 6]);
}

#[allow(clippy::unnecessary_cast)]
#[kernel]
fn literals(real: &mut [f64], whole: &mut [u64]) {
    let tenth = 0.1;
    real[0] = tenth;
    real[1] = (16_777_217.0 - 16_777_216.0) as f64;
    let bit = 1;
    let shifted = bit << 40;
    whole[0] = shifted;
}

/// A literal's type may come from a later line.
pub fn literal_types(on: &Target) {
    let (mut real, mut whole) = ([0.0; 2], [0]);
    check!(on, literals(&mut real, &mut whole));
    assert_eq!((real, whole), ([0.1, 1.0], [1 << 40]));
}

#[kernel]
fn peak(x: &[f32], best: &mut [f32], floor: &mut [i32]) {
    let mut m = f32::NEG_INFINITY;
    for i in 0..x.len() {
        if x[i] > m {
            m = x[i];
        }
    }
    best[0] = m;
    floor[0] = -2147483648;
}

#[kernel]
fn peak_parallel(x: &[f32], best: &mut [f32], floor: &mut [i32]) {
    let mut m = f32::NEG_INFINITY;
    #[parallel]
    for i in 0..x.len() {
        m = m.max(x[i]);
    }
    best[0] = m;
    floor[0] = -2147483648;
}

pub fn extreme_constants(on: &Target) {
    for (x, expected) in [(&[-8.0, -3.0, -5.0][..], -3.0), (&[], f32::NEG_INFINITY)] {
        let (mut best, mut floor) = ([0.0], [0]);
        check!(on, peak(&x, &mut best, &mut floor));
        assert_eq!((best, floor), ([expected], [i32::MIN]));
        check!(on, peak_parallel(&x, &mut [0.0], &mut [0]));
    }
}

#[kernel]
mod unsigned {
    const STEP: u32 = 1;

    #[kernel]
    pub fn halve(v: &mut [u32]) {
        v[0] >>= STEP;
    }
}

/// The other half of `known_launches::same_body_and_name`. The interpreter needs one name to a file.
pub(crate) fn halve_unsigned(on: &Target) {
    use unsigned::{halve, halve_task};
    let mut bits = [0xFFFF_FFF0];
    check!(on, halve(&mut bits));
    assert_eq!(bits, [2_147_483_640]);
}
