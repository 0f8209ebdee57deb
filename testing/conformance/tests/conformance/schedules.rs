//! Loops that a GPU stages through workgroup memory, in several spellings and at sizes that divide by nothing.

use crate::inputs::{bytes, floats, integers};
use harness::{Target, attempt, check};
use kernel_compiler::{cpu, front, gpu, interpret, resume, target};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("schedules.rs");

#[kernel]
fn by_indices(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            let mut sum = 0.0;
            for p in 0..k {
                sum += a[i * k + p] * b[p * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}

#[kernel]
fn by_slices(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            c[i * n + j] = a[i * k..][..k].iter().zip(&b[j * k..(j + 1) * k]).map(|(x, y)| x * y).sum();
        }
    }
}

#[kernel]
fn by_one_counter_in_place(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for (at, out) in c.iter_mut().enumerate() {
        *out *= 0.5;
        for p in 0..k {
            *out += a[p * m + at / n] * b[p * n + at % n];
        }
    }
}

#[kernel]
fn by_whole_rows(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for (out, row) in c.chunks_mut(n).zip(a.chunks(k)).take(m) {
        out.iter_mut().for_each(|value| *value *= 0.5);
        for (p, x) in row.iter().enumerate() {
            for j in 0..n {
                out[j] += x * b[p * n + j];
            }
        }
    }
}

pub fn products_in_every_spelling(on: &Target) {
    for (m, n, k) in on.size([(9, 11, 7), (3, 10, 4)], [(67, 131, 37), (17, 259, 16)]) {
        let (a, b, c) = (floats(m * k), floats(k * n), floats(m * n));
        check!(on, by_indices(&a, &b, &mut c.clone(), m, n, k));
        check!(on, by_slices(&a, &b, &mut c.clone(), m, n, k));
        check!(on, by_one_counter_in_place(&a, &b, &mut c.clone(), m, n, k));
        check!(on, by_whole_rows(&a, &b, &mut c.clone(), m, n, k));
    }
}

/// The tiles at the far edges overlap their neighbours, and must not update those elements again.
pub fn large_products(on: &Target) {
    let (m, n, k) = on.size((17, 9, 5), (1259, 1263, 17));
    check!(on, by_one_counter_in_place(&floats(m * k), &floats(k * n), &mut floats(m * n), m, n, k));
}

/// Enough work for the CPU's tiles, with several blocks of rows, of columns and of steps.
pub fn products_in_blocks(on: &Target) {
    let (m, n, k) = if on.name() == "cpu" { (101, 259, 131) } else { (5, 9, 3) };
    let (a, b, c) = (floats(m * k), floats(k * n), floats(m * n));
    check!(on, by_slices(&a, &b, &mut c.clone(), m, n, k));
    check!(on, by_whole_rows(&a, &b, &mut c.clone(), m, n, k));
    let (count, n) = if on.name() == "cpu" { (7, 69) } else { (1, 3) };
    let a = integers(count * n * n);
    check!(on, batches(&a, &a, &integers(n), &mut a.clone(), count, n));
}

#[kernel]
fn distances(points: &[f32], others: &[u8], weights: &[f32], out: &mut [f64], n: usize, k: usize) -> u32 {
    let mut near = 0;
    #[parallel]
    for (row, point) in out.chunks_exact_mut(n).zip(points.chunks_exact(k)) {
        #[parallel]
        for (j, (distance, other)) in row.iter_mut().zip(others.chunks_exact(k)).enumerate() {
            let (mut sum, mut most) = (0.0, 0.0);
            for p in 0..k {
                let gap = (point[p] - other[p] as f32).abs() * weights[p];
                sum += gap;
                if gap > most {
                    most = gap;
                }
            }
            *distance = (sum - most) as f64 + j as f64;
            near += (most < 250.0) as u32;
        }
    }
    near
}

#[kernel]
fn nearest(points: &[u8], centres: &[u8], labels: &mut [u32], k: usize) -> u64 {
    let mut total = 0;
    #[parallel]
    for (label, point) in labels.iter_mut().zip(points.chunks_exact(k)) {
        let mut least = u32::MAX;
        for (index, centre) in centres.chunks_exact(k).enumerate() {
            // Few values, so that the first of several nearest must win.
            let distance = point.iter().zip(centre).map(|(x, y)| (x.abs_diff(*y) / 128) as u32).sum();
            if distance < least {
                (least, *label) = (distance, index as u32);
            }
        }
        total += least as u64;
    }
    total
}

pub fn products_with_other_operators(on: &Target) {
    let (m, n, k) = on.size((9, 5, 6), (70, 67, 35));
    check!(on, distances(&floats(m * k), &bytes(n * k), &floats(k), &mut vec![0.0; m * n], n, k));
    check!(on, nearest(&bytes(m * k), &bytes(n * k), &mut vec![0; m], k));
}

#[kernel]
fn batches(a: &[i32], b: &[i32], bias: &[i32], c: &mut [i32], count: usize, n: usize) {
    #[parallel]
    for batch in 0..count {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                let first = batch * n * n;
                let sum: i32 = (1..n).map(|p| a[first + i * n + p] * b[first + p * n + j]).sum();
                c[first + i * n + j] = (sum + bias[j]).max(0);
            }
        }
    }
}

pub fn batches_of_products(on: &Target) {
    let (count, n) = on.size((2, 5), (3, 69));
    let (a, b) = (integers(count * n * n), integers(count * n * n + 1));
    check!(on, batches(&a, &b, &integers(n), &mut a.clone(), count, n));
}

#[kernel]
fn row_sums(a: &[f32], sums: &mut [f32], k: usize) {
    #[parallel]
    for (sum, row) in sums.iter_mut().zip(a.chunks(k)) {
        *sum = row.iter().sum();
    }
}

#[kernel]
fn times_columns(a: &[f32], x: &[f32], y: &mut [f32]) {
    let n = y.len();
    #[parallel]
    for j in 0..n {
        y[j] = x.iter().enumerate().map(|(p, x)| a[p * n + j] * x).sum();
    }
}

#[kernel]
fn best_scores(a: &[u8], x: &[f32], best: &mut [u32], m: usize, n: usize) {
    let k = x.len();
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            let (mut most, mut at) = (0.0, 0);
            for p in 0..k {
                let score = a[(i * n + j) * k + p] as f32 * x[p];
                if score > most {
                    (most, at) = (score, p);
                }
            }
            best[i * n + j] = at as u32;
        }
    }
}

/// Rows and their lengths, for each shape of workgroup.
fn rows(on: &Target) -> [(usize, usize); 3] {
    on.size([(5, 37), (9, 18), (1, 3)], [(11, 1301), (67, 263), (131, 37)])
}

const MANY_ROWS: usize = (1 << 21) + 5;

pub fn sums_of_rows_and_columns(on: &Target) {
    let m = on.size(21, MANY_ROWS);
    check!(on, row_sums(&floats(3 * m), &mut vec![0.0; m], 3));
    for (m, k) in rows(on) {
        check!(on, row_sums(&floats(m * k), &mut vec![0.0; m], k));
        check!(on, row_sums(&floats(m * k - 2), &mut vec![0.0; m], k));
        check!(on, times_columns(&floats(m * k), &floats(k), &mut vec![0.0; m]));
        check!(on, best_scores(&bytes(3 * m * k), &floats(k), &mut vec![0; 3 * m], m, 3));
    }
}

#[kernel]
fn normalise(x: &[f32], gains: &[f32], y: &mut [f32], k: usize) {
    #[parallel]
    for (out, row) in y.chunks_exact_mut(k).zip(x.chunks_exact(k)) {
        let mean = row.iter().sum::<f32>() / k as f32;
        let mut squares = 0.0;
        for p in 0..k {
            out[p] = row[p] - mean;
            squares += out[p] * out[p];
        }
        // Each step takes what another has stored.
        for p in 0..k {
            out[k - 1 - p] *= gains[p] / squares.sqrt();
        }
        out[0] += out[k - 1];
    }
}

pub fn rows_in_several_passes(on: &Target) {
    for (m, k) in rows(on).into_iter().chain([on.size((5, 17), (67, 101))]) {
        check!(on, normalise(&floats(m * k), &floats(k), &mut vec![0.0; m * k], k));
    }
}

#[kernel]
fn scatter_across(a: &[u8], b: &mut [u8], m: usize, n: usize) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            b[j * m + i] = a[i * n + j];
        }
    }
}

#[kernel]
fn add_across(a: &[[f32; 2]], b: &mut [f32], m: usize, n: usize) {
    #[parallel]
    for at in 0..m * n {
        b[at % n * m + at / n] += a[at % n * m + at / n][1] * a[at][0];
    }
}

pub fn transposes(on: &Target) {
    for (m, n) in on.size([(5, 11), (4, 8)], [(67, 131), (128, 64)]) {
        check!(on, scatter_across(&bytes(m * n), &mut vec![0; m * n], m, n));
        check!(on, add_across(&floats(2 * m * n).as_chunks::<2>().0, &mut floats(m * n), m, n));
    }
}

#[kernel]
fn filter(from: &[f32], weights: &[f32], to: &mut [f32], n: usize, side: usize) {
    #[parallel]
    for row in 0..to.len() / n {
        #[parallel]
        for column in 0..n {
            for i in 0..side {
                for j in 0..side {
                    to[row * n + column] +=
                        from[(row + i) * n + (column + j).min(n - 1)] * weights[i * side + j];
                }
            }
        }
    }
}

/// These are woven, not staged.
pub fn windows_of_any_size(on: &Target) {
    let (m, n) = on.size((5, 17), (37, 131));
    for side in on.size([0, 1, 2], [0, 3, 7]) {
        check!(on, filter(&floats((m + side) * n), &floats(side * side), &mut floats(m * n), n, side));
    }
}

/// No staged form runs where a check would fail.
pub fn short_operands(on: &Target) {
    let (m, n, k) = on.size((9, 8, 5), (67, 131, 137));
    for [a, b, c] in [[1, 0, 0], [0, 1, 0], [0, 0, 1]] {
        let (a, b, c) = (floats(m * k - a), floats(k * n - b), floats(m * n - c));
        assert!(attempt!(on, by_slices(&a, &b, &mut c.clone(), m, n, k)).is_err());
    }
    assert!(attempt!(on, times_columns(&floats(m * k - 1), &floats(k), &mut vec![0.0; m])).is_err());
    assert!(attempt!(on, normalise(&floats(m * k), &floats(k - 1), &mut vec![0.0; m * k], k)).is_err());
    assert!(attempt!(on, scatter_across(&bytes(m * n), &mut vec![0; m * n - 1], m, n)).is_err());
}

#[kernel]
fn in_every_form(a: &[i32], b: &mut [i32], n: usize, passes: u32) {
    let m = b.len() / n;
    for _ in 0..passes {
        #[parallel]
        for at in 0..m * n {
            b[at] += (0..n / 4).map(|p| (a[at / n + p] ^ a[p * n + at % n]) & 7).sum::<i32>();
        }
        #[parallel]
        for row in b.chunks_exact_mut(n) {
            let least = row.iter().fold(i32::MAX, |least, &value| least.min(value));
            row.iter_mut().for_each(|value| *value += least % 5);
        }
        #[parallel]
        for at in 0..m * n {
            b[at] += a[at % n * m + at / n];
        }
    }
}

pub fn stops_between_tiles(on: &Target) {
    crate::settings::until_stopped_in_small_loops(on, |on, scale| {
        let (m, n) = on.size((9, 9), (331, 67));
        check!(on, in_every_form(&integers(m * n), &mut vec![1; m * n], n, on.size(1, scale as u32)));
    });
}

/// The form in which CUDA would run the first loop of a kernel of `source`.
pub fn form(source: &str, name: &str, arguments: &[u64]) -> String {
    form_on(&target::Target::CUDA, source, name, arguments)
}

pub fn form_on(target: &target::Target, source: &str, name: &str, arguments: &[u64]) -> String {
    let kernels = front::compile_source(source).unwrap();
    let kernel = &kernels.iter().find(|compiled| compiled.kernel.name == name).unwrap().kernel;
    let program = resume::program(kernel);
    let module = gpu::lower(&program, &target.workgroups).program;
    let mut task = interpret::Task::new(arguments.into(), vec![Vec::new(); arguments.len()]);
    task.polls_before_stop = 0;
    interpret::program(&program, &mut task).unwrap();
    let values = kernel_abi::LaunchValues { arguments, context: &task.context };
    let dispatch =
        module.loops[0].next(&program.info.context.loops[0], values, u32::MAX, &mut Default::default());
    module.entries[dispatch.unwrap().entry as usize].name.replace("loop0_", "")
}

/// The sizes above must reach the forms that they are meant for.
#[test]
fn each_spelling_gets_its_form() {
    let forms = |name: &str, arguments: &[u64]| form(SOURCE, name, arguments);
    let product = |m, n, k| [m * k, k * n, m * n, m, n, k];
    for name in ["by_indices", "by_slices", "by_one_counter_in_place", "by_whole_rows"] {
        assert_eq!(forms(name, &product(17, 259, 16)), "contraction_64x64", "{name}");
        assert_eq!(forms(name, &product(1259, 1263, 17)), "contraction_128x128", "{name}");
        assert_eq!(forms(name, &product(3, 259, 16)), "fast", "{name}");
    }
    assert_eq!(forms("distances", &[70 * 35, 67 * 35, 35, 70 * 67, 67, 35]), "contraction_64x64");
    assert_eq!(forms("nearest", &[70 * 35, 67 * 35, 70, 35]), "contraction_64x64");
    assert_eq!(forms("batches", &[3 * 69 * 69, 3 * 69 * 69, 69, 3 * 69 * 69, 3, 69]), "contraction_64x64");
    for (m, k, form) in [(11, 1301, "rows_8x256"), (67, 263, "rows_8x256"), (131, 37, "rows_64x32")] {
        assert_eq!(forms("row_sums", &[m * k, m, k]), form);
        assert_eq!(forms("best_scores", &[3 * m * k, k, 3 * m, m, 3]), form);
        assert_eq!(forms("normalise", &[m * k, k, m * k, k]), form);
    }
    assert_eq!(forms("normalise", &[67 * 101, 101, 67 * 101, 101]), "rows_32x128");
    assert_eq!(forms("row_sums", &[3 * MANY_ROWS as u64, MANY_ROWS as u64, 3]), "brief");
    assert_eq!(forms("times_columns", &[67 * 263, 263, 67]), "columns_8x256");
    assert_eq!(forms("in_every_form", &[331 * 67, 331 * 67, 67, 1]), "contraction_64x64");
    for name in ["scatter_across", "add_across"] {
        assert_eq!(forms(name, &[67 * 131, 67 * 131, 67, 131]), "transpose_64x64", "{name}");
    }
}

#[test]
fn each_spelling_gets_tiles_on_the_cpu() {
    let tiled = front::compile_source(SOURCE)
        .unwrap()
        .into_iter()
        .map(|compiled| compiled.kernel)
        .filter(|kernel| cpu::lower(&resume::program(kernel)).loops[0].tiled.is_some());
    let products = ["by_indices", "by_slices", "by_one_counter_in_place", "by_whole_rows", "batches"];
    let expected = [&products[..], &["scatter_across", "add_across", "in_every_form"]].concat();
    assert_eq!(tiled.map(|kernel| kernel.name).collect::<Vec<_>>(), expected);
}

#[test]
fn a_loop_says_why_it_is_not_staged() {
    for (inside, reason) in [
        ("y[i] = x[i];", "need no staging"),
        ("for p in 0..n { y[i] += x[x[i * n + p] as usize]; }", "a check that its arguments do not settle"),
        ("for p in 0..y[i] as u8 { y[i] += x[i * n + p as usize]; }", "the length of an inner loop"),
        ("for p in 0..n { y[0] += x[i * n + p]; }", "two iterations may update"),
        ("for p in 0..n { if x[p] < 0.0 { break; } y[i] += x[i * n + p]; }", "is left early"),
    ] {
        let source = format!(
            "#[kernel] fn f(x: &[f32], y: &mut [f32], n: usize) {{ #[parallel] for i in 0..n {{ {inside} }} }}"
        );
        let program = resume::program(&front::compile_source(&source).unwrap()[0].kernel);
        let forms = &gpu::lower(&program, &target::Target::CUDA.workgroups).program.loops[0];
        assert!(
            forms.guarded.len() == forms.unstaged && forms.why_unstaged.contains(reason),
            "{inside}: {}",
            forms.why_unstaged
        );
    }
}
