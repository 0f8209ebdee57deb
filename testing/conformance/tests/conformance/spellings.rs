//! Loops that reach a staged form only once they have been reshaped.

use crate::inputs::{bytes, floats, integers};
use crate::schedules::form;
use harness::{Target, attempt, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("spellings.rs");

#[kernel]
#[allow(clippy::explicit_counter_loop, reason = "that is the spelling under test")]
fn counted_by_hand(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize) {
    let k = a.len() / m;
    #[parallel]
    for i in 0..m {
        let mut out = i * n;
        for j in 0..n {
            let (mut sum, mut p, mut down) = (0.0, 0, j);
            while p < k {
                sum += a[i * k + p] * b[down];
                (p, down) = (p + 1, down + n);
            }
            c[out] = sum;
            out += 1;
        }
    }
}

#[kernel]
fn under_conditions(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize) {
    let k = a.len() / m;
    #[parallel]
    for at in 0..m * n {
        let (i, j) = (at / n, at % n);
        if j > i {
            c[at] = -1.0;
            continue;
        }
        for p in 0..k {
            if a[i * k + p] > 0.8 {
                c[at] += a[i * k + p] * b[p * n + j];
            }
        }
    }
}

#[kernel]
fn nearest_other(points: &[f32], least: &mut [f32], k: usize) {
    #[parallel]
    for i in 0..least.len() {
        let mut best = f32::MAX;
        for j in 0..least.len() {
            if j != i {
                best = best.min((0..k).map(|p| (points[i * k + p] - points[j * k + p]).abs()).sum());
            }
        }
        least[i] = best;
    }
}

pub fn products(on: &Target) {
    let (m, n, k) = on.size((9, 8, 5), (67, 71, 19));
    let (a, b, c) = (floats(m * k), floats(k * n), floats(m * n));
    check!(on, counted_by_hand(&a, &b, &mut c.clone(), m, n));
    check!(on, under_conditions(&a, &b, &mut c.clone(), m, n));
    check!(on, nearest_other(&a, &mut vec![0.0; m], k));
    assert!(attempt!(on, counted_by_hand(&a, &b[1..], &mut c.clone(), m, n)).is_err());
}

/// A layer of 3x3 filters over square images, with zeros around them.
#[kernel]
fn convolve(image: &[f32], filters: &[f32], out: &mut [f32], channels: usize, side: usize) {
    #[parallel]
    for filter in 0..out.len() / (side * side) {
        #[parallel]
        for y in 0..side {
            for x in 0..side {
                let mut sum = 0.0;
                for channel in 0..channels {
                    for u in 0..3 {
                        for v in 0..3 {
                            let (row, column) = ((y + u) as isize - 1, (x + v) as isize - 1);
                            if row >= 0 && row < side as isize && column >= 0 && column < side as isize {
                                let pixel = image[(channel * side + row as usize) * side + column as usize];
                                sum += pixel * filters[((filter * channels + channel) * 3 + u) * 3 + v];
                            }
                        }
                    }
                }
                out[(filter * side + y) * side + x] = sum;
            }
        }
    }
}

#[kernel]
fn squares_of_batches(a: &[i32], c: &mut [i32], count: usize, n: usize) {
    #[parallel]
    for batch in 0..count {
        for i in 0..n {
            for j in 0..n {
                let first = batch * n * n;
                c[first + i * n + j] +=
                    (0..n).map(|p| a[first + i * n + p] * a[first + p * n + j]).sum::<i32>();
            }
        }
    }
}

#[kernel]
fn reverse_axes(from: &[u8], to: &mut [u8], depth: usize, h: usize, w: usize) {
    #[parallel]
    for at in 0..depth * h * w {
        let (x, y, z) = (at / (h * depth), at / depth % h, at % depth);
        to[at] = from[(z * h + y) * w + x];
    }
}

pub fn three_axes(on: &Target) {
    let (filters, channels, side) = on.size((3, 2, 3), (37, 5, if on.name() == "cpu" { 67 } else { 13 }));
    let (image, weights) = (floats(channels * side * side), floats(filters * channels * 9));
    check!(on, convolve(&image, &weights, &mut vec![0.0; filters * side * side], channels, side));
    let (count, n) = on.size((2, 5), (5, 69));
    check!(on, squares_of_batches(&integers(count * n * n), &mut vec![1; count * n * n], count, n));
    let (depth, h, w) = on.size((5, 2, 4), (29, 5, 67));
    check!(on, reverse_axes(&bytes(depth * h * w), &mut vec![0; depth * h * w], depth, h, w));
}

#[kernel]
fn sweep_rows(x: &mut [f32], n: usize) {
    #[parallel]
    for row in x.chunks_exact_mut(n) {
        for j in 1..n {
            row[j] -= 0.5 * row[j - 1];
        }
        for j in (0..n - 1).rev() {
            row[j] += 0.25 * row[j + 1];
        }
    }
}

#[kernel]
fn sum_down_columns(x: &mut [f32], n: usize) {
    #[parallel]
    for j in 0..n {
        for i in 1..x.len() / n {
            x[i * n + j] += x[(i - 1) * n + j];
        }
    }
}

#[kernel]
fn first_greatest(x: &[u8], places: &mut [u32], n: usize) {
    #[parallel]
    for (row, place) in x.chunks_exact(n).zip(places) {
        let mut best = 0;
        for j in 1..n {
            if row[j] > row[best] {
                best = j;
            }
        }
        *place = best as u32;
    }
}

pub fn steps_that_load_what_others_left(on: &Target) {
    for (m, n) in on.size([(7, 9), (1, 1)], [(131, 263), (263, 37)]) {
        check!(on, sweep_rows(&mut floats(m * n), n));
        check!(on, sum_down_columns(&mut floats(m * n), n));
        check!(on, first_greatest(&bytes(m * n), &mut vec![0; m], n));
    }
}

#[kernel]
fn look_up(table: &[f32], ids: &[u32], out: &mut [f32], n: usize) {
    #[parallel]
    for (row, &id) in out.chunks_exact_mut(n).zip(ids) {
        for j in 0..n {
            row[j] = table[id as usize * n + j];
        }
    }
}

#[kernel]
fn share_of_label(x: &[f32], labels: &[u32], shares: &mut [f32], n: usize) {
    #[parallel]
    for (i, row) in x.chunks_exact(n).enumerate() {
        let sum: f32 = row.iter().sum();
        shares[i] = row[labels[i] as usize] / sum;
    }
}

#[kernel]
fn inside_a_wide_border(from: &[i32], to: &mut [i32], n: usize, border: usize) {
    #[parallel]
    for z in 0..to.len() / (n * n) {
        for y in 0..n - 2 * border {
            for x in 3..n - 20 {
                let at = (z * n + y + border) * n + x;
                to[at] += from[at - 3] - from[at + 20];
            }
        }
    }
}

pub fn whole_rows_and_planes(on: &Target) {
    let (m, n) = on.size((5, 17), (67, 263));
    let mut ids: Vec<_> = bytes(m).into_iter().map(|id| u32::from(id) % 7).collect();
    check!(on, look_up(&floats(7 * n), &ids, &mut vec![0.0; m * n], n));
    check!(on, share_of_label(&floats(m * n), &ids, &mut vec![0.0; m], n));
    for wrong in [&[m - 1][..], &[3, m - 2]] {
        let mut labels = ids.clone();
        wrong.iter().for_each(|&i| labels[i] = (n + i) as u32);
        assert!(attempt!(on, share_of_label(&floats(m * n), &labels, &mut vec![0.0; m], n)).is_err());
    }
    // The earlier iteration fails later in its row.
    (ids[2], ids[3]) = (7, 9);
    assert!(attempt!(on, look_up(&floats(8 * n - 1), &ids, &mut vec![0.0; m * n], n)).is_err());
    let (count, n, border) = on.size((2, 25, 11), (5, 43, 3));
    check!(on, inside_a_wide_border(&integers(count * n * n), &mut vec![1; count * n * n], n, border));
}

/// Each pass changes every element, so a stop that repeats or loses a tile shows.
#[kernel]
fn planes_in_passes(a: &[i32], b: &mut [i32], n: usize, passes: u32) {
    for _ in 0..passes {
        #[parallel]
        for z in 0..b.len() / (n * n) {
            for i in 0..n {
                for j in 0..n {
                    b[(z * n + i) * n + j] += (0..n / 4).map(|p| (a[i + p] ^ a[p * n + j]) & 7).sum::<i32>();
                }
            }
        }
        #[parallel]
        for plane in b.chunks_exact_mut(n * n) {
            for i in 0..n {
                for j in 0..n {
                    plane[i * n + j] += a[j] & 3;
                }
            }
        }
    }
}

pub fn stops_between_planes(on: &Target) {
    crate::settings::until_stopped_in_small_loops(on, |on, scale| {
        let (count, n) = on.size((2, 5), (9, 67));
        check!(
            on,
            planes_in_passes(&integers(n * n), &mut vec![1; count * n * n], n, on.size(1, scale as u32))
        );
    });
}

/// `near + 5` wraps, and so does `at + 5`, which therefore says nothing of `at`.
#[kernel]
fn behind_wrapping_tests(steps: &[i32], out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() {
        let near = steps[i] as usize;
        if near.wrapping_add(5) < out.len() {
            let at = i.wrapping_add(near);
            if at.wrapping_add(5) < out.len() {
                out[i] = at as f32;
            }
        }
    }
}

/// Each branch knows the divisor, and they know different ones.
#[kernel]
fn divided_in_branches(x: &[f32], sums: &mut [f32], n: usize) {
    #[parallel]
    for at in 0..sums.len() {
        let (divisor, mut sum) = (if x[0] < 2.0 { 2 } else { 4 }, 0.0);
        if divisor == 2 {
            sum = (at / divisor) as f32;
        } else if divisor == 4 {
            sum = (at % divisor) as f32;
        }
        for j in 0..n {
            sum += x[at * n + j];
        }
        sums[at] = sum;
    }
}

pub fn what_only_a_branch_knows(on: &Target) {
    let (m, n) = on.size((8, 5), (64, 263));
    check!(on, behind_wrapping_tests(&vec![-3; m], &mut vec![0.0; m]));
    check!(on, divided_in_branches(&floats(m * n), &mut vec![0.0; m], n));
}

#[test]
fn work_that_is_mostly_skipped_is_not_staged() {
    for (inside, [on, off]) in [
        ("if by != 0 { for p in 0..n { sum += a[i * n + p] * a[p * n + j]; } }", [1, 0]),
        (
            "for q in 0..n { if a[q] > 0.9 { for p in 0..by { sum += a[i * n + q + p] * a[q * n + p + j]; } } }",
            [3, 40],
        ),
    ] {
        let source = format!(
            "#[kernel] fn f(a: &[f32], c: &mut [f32], n: usize, by: usize) {{
                #[parallel] for i in 0..n {{ #[parallel] for j in 0..n {{ let mut sum = 0.0; {inside} c[i * n + j] = sum; }} }}
            }}"
        );
        let forms = [on, off].map(|by| form(&source, "f", &[9000, 9000, 80, by]));
        assert_eq!(forms, ["contraction_64x64", "fast"], "{inside}");
    }
}

#[test]
fn each_gets_its_form() {
    let (m, n, k) = (67, 71, 19);
    for (name, arguments, expected) in [
        ("counted_by_hand", &[m * k, k * n, m * n, m, n][..], "contraction_64x64"),
        ("under_conditions", &[m * k, k * n, m * n, m, n], "contraction_64x64"),
        ("nearest_other", &[m * k, m, k], "contraction_64x64"),
        ("convolve", &[5 * 169, 37 * 45, 37 * 169, 5, 13], "contraction_64x64"),
        ("squares_of_batches", &[5 * 69 * 69, 5 * 69 * 69, 5, 69], "contraction_64x64"),
        ("reverse_axes", &[67 * 145, 67 * 145, 29, 5, 67], "transpose_64x64"),
        ("sweep_rows", &[131 * 263, 263], "rows_8x256"),
        ("sum_down_columns", &[263 * 37, 37], "columns_8x256"),
        ("first_greatest", &[131 * 263, 131, 263], "rows_8x256"),
        ("share_of_label", &[67 * 263, 67, 67, 263], "rows_8x256"),
        ("look_up", &[7 * 263, 67, 67 * 263, 263], "widened"),
        ("inside_a_wide_border", &[5 * 43 * 43, 5 * 43 * 43, 43, 3], "widened"),
        ("planes_in_passes", &[67 * 67, 9 * 67 * 67, 67, 1], "contraction_64x64"),
    ] {
        assert_eq!(form(SOURCE, name, arguments), expected, "{name}");
    }
}
