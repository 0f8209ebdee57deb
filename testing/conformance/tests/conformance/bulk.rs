//! Sequential loops over whole buffers, which the compiler makes parallel.

use crate::inputs::{bytes, integers};
use harness::{Target, attempt, check};
use kernel_compiler::{front, resume};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("bulk.rs");

#[kernel]
fn moves(from: &[[i32; 2]], to: &mut [[i32; 2]], marks: &mut [u8], at: usize) {
    to[at..].copy_from_slice(from);
    marks[1..].fill(at as u8);
}

#[kernel]
fn folds(a: &[i32], b: &[u8]) -> (i32, u64, i32, u8, usize) {
    let (least, most) = (*a.iter().min().unwrap(), b.iter().copied().max().unwrap_or(7));
    (
        a.iter().sum(),
        b[1..].iter().map(|&b| b as u64).sum(),
        least,
        most,
        a.iter().filter(|&&a| a > 9).count(),
    )
}

pub fn moves_and_folds(on: &Target) {
    for n in on.size([1, 9, 4099], [1, 4095, 100_003]) {
        let from = integers(2 * n).as_chunks::<2>().0.to_vec();
        check!(on, moves(&from, &mut vec![[0; 2]; n + 3], &mut bytes(n), 3));
        assert!(attempt!(on, moves(&from, &mut vec![[0; 2]; n + 3], &mut bytes(n), 2)).is_err());
        check!(on, folds(&integers(n), &bytes(n)));
    }
    assert!(attempt!(on, folds(&[], &[1])).is_err());
}

#[kernel]
fn rounds(a: &mut [i32], b: &mut [i32], count: u32) -> i32 {
    let mut total = 1;
    for_save!(round, 0..count, {
        b.fill(total % 7);
        #[parallel]
        for i in 0..a.len() {
            b[i] += a[i] ^ round as i32;
        }
        a.copy_from_slice(b);
        total ^= a.iter().sum::<i32>();
    });
    total
}

pub fn stops_among_them(on: &Target) {
    on.until_stopped(|on, scale| {
        let n = on.size(3, 20_011);
        check!(on, rounds(&mut integers(n), &mut vec![0; n], on.size(2, scale as u32)));
    });
}

#[test]
fn only_those_that_no_order_changes_are_hidden_loops() {
    let hidden = |source: &str| -> Vec<_> {
        let kernels = front::compile_source(source).unwrap();
        kernels.iter().map(|compiled| resume::info(&compiled.kernel).context.hidden.points).collect()
    };
    assert_eq!(hidden(SOURCE), [2, 5, 3]);
    for body in [
        "y[0] = x.iter().sum();",
        "for i in 1..n { y[i] = y[i - 1]; }",
        "for i in 0..n { y[i / 2] = x[i]; }",
        "for i in 0..n { if x[i] < 0.0 { break; } y[i] = x[i]; }",
        "y[0] = x.iter().fold(0, |all, &x| x as i32 - all) as f32;",
    ] {
        assert_eq!(
            hidden(&format!("#[kernel] fn f(x: &[f32], y: &mut [f32], n: usize) {{ {body} }}")),
            [0],
            "{body}"
        );
    }
}
