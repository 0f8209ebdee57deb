//! Faults of control flow and naming that other kernel compilers have shipped, as written and in parallel.

use harness::{Target, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("known_control.rs");

#[kernel]
fn guarded(keys: &[u32], table: &[i32], probes: &mut [u32], out: &mut [u32]) {
    for i in 0..keys.len() {
        let k = keys[i] as usize;
        let hit = k < table.len() && {
            probes[i] += 1;
            table[k] > 0
        };
        out[i] = hit as u32;
    }
}

#[kernel]
fn guarded_parallel(keys: &[u32], table: &[i32], probes: &mut [u32], out: &mut [u32]) {
    #[parallel]
    for i in 0..keys.len() {
        let k = keys[i] as usize;
        let hit = k < table.len() && {
            probes[i] += 1;
            table[k] > 0
        };
        out[i] = hit as u32;
    }
}

/// The right operand of `&&` runs only if it is needed.
pub fn short_circuit(on: &Target) {
    let (mut probes, mut out) = ([0; 3], [0; 3]);
    check!(on, guarded(&[0, 9, 1], &[5, -5], &mut probes, &mut out));
    assert_eq!((probes, out), ([1, 0, 1], [1, 0, 0]));
    let (mut probes, mut out) = ([0; 3], [0; 3]);
    check!(on, guarded_parallel(&[0, 9, 1], &[5, -5], &mut probes, &mut out));
    assert_eq!((probes, out), ([1, 0, 1], [1, 0, 0]));
}

#[kernel]
fn grade(x: &[i32], out: &mut [i32]) {
    for i in 0..x.len() {
        let side = if x[i] < 0 { 100 } else { 200 };
        let band = match x[i] {
            0 => 1,
            1..=9 => 2,
            _ => 3,
        };
        out[i] = side + band;
    }
}

#[kernel]
fn grade_parallel(x: &[i32], out: &mut [i32]) {
    #[parallel]
    for i in 0..x.len() {
        let side = if x[i] < 0 { 100 } else { 200 };
        let band = match x[i] {
            0 => 1,
            1..=9 => 2,
            _ => 3,
        };
        out[i] = side + band;
    }
}

/// A condition still counts when every arm is a literal.
pub fn literal_arms(on: &Target) {
    let mut out = [0; 4];
    check!(on, grade(&[-4, 0, 7, 50], &mut out));
    assert_eq!(out, [103, 201, 202, 203]);
    let mut out = [0; 4];
    check!(on, grade_parallel(&[-4, 0, 7, 50], &mut out));
    assert_eq!(out, [103, 201, 202, 203]);
}

#[kernel]
fn shadow(x: &[i32], out: &mut [i32]) {
    for i in 0..x.len() {
        let v = x[i];
        let v = v + 1;
        if v > 5 {
            let v = v * 100;
            out[i] = v;
        }
        out[i] += v;
    }
}

#[kernel]
fn shadow_parallel(x: &[i32], out: &mut [i32]) {
    #[parallel]
    for i in 0..x.len() {
        let v = x[i];
        let v = v + 1;
        if v > 5 {
            let v = v * 100;
            out[i] = v;
        }
        out[i] += v;
    }
}

#[kernel]
fn shadow_saved(x: &[i32], out: &mut [i32]) -> i32 {
    context_vars!(i, v);
    let mut v = 7;
    for_save!(i, 0..x.len(), {
        v += x[i];
        {
            let v = v * 100;
            checkpoint!(v);
            out[i] = v;
        }
        out[i] += v;
    });
    v
}

pub fn shadowed_context_variable(on: &Target) {
    let mut out = [0; 2];
    assert_eq!(check!(on, shadow_saved(&[1, 9], &mut out)), 17);
    assert_eq!(out, [808, 1717]);
}

/// An inner binding hides an outer one only in its block.
pub fn shadowing(on: &Target) {
    let mut out = [0; 2];
    check!(on, shadow(&[1, 9], &mut out));
    assert_eq!(out, [2, 1010]);
    let mut out = [0; 2];
    check!(on, shadow_parallel(&[1, 9], &mut out));
    assert_eq!(out, [2, 1010]);
}

#[kernel]
fn row_sums(m: &[u32], cols: usize, out: &mut [u32]) {
    for r in 0..out.len() {
        let mut sum = 0;
        let mut c = 0;
        while c < cols {
            sum += m[r * cols + c];
            c += 1;
        }
        out[r] = sum;
    }
}

#[kernel]
fn row_sums_parallel(m: &[u32], cols: usize, out: &mut [u32]) {
    #[parallel]
    for r in 0..out.len() {
        let mut sum = 0;
        let mut c = 0;
        while c < cols {
            sum += m[r * cols + c];
            c += 1;
        }
        out[r] = sum;
    }
}

#[kernel]
fn row_sums_saved(m: &[u32], cols: usize, out: &mut [u32]) {
    for_save!(r, 0..out.len(), {
        let mut sum = 0;
        for_save!(c, 0..cols, {
            sum += m[r * cols + c];
        });
        out[r] = sum;
    });
}

/// A local starts afresh in each iteration, also after a resume.
pub fn locals_in_loops(on: &Target) {
    let mut out = [0; 3];
    check!(on, row_sums(&[1, 2, 3, 4, 5, 6], 2, &mut out));
    assert_eq!(out, [3, 7, 11]);
    let mut out = [0; 3];
    check!(on, row_sums_parallel(&[1, 2, 3, 4, 5, 6], 2, &mut out));
    assert_eq!(out, [3, 7, 11]);
    check!(on, row_sums_saved(&[1, 2, 3, 4, 5, 6], 2, &mut [0; 3]));
}

#[kernel]
mod search {
    fn first_at_least(x: &[u32], limit: u32) -> u32 {
        for j in 0..x.len() {
            if x[j] >= limit {
                return j as u32;
            }
        }
        u32::MAX
    }

    #[kernel]
    pub fn lookup(x: &[u32], limits: &[u32], out: &mut [u32]) {
        for i in 0..limits.len() {
            out[i] = first_at_least(x, limits[i]);
        }
    }

    #[kernel]
    pub fn lookup_parallel(x: &[u32], limits: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..limits.len() {
            out[i] = first_at_least(x, limits[i]);
        }
    }
}
use search::*;

/// A helper's `return` leaves its loop.
pub fn return_from_helper_loop(on: &Target) {
    let mut out = [0; 3];
    check!(on, lookup(&[3, 8, 20], &[1, 8, 99], &mut out));
    assert_eq!(out, [0, 1, u32::MAX]);
    let mut out = [0; 3];
    check!(on, lookup_parallel(&[3, 8, 20], &[1, 8, 99], &mut out));
    assert_eq!(out, [0, 1, u32::MAX]);
}

#[allow(clippy::never_loop)]
#[kernel]
fn head_sign(x: &[i32], out: &mut [i32]) {
    for i in 0..x.len() {
        if x[i] < 0 {
            out[0] = -1;
            break;
        } else {
            out[0] = 1;
            return;
        }
    }
    out[1] = 9;
}

pub fn body_that_never_ends(on: &Target) {
    for (x, expected) in [(&[-3, 4][..], [-1, 9]), (&[4], [1, 0]), (&[], [0, 9])] {
        let mut out = [0; 2];
        check!(on, head_sign(&x, &mut out));
        assert_eq!(out, expected);
    }
}

#[kernel]
fn rotate_triples(v: &mut [i32]) {
    for t in 0..v.len() / 3 {
        let first = v[3 * t];
        v[3 * t] = v[3 * t + 1];
        v[3 * t + 1] = v[3 * t + 2];
        v[3 * t + 2] = first;
    }
}

#[kernel]
fn rotate_triples_parallel(v: &mut [i32]) {
    #[parallel]
    for t in 0..v.len() / 3 {
        let first = v[3 * t];
        v[3 * t] = v[3 * t + 1];
        v[3 * t + 1] = v[3 * t + 2];
        v[3 * t + 2] = first;
    }
}

/// A value that was read early is not read again after a store.
pub fn load_before_store(on: &Target) {
    let mut v = [1, 2, 3, 4, 5, 6];
    check!(on, rotate_triples(&mut v));
    assert_eq!(v, [2, 3, 1, 5, 6, 4]);
    let mut v = [1, 2, 3, 4, 5, 6];
    check!(on, rotate_triples_parallel(&mut v));
    assert_eq!(v, [2, 3, 1, 5, 6, 4]);
}

#[kernel]
fn register(kernel: &[i32], int: i32, context: i32, r#type: i32, double: &mut [i32]) {
    for signed in 0..kernel.len() {
        let default = kernel[signed] * int;
        let größe = default + context;
        double[signed] = größe - r#type;
    }
}

#[kernel]
fn register_parallel(kernel: &[i32], int: i32, context: i32, r#type: i32, double: &mut [i32]) {
    #[parallel]
    for signed in 0..kernel.len() {
        let default = kernel[signed] * int;
        let größe = default + context;
        double[signed] = größe - r#type;
    }
}

/// Names that C or the macro uses are the user's to take.
pub fn reserved_names(on: &Target) {
    let mut double = [0; 2];
    check!(on, register(&[1, 2], 10, 5, 1, &mut double));
    assert_eq!(double, [14, 24]);
    let mut double = [0; 2];
    check!(on, register_parallel(&[1, 2], 10, 5, 1, &mut double));
    assert_eq!(double, [14, 24]);
}
