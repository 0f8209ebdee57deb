//! What parallel loops become, and the loops that the rule on races must let through.

use crate::compare::compile;
use kernel_compiler::ir::{self, ReduceOp, Statement};

fn kernel(body: &str) -> ir::Kernel {
    compile(&format!("fn k(n: usize, keys: &[u32], x: &mut [u32], y: &mut [f32]) {{ {body} }}"))
}

/// The operators of the `Reduce`s, and those of the `Update`s.
fn folds(body: &str) -> (Vec<ReduceOp>, Vec<ReduceOp>) {
    let mut found = (Vec::new(), Vec::new());
    ir::for_each_statement(&kernel(body).function.body, &mut |statement| match statement {
        Statement::Reduce(_, op, _) => found.0.push(*op),
        Statement::Update(_, op, _) => found.1.push(*op),
        _ => {}
    });
    found
}

#[test]
fn every_spelling_of_a_reduction() {
    use ReduceOp::*;
    let spellings = [
        ("s += v", Add),
        ("s -= v", Add),
        ("s = v + s", Add),
        ("s = s + v - 2", Add),
        ("s = s.wrapping_add(v)", Add),
        ("s *= v", Mul),
        ("s = s.min(v)", Min),
        ("s = v.max(s)", Max),
        ("s = std::cmp::max(s, v)", Max),
        ("s &= v", And),
        ("s |= v", Or),
        ("s ^= v", Xor),
        ("fn add(s: &mut u32, v: u32) { *s += v } add(&mut s, v)", Add),
    ];
    for (spelling, op) in spellings {
        let scalar = format!("let mut s = 0u32; #[parallel] for &v in keys {{ {spelling}; }} x[0] = s;");
        assert_eq!(folds(&scalar), (vec![op], vec![]), "{spelling}");
        let indexed = spelling
            .replace("std", "core")
            .replace("s: ", "t: ")
            .replace("*s", "*t")
            .replace('s', "x[keys[v as usize] as usize]");
        assert_eq!(
            folds(&format!("#[parallel] for &v in keys {{ {indexed}; }}")),
            (vec![], vec![op]),
            "{indexed}"
        );
    }
}

#[test]
fn what_is_not_an_update() {
    for body in [
        "#[parallel] for i in 0..n { x[keys[i] as usize] = x[keys[i + 1] as usize] + 1; }",
        "#[parallel] for i in 0..n { let mut k = i; x[k] = x[k] + { k += n; 1 }; }",
        "#[parallel] for i in 0..n { y[i] = y[i] + 0.1 + 0.2; }",
        "#[parallel] for i in 0..n { x[i] = 5 - x[i]; }",
        "#[parallel] for i in 0..n { let mut own = [0; 2]; own[i] += 1; }",
        "for i in 0..n { x[0] += 1; }",
    ] {
        assert_eq!(folds(body), (vec![], vec![]), "{body}");
    }
}

#[test]
fn loops_without_an_evident_race() {
    for body in [
        "#[parallel] for i in 0..n { if keys[i] == 7 { x[0] = i as u32; } }",
        "#[parallel] for i in 0..n { if keys[i] != 7 { continue; } x[0] = 1; }",
        "#[parallel] for _ in 0..1 { x[0] = 1; }",
        "#[parallel] for i in 0..n { x[2 * i] = x[2 * i + 1]; }",
        "#[parallel] for i in (1..n).step_by(2) { x[i] = x[i - 1] + x[i + 1]; }",
        "#[parallel] for i in 0..4 { x[i] += x[i + 4]; }",
        "#[parallel] for i in 0..n { x[i] = x[i + 1024]; }",
        "#[parallel] for i in 0..n { x[i] += 1; x[i + 1] = x[i + 1] + 1; }",
        "#[parallel] for i in 0..n { for j in keys[i]..keys[i + 1] { x[j as usize] = 1; } }",
        "#[parallel] for i in 0..n { let mut at = 0; while keys[at] != i as u32 { at += 1; } x[at] = 1; }",
        "#[parallel] for i in 0..n { #[parallel] for j in keys[i]..keys[i + 1] { x[j as usize] = 1; } }",
        "#[parallel] for row in x.chunks_exact_mut(n) { row[0] = row[1]; }",
    ] {
        kernel(body);
    }
}

#[test]
fn arrays_between_the_levels() {
    let kernel = kernel(
        "#[parallel] for group in 0..n {
            let (mut own, mut shared, mut read_outside) = ([[0; 64]; 256], [0; 256], [0; 256]);
            #[parallel(lanes)] for lane in 0..256u32 { own[lane as usize][3] = 1; shared[lane as usize] = 2; }
            #[parallel(lanes)] for lane in 0..256 { read_outside[lane] = own[lane][3] + shared[255 - lane]; }
            x[group] = read_outside[0];
        }",
    );
    let Some(Statement::Parallel(groups)) = kernel.function.body.last() else { panic!("{kernel}") };
    let (arrays, name) =
        (ir::lane_arrays(&groups.body), |array: ir::ArrayId| kernel.function[array].name.as_str());
    assert_eq!(
        arrays.per_lane.iter().map(|&(array, leading)| (name(array), leading)).collect::<Vec<_>>(),
        [("own", 1)]
    );
    assert_eq!(arrays.shared.into_iter().map(name).collect::<Vec<_>>(), ["shared", "read_outside"]);
}
