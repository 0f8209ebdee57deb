//! Branches, loops and their headers.

use crate::inputs::integers;
use harness::{Target, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("control.rs");

#[kernel]
mod matching {
    #[derive(Clone, Copy, PartialEq)]
    enum Band {
        Low = 3,
        Middle,
        High = 10,
    }

    const LIMIT: i32 = 500;

    fn band(value: i32) -> Band {
        match value {
            i32::MIN..0 => Band::Low,
            0..=LIMIT => Band::Middle,
            _ => Band::High,
        }
    }

    #[kernel]
    pub fn classify(x: &[i32], out: &mut [[i32; 4]]) {
        #[parallel]
        for i in 0..x.len() {
            out[i][0] = match x[i] {
                0 | 2 | -1 => 0,
                small @ 2..=9 => small,
                even if even % 2 == 0 && even > 0 => even / 2,
                ..-500 => -2,
                other => 3 * other + 1,
            };
            out[i][1] = match band(x[i]) {
                Band::Low | Band::High if i % 3 == 0 => -1,
                band => band as i32,
            };
            out[i][2] = match (x[i] > 0, i % 3) {
                (true, 0) => 1,
                (false, 0 | 1) => 2,
                (_, rest) => 10 + rest as i32,
            };
            out[i][3] = matches!(x[i], -100..=100) as i32 + 2 * (band(x[i]) == Band::Middle) as i32;
        }
    }
}
use matching::*;

pub fn match_patterns(on: &Target) {
    let x = [&[0, 1, -1, 2, 9, 10, 500, 501, -500, -501, i32::MIN, i32::MAX], &integers(21)[..]].concat();
    check!(on, classify(&x, &mut vec![[0; 4]; x.len()]));
}

#[kernel]
fn optional(x: &[i32], picks: &[u32], out: &mut [[i32; 4]]) {
    fn quarter(value: i32) -> Option<i32> {
        let half = (value % 2 == 0).then_some(value / 2)?;
        if half % 2 == 0 { Some(half / 2) } else { None }
    }
    #[parallel]
    for i in 0..picks.len() {
        let pick = picks[i] as usize;
        out[i][0] = if let Some(&value) = x.get(pick) { value } else { -1 };
        out[i][1] = match pick.checked_sub(2).and_then(|before| x.get(before)) {
            Some(value) if *value > 0 => *value,
            Some(_) => 0,
            None => -1,
        };
        let Some(value) = x.get(pick / 2).copied() else { continue };
        out[i][2] = quarter(value).map_or(-7, |quarter| quarter + 1);
        let mut rest = Some(value);
        while let Some(value) = rest {
            out[i][3] += 1;
            rest = value.checked_mul(50).filter(|product| *product != 0);
        }
    }
}

pub fn options(on: &Target) {
    let picks = [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, u32::MAX];
    check!(on, optional(&[8, -6, 0, 12, 5], &picks, &mut [[0; 4]; 11]));
    check!(on, optional(&[], &picks, &mut [[0; 4]; 11]));
}

#[kernel]
fn jumps(x: &[i32], out: &mut [[i32; 3]]) {
    #[parallel]
    'cells: for i in 0..out.len() {
        let mut total = 0;
        'rows: for row in 0..6 {
            let mut column = 0;
            while column < 6 {
                column += 1;
                match x[(i + row * 6 + column) % x.len()].rem_euclid(23) {
                    0 => continue 'cells,
                    1 => break 'rows,
                    2..=4 => continue 'rows,
                    5..=7 => break,
                    8..=12 => continue,
                    step => total += step,
                }
                total += 100;
            }
            total += 10_000;
        }
        out[i][0] = total;
        let mut n = i as u32 + 1;
        let mut steps = 0;
        out[i][1] = loop {
            if n == 1 {
                break steps;
            }
            n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
            steps += 1;
        };
        out[i][2] = 'found: {
            for j in 0..i.min(x.len()) {
                if x[j] > 30 * i as i32 {
                    break 'found j as i32;
                }
            }
            let fallback = { total + 1 };
            -fallback
        };
    }
}

pub fn labelled_jumps(on: &Target) {
    check!(on, jumps(&integers(101), &mut vec![[0; 3]; on.size(26, 700)]));
}

#[kernel]
fn ranges(from: i8, to: i8, step: usize, out: &mut [i64]) {
    fn mix(hash: &mut i64, value: i64) {
        *hash = *hash * 31 + value + 1;
    }
    for i in from..to {
        mix(&mut out[0], i as i64);
    }
    for i in from..=to {
        mix(&mut out[1], i as i64);
    }
    for i in (from..to).rev() {
        mix(&mut out[2], i as i64);
    }
    for i in (from..=to).step_by(step) {
        mix(&mut out[3], i as i64);
    }
    for i in (from..to).step_by(step).rev() {
        mix(&mut out[4], i as i64);
    }
    for i in (from..=to).rev().step_by(step) {
        mix(&mut out[5], i as i64);
    }
    for i in from as u8..=to as u8 {
        mix(&mut out[6], i as i64);
    }
    for i in u64::MAX - step as u64 % 4..=u64::MAX {
        mix(&mut out[7], i as i64);
    }
    for_save!(i, from..to, {
        mix(&mut out[8], i as i64);
    });
    // The bounds are read once, and the variable is a copy.
    let mut end = to as i32;
    #[allow(clippy::mut_range_bound)]
    for mut i in 0..end {
        end -= 1;
        i *= 2;
        mix(&mut out[9], (i + end) as i64);
    }
}

pub fn range_headers(on: &Target) {
    for (from, to, step) in
        [(-3, 9, 1), (2, 11, 3), (5, 5, 2), (7, 2, 1), (-128, 127, 51), (120, -1, usize::MAX)]
    {
        check!(on, ranges(from, to, step, &mut [0; 10]));
    }
}

#[kernel]
fn iterate(x: &[i32], y: &mut [i32], pairs: &mut [i32]) -> (i32, usize, bool, Option<usize>) {
    for (index, value) in y.iter_mut().enumerate() {
        *value += index as i32;
    }
    for (target, &source) in y.iter_mut().zip(x.iter().rev()) {
        *target ^= source;
    }
    for (pair, triple) in pairs.chunks_exact_mut(2).zip(x.chunks_exact(3)) {
        pair[0] = triple[0] - triple[2];
        pair[1] = triple.iter().sum();
    }
    let mut total = 0;
    for window in x.windows(2).skip(1).step_by(2).take(5) {
        total = total * 3 + window[1] - window[0];
    }
    for (index, chunk) in x.chunks(4).enumerate().rev() {
        total = total * 3 + (index * chunk.len()) as i32;
    }
    total += x.iter().map(|value| value * 2).fold(1, |folded, value| folded * 5 + value);
    (
        total,
        x.iter().filter(|value| **value > 0).count(),
        x.iter().all(|&value| value < 900),
        x.iter().position(|&value| value < -500),
    )
}

#[kernel]
fn iterate_parallel(x: &[i32], y: &mut [i32], pairs: &mut [i32]) {
    #[parallel]
    for (index, value) in y.iter_mut().enumerate() {
        *value += index as i32;
    }
    #[parallel]
    for (target, &source) in y.iter_mut().zip(x.iter().rev()) {
        *target ^= source;
    }
    #[parallel]
    for (pair, triple) in pairs.chunks_exact_mut(2).zip(x.chunks_exact(3)) {
        pair[0] = triple[0] - triple[2];
        pair[1] = triple[1];
    }
    #[parallel]
    for i in (1..=y.len()).rev().step_by(2) {
        y[i - 1] *= 3;
    }
}

pub fn iterator_headers(on: &Target) {
    for (x, y, pairs) in
        [(0, 0, 0), (1, 2, 1), (17, 9, 7), (8, 20, 12), on.size((5, 0, 3), (7001, 6007, 4001))]
    {
        check!(on, iterate(&integers(x), &mut integers(y), &mut vec![0; pairs]));
        check!(on, iterate_parallel(&integers(x), &mut integers(y), &mut vec![0; pairs]));
    }
}

#[kernel]
fn order(x: &mut [i32]) -> (i32, i32, bool) {
    fn next(counter: &mut i32) -> i32 {
        *counter += 1;
        *counter
    }
    let mut n = 0;
    let sum = n + next(&mut n) * 10 + n * 100;
    x[next(&mut n) as usize] = next(&mut n);
    x[next(&mut n) as usize] += next(&mut n);
    let old = x[0] + {
        x[0] = 50;
        x[0]
    };
    let lazy = next(&mut n) < 0 && next(&mut n) > 0 || next(&mut n) > 0 || next(&mut n) > 0;
    let eager = (next(&mut n) < 0) & (next(&mut n) > 0);
    (sum + old, n, lazy ^ eager)
}

pub fn order_of_evaluation(on: &Target) {
    let mut x = [1; 6];
    assert_eq!(check!(on, order(&mut x)), (161, 9, true));
    assert_eq!(x, [50, 1, 1, 2, 1, 5]);
}

#[kernel]
#[allow(clippy::never_loop)]
fn leaves_in_first_round(x: &mut [u32], rounds: usize) {
    for row in 0..x.len() {
        for _ in row % 2..rounds + x[0] as usize % 2 {
            checkpoint!();
            x[row] += 1;
            for _ in 0..rounds {
                #[parallel]
                for i in 1..x.len() {
                    x[i] *= 3;
                }
                break;
            }
            break;
        }
    }
}

/// Nothing reads such a loop's counter or end after the stop, but a resumed run must still get inside.
pub fn loops_that_never_repeat(on: &Target) {
    check!(on.disturbed(1), leaves_in_first_round(&mut [1, 2, 3, 4], 2));
}

#[kernel]
#[allow(clippy::reversed_empty_ranges, unused_variables)]
fn never_enters(bytes: &[u8], x: &[f32], #[specialize] end: usize) -> u16 {
    fn nearly(value: u32) -> f32 {
        checkpoint!();
        if value as i32 != -1 { value as f32 } else { value as f32 - 7.0 }
    }
    let differs = (bytes[5] as f32 != x[0]) as u16;
    let unused = 0.5 / bytes[5] as f64;
    for _ in (2..=0usize).step_by(2) {
        let unused = !(nearly(x[4] as u32) as u16);
    }
    for _ in 0..end {
        let unused = !(nearly(x[4] as u32) as u16);
    }
    differs
}

/// Such a loop still has a place to resume, which no run reaches.
pub fn loops_that_never_start(on: &Target) {
    assert_eq!(check!(on, never_enters(&[3; 6], &[2.0; 5], 0)), 1);
}
