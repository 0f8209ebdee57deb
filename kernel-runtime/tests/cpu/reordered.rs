//! Loops whose iterations run interleaved, stopped and paused all along the way.

use crate::{cpu, run_with_stops};
use kernel_runtime::prelude::*;

#[kernel]
mod kernels {
    #[kernel]
    pub fn clamped_window(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        let (last, radius) = (n as i32 - 1, k as i32);
        #[parallel]
        for i in 0..=last {
            #[parallel]
            for j in 0..=last {
                let mut sum = 0.0;
                for y in -radius..=radius {
                    for x in -radius..=radius {
                        sum = 0.5 * sum
                            + a[((i + y).clamp(0, last) * (last + 1) + (j + x).clamp(0, last)) as usize];
                    }
                }
                out[(i * (last + 1) + j) as usize] += sum;
            }
        }
    }

    #[kernel]
    pub fn filter_rows(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        #[parallel]
        for i in 0..n {
            for j in 0..n - k {
                out[i * n + j] += (0..k).map(|p| a[i * n + j + p] * a[p]).sum::<f32>();
            }
        }
    }

    #[kernel]
    pub fn smooth_columns(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        #[parallel]
        for j in 0..k {
            let mut level = 0.0;
            for i in 0..n {
                level = 0.5 * level + a[i * n + j] + out[i * n + j];
                out[i * n + j] = level;
            }
        }
    }

    #[kernel]
    pub fn escape(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        #[parallel]
        for i in 0..n * n {
            let (start, mut x, mut rounds) = (a[i], 0.0, 0);
            while rounds < k as u32 && x < 4.0 {
                (x, rounds) = (x * x + start, rounds + 1);
            }
            out[i] += x + rounds as f32;
        }
    }

    #[kernel]
    pub fn nearest_before(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        #[parallel]
        for i in 0..n {
            let (mut least, mut at) = (f32::MAX, 0);
            for j in 0..i {
                let distance: f32 = (0..k).map(|p| (a[i * k + p] - a[j * k + p]).abs()).sum();
                if distance < least {
                    (least, at) = (distance, j);
                }
            }
            out[i] += least + at as f32;
        }
    }

    #[kernel]
    pub fn turn(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..k {
                out[j * n + i] += a[i * k + j] - a[j * n + i];
            }
        }
    }

    #[kernel]
    pub fn scale_rows(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        #[parallel]
        for at in 0..n * k {
            out[at] += a[at / k] * a[at % k];
        }
    }

    /// Its sums are whole numbers, which no order rounds.
    #[kernel]
    pub fn count_columns(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        #[parallel]
        for i in 0..n {
            for j in 0..k {
                out[j] += (a[i * n + j] * 9.0).floor();
            }
        }
    }
}

type Launcher = for<'a> fn(&'a Buffer<f32>, &'a mut Buffer<f32>, usize, usize) -> Launch<'a, ()>;
type Plain = fn(&[f32], &mut [f32], usize, usize);

/// Each size is `n` and `k`, and the last is run until it has been stopped.
fn check(launch: Launcher, plain: Plain, sizes: &[(usize, usize)]) {
    let runtime = cpu();
    let stops = |&(n, k): &(usize, usize)| {
        let a: Vec<_> =
            (0..(n * n) as u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 8) as f32 / 3e7).collect();
        let mut expected = vec![1.0; n * n];
        let (input, mut out) = (runtime.buffer(&a).unwrap(), runtime.buffer(&expected).unwrap());
        let ((), stops) = run_with_stops(&runtime, launch(&input, &mut out, n, k));
        plain(&a, &mut expected, n, k);
        assert!(out.to_vec().unwrap() == expected, "{n}, {k}");
        stops
    };
    let (last, others) = sizes.split_last().unwrap();
    others.iter().for_each(|size| _ = stops(size));
    assert!((0..50).any(|_| stops(last) > 0));
}

#[test]
fn a_window_meets_its_edges_exactly() {
    check(
        kernels::clamped_window_task,
        kernels::clamped_window,
        &[(1, 2), (5, 2), (9, 0), (37, 17), (531, 1)],
    );
}

#[test]
fn a_sequential_loop_runs_in_strips() {
    check(kernels::filter_rows_task, kernels::filter_rows, &[(9, 2), (10, 2), (9, 9), (531, 5)]);
}

#[test]
fn columns_are_stored_side_by_side() {
    check(kernels::smooth_columns_task, kernels::smooth_columns, &[(9, 3), (67, 67), (1201, 1201)]);
}

#[test]
fn an_iteration_that_has_left_its_loop_keeps_its_values() {
    check(kernels::escape_task, kernels::escape, &[(2, 5), (7, 0), (9, 20_000), (131, 100)]);
}

#[test]
fn each_row_folds_only_its_own_columns() {
    check(kernels::nearest_before_task, kernels::nearest_before, &[(9, 3), (263, 131), (601, 13)]);
}

#[test]
fn blocks_of_a_transpose_cover_it_once() {
    check(kernels::turn_task, kernels::turn, &[(17, 16), (259, 257), (1031, 643)]);
    check(kernels::scale_rows_task, kernels::scale_rows, &[(17, 16), (1031, 643)]);
}

#[test]
fn no_update_is_lost_between_turns_alone_and_together() {
    check(kernels::count_columns_task, kernels::count_columns, &[(9, 9), (2003, 401)]);
}
