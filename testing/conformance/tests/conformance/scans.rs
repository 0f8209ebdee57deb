//! Parallel loops that read their reductions, or assign variables from outside.

use crate::inputs::{integers, random};
use harness::{Target, attempt, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("scans.rs");

fn sizes(on: &Target) -> [usize; 4] {
    [0, 1, on.size(7, 2049), on.size(19, 300_007)]
}

#[kernel]
fn running(x: &mut [i32], peaks: &mut [f32], marks: &mut [u8]) -> (i32, f32, u64) {
    let (mut sum, mut peak, mut parity, mut count) = (5, -999.5f32, false, 0u64);
    #[parallel]
    for i in 0..x.len() {
        let v = x[i];
        sum += v;
        x[i] = sum;
        peaks[i] = peak;
        peak = peak.max(v as f32 + 0.5);
        parity ^= v > 0;
        marks[i] = parity as u8;
        count += 1;
    }
    (sum, peak, count)
}

pub fn of_several_operators(on: &Target) {
    for n in sizes(on) {
        check!(on, running(&mut integers(n), &mut vec![0.0; n], &mut vec![9; n]));
    }
}

#[kernel]
fn keep_positive(values: &[i32], positive: &mut [i32]) -> usize {
    let mut kept = 0;
    #[parallel]
    for &v in values {
        if v > 0 {
            positive[kept] = v;
            kept += 1;
        }
    }
    kept
}

#[kernel]
fn expand(values: &[i32], runs: &mut [i32]) -> u32 {
    let mut end = 0;
    #[parallel]
    for &v in values {
        let length = v as u32 % 3;
        runs[end as usize..][..length as usize].fill(v);
        end += length;
    }
    end
}

pub fn compaction(on: &Target) {
    for n in sizes(on) {
        check!(on, keep_positive(&integers(n), &mut vec![0; n]));
        check!(on, expand(&integers(n), &mut vec![0; 2 * n]));
    }
    let n = on.size(19, 10_000);
    assert!(attempt!(on, keep_positive(&integers(n), &mut vec![0; n / 8])).is_err());
    check!(on, keep_positive(&vec![1; n], &mut vec![0; n]));
    assert!(attempt!(on, keep_positive(&vec![1; n], &mut vec![0; n - 1])).is_err());
}

#[test]
fn a_compaction_with_room_for_all_needs_no_check() {
    let forms = [1000, 999].map(|room| crate::schedules::form(SOURCE, "keep_positive", &[1000, room]));
    assert_eq!(forms, ["one_pass_16_with_room", "one_pass_32"]);
}

#[kernel]
fn extremes(x: &[f32], start: f32) -> (usize, usize, bool, f32) {
    let (mut most, mut first, mut least, mut last, mut any) = (start, 0, start, 0, false);
    #[parallel]
    for i in 0..x.len() {
        if x[i] > most {
            most = x[i];
            first = i;
        }
        let v = x[i];
        if v <= least {
            (least, last) = (v, i);
        }
        any = any || x[x.len() - 1 - i] == 7.0;
    }
    (first, last, any, most + least)
}

pub fn places_of_extremes(on: &Target) {
    for n in sizes(on) {
        let x = random(n, |bits| if bits % 5 == 0 { f32::NAN } else { (bits % 999) as f32 + 1.0 });
        check!(on, extremes(&x, 500.0));
    }
    check!(on, extremes(&[1.0, 7.0, 3.0], f32::NAN));
}

#[kernel]
fn first_few(values: &[i32], out: &mut [i32]) -> usize {
    let mut kept = 0;
    #[parallel]
    for &v in values {
        if v > 0 && kept < out.len() {
            out[kept] = v;
            kept += 1;
        }
    }
    kept
}

pub fn that_depend_on_themselves(on: &Target) {
    let n = on.size(19, 5000);
    check!(on, first_few(&integers(n), &mut vec![0; n / 4]));
}

#[kernel]
fn sum_again(x: &mut [u32], passes: u32) -> u32 {
    let mut sum = 0u32;
    for _ in 0..passes {
        #[parallel]
        for v in x.iter_mut() {
            sum = sum.wrapping_add(*v);
            *v = sum;
        }
    }
    sum
}

pub fn scans_stop(on: &Target) {
    crate::settings::until_stopped_in_small_loops(on, |on, scale| {
        check!(on, sum_again(&mut random(on.size(11, 600_011), |bits| bits as u32), 2 * scale as u32));
    });
}

#[kernel]
fn integrate(x: &[f32], sums: &mut [f32], passes: u32) -> f32 {
    let mut sum = 0.0;
    for _ in 0..passes {
        #[parallel]
        for (v, own) in x.iter().zip(sums.iter_mut()) {
            sum += v;
            *own = sum;
        }
    }
    sum
}

/// The sums are rounded, and yet their bits are the same wherever the task stops.
pub fn float_scans_stop(on: &Target) {
    let Some((rt, device)) = on.device() else { return };
    let x = random(on.size(40, 1_100_003), |bits| (bits % 1000) as f32 / 999.0);
    let (input, mut sums) = (rt.buffer(&x).unwrap(), rt.zeros(x.len()).unwrap());
    let mut run = |stops: u32| {
        let task = rt.submit(integrate_task(&input, &mut sums, 2).on(device)).unwrap();
        (0..stops).try_for_each(|_| task.suspend().and_then(|()| task.resume())).unwrap();
        (task.wait().unwrap(), sums.to_vec().unwrap())
    };
    let (whole, exact) = (run(0), 2.0 * x.iter().map(|&v| f64::from(v)).sum::<f64>());
    assert!((f64::from(whole.0) / exact - 1.0).abs() < 1e-3, "{} for {exact}", whole.0);
    assert!((whole.1[x.len() - 1] / whole.0 - 1.0).abs() < 1e-3);
    assert!(run(20) == whole);
}
