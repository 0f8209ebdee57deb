//! Which way each kind of loop is walked.

use super::lower;
use crate::{front, interpret, resume};
use kernel_abi::LaunchValues;

/// The last dimensions of the arrays in the fastest form of a loop over `i`, and whether that is the tiled one.
fn arrays(attribute: &str, inside: &str) -> (Vec<u32>, bool) {
    let source = format!(
        "#[kernel{attribute}] fn f(x: &[f32], y: &mut [f32], n: usize, k: usize) {{ #[parallel] for i in 0..n {{ {inside} }} }}"
    );
    let module = lower(&resume::program(&front::compile_source(&source).unwrap()[0].kernel));
    let [general, fast, .., tiled, _] = &module.functions[0];
    let fastest = [tiled, fast, general].into_iter().flatten().next().unwrap();
    let mut lengths: Vec<_> =
        fastest.arrays.iter().filter_map(|own| own.dimensions.last().copied()).collect();
    lengths.dedup();
    (lengths, tiled.is_some())
}

#[test]
fn loops_that_gain_run_in_strips() {
    for (inside, length, is_tiled) in [
        ("for p in 0..k { for q in 0..k { y[i] += x[p * n + i + q]; } }", 512, false),
        (
            "let mut s = 0.0; for p in 0..k { s += x[(i + p).saturating_sub(k / 2).min(n - 1)]; } y[i] = s;",
            512,
            false,
        ),
        ("let mut s = 0.0; for p in 0..k { s += (x[p] - x[i]).sqrt(); } y[i] = s;", 512, false),
        (
            "for j in 0..n { let mut s = 0.0; for p in 0..k { s += x[i * n + j + p]; } y[i * n + j] = s; }",
            512,
            false,
        ),
        ("let mut s = 0.0; for p in 0..k { s += x[p * n + i]; y[p * n + i] = s; }", 512, false),
        ("let mut s = 0.0; for p in 0..k { s += x[p * n + i]; y[p * 4096 + i] = s; }", 512, true),
        ("let mut s = x[i]; while s < 9.0 { s = s * s + 0.5; } y[i] = s;", 32, false),
    ] {
        let (lengths, tiled) = arrays("", inside);
        assert!(lengths.iter().all(|&own| own == length) && tiled == is_tiled, "{inside}: {lengths:?}");
        // The first keeps its sum in the buffer.
        assert_eq!(lengths.is_empty(), inside.starts_with("for p"), "{inside}");
    }
}

#[test]
fn loops_that_would_lose_or_change_do_not() {
    for inside in [
        "let mut s = 0.0; for p in 0..k { s += x[i * k + p]; } y[i] = s;",
        "let mut s = x[i]; while s < 9.0 { s = s.exp(); } y[i] = s;",
        "let mut s = x[i]; while s < 9.0 { if s < 0.0 { s = (1.0 / s / s / s).sqrt(); } s += 1.0; } y[i] = s;",
        "let mut s = 0.0; for j in 0..n { for p in 0..k { s += x[i * n + j + p]; } y[i * n + j] = s; }",
        "for j in 1..n { let mut s = y[i * n + j - 1]; for p in 0..k { s += x[i * n + j + p]; } y[i * n + j] = s; }",
    ] {
        assert_eq!(arrays("", inside), (Vec::new(), false), "{inside}");
    }
    let regrouped = arrays("(fast_math)", "let mut s = 0.0; for p in 0..k { s += x[p] * x[i]; } y[i] = s;");
    assert_eq!(regrouped, (vec![32], false));
}

#[test]
fn a_fold_is_tiled_only_where_rows_share_their_columns() {
    for (columns, length, expected) in
        [("0..=i", 0, true), ("i..i + d", 200, true), ("i..i + d", 8, false), ("i * d..i * d + d", 16, false)]
    {
        let source = format!(
            "#[kernel] fn f(x: &[u32], y: &mut [u32], n: usize, d: usize, k: usize) {{ #[parallel] for i in 0..n {{
                let mut best = 0;
                for j in {columns} {{ best = best.max((0..k).map(|p| x[i * k + p] * x[j * k + p]).sum()); }}
                y[i] = best;
            }} }}"
        );
        let program = resume::program(&front::compile_source(&source).unwrap()[0].kernel);
        let arguments = &[1 << 24, 4000, 4000, length, 96];
        let mut task = interpret::Task::new(arguments.into(), vec![Vec::new(); arguments.len()]);
        task.polls_before_stop = 0;
        interpret::program(&program, &mut task).unwrap();
        let (guard, _) = lower(&program).loops.remove(0).tiled.unwrap();
        assert_eq!(
            guard.holds(LaunchValues { arguments, context: &task.context }),
            expected,
            "{columns}, {length}"
        );
    }
}
