//! Sums of products of 16-bit floats under `fast_math`, which run on tensor cores where there are any. The values are
//! small integers, so that every order of adding them gives the same bits.

use crate::inputs::random;
use crate::schedules::{form, form_on};
use harness::{Target, attempt, check};
use kernel_compiler::target;
use kernel_runtime::half::{bf16, f16};
use kernel_runtime::prelude::*;

pub const SOURCE: &str = include_str!("tensors.rs");

fn small<T: Copy + From<i8>>(length: usize) -> Vec<T> {
    random(length, |bits| T::from((bits % 9) as i8 - 4))
}

#[kernel(fast_math)]
fn layer(a: &[bf16], b: &[bf16], bias: &[f32], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            let mut sum = bias[j];
            for p in 0..k {
                sum += a[i * k + p].to_f32() * b[p * n + j].to_f32();
            }
            c[i * n + j] = sum.max(-7.0);
        }
    }
}

/// Rows are `pitch` apart, so that they may be aligned whatever their length.
#[kernel(fast_math)]
fn by_rows(a: &[f16], b: &[f16], c: &mut [f16], n: usize, k: usize, pitch: usize) {
    #[parallel]
    for (at, out) in c.iter_mut().enumerate() {
        let (x, w) = (&a[at / n * pitch..][..k], &b[at % n * pitch..][..k]);
        *out = f16::from_f32(x.iter().zip(w).map(|(x, w)| x.to_f32() * w.to_f32()).sum::<f32>() + 0.5);
    }
}

/// All three matrices lie the other way.
#[kernel(fast_math)]
fn turned_batches(
    a: &[f16],
    b: &[f16],
    c: &mut [f32],
    [count, m, n, k]: [usize; 4],
    pitch: usize,
    alpha: f32,
) {
    #[parallel]
    for q in 0..count {
        #[parallel]
        for i in 0..m {
            #[parallel]
            for j in 0..n {
                c[(q * n + j) * m + i] *= 0.5;
                for p in 0..k {
                    c[(q * n + j) * m + i] +=
                        alpha * f32::from(a[(q * k + p) * pitch + i]) * f32::from(b[(q * n + j) * k + p]);
                }
            }
        }
    }
}

fn in_every_layout(on: &Target, (m, n, k): (usize, usize, usize)) {
    let c = random(2 * m * n, |bits| (bits % 64) as f32 + 0.5);
    check!(on, layer(&small(m * k), &small(k * n), &c[..n], &mut c.clone(), m, n, k));
    let pitch = k.next_multiple_of(8);
    // Whatever lies between the rows must not reach a sum.
    let rows = |count| {
        (0..)
            .zip(small(count * pitch))
            .map(|(at, own)| if at % pitch < k { own } else { f16::NAN })
            .collect::<Vec<_>>()
    };
    check!(on, by_rows(&rows(m), &rows(n), &mut vec![f16::ZERO; m * n], n, k, pitch));
    let (count, pitch) = (on.size(1, 2), m.next_multiple_of(8));
    check!(
        on,
        turned_batches(
            &small(count * k * pitch),
            &small(count * n * k),
            &mut c.clone(),
            [count, m, n, k],
            pitch,
            -2.0
        )
    );
}

pub fn layers_in_every_layout(on: &Target) {
    for sizes in on.size([(2, 2, 267), (8, 8, 8), (65, 2, 9)], [(131, 67, 267), (136, 72, 328), (2, 259, 8)])
    {
        in_every_layout(on, sizes);
    }
    assert!(
        attempt!(on, layer(&small(16 * 16), &small(16 * 16 - 1), &[0.0; 16], &mut [0.0; 256], 16, 16, 16))
            .is_err()
    );
}

/// Enough tiles for the largest form, which only a card has. The plain functions can afford only some of the rows.
pub fn large_layers(on: &Target) {
    let Some((rt, _)) = on.device().filter(|_| on.has_real_gpu()) else { return };
    for (m, n, k) in [(1160, 1832, 328), (1153, 1829, 77)] {
        let (a, b, x, w, bias) = (small(m * k), small(n * k), small(m * k), small(n * k), small(n));
        let (mut c, mut y) = (rt.zeros(m * n).unwrap(), rt.zeros(m * n).unwrap());
        let operands = (rt.buffer(&a).unwrap(), rt.buffer(&b).unwrap(), rt.buffer(&bias).unwrap());
        rt.submit(layer_task(&operands.0, &operands.1, &operands.2, &mut c, m, n, k)).unwrap();
        rt.submit(by_rows_task(&rt.buffer(&x).unwrap(), &rt.buffer(&w).unwrap(), &mut y, n, k, k)).unwrap();
        let (c, y) = (c.to_vec().unwrap(), y.to_vec().unwrap());
        for i in (0..m).rev().step_by(101) {
            let mut expected = (vec![0.0; n], vec![f16::ZERO; n]);
            layer(&a[i * k..], &b, &bias, &mut expected.0, 1, n, k);
            by_rows(&x[i * k..], &w, &mut expected.1, n, k, k);
            assert!(c[i * n..][..n] == expected.0 && y[i * n..][..n] == expected.1, "row {i} of {m}");
        }
    }
}

#[kernel(fast_math)]
fn gated(x: &[bf16], gate: &[bf16], up: &[bf16], out: &mut [bf16], n: usize, k: usize) -> u32 {
    let mut open = 0;
    #[parallel]
    for (row, x) in out.chunks_exact_mut(n).zip(x.chunks_exact(k)) {
        #[parallel]
        for j in 0..n {
            let (mut g, mut u) = (0.0, 1.0);
            for p in 0..k {
                g = x[p].to_f32().mul_add(gate[j * k + p].to_f32(), g);
                u -= up[j * k + p].to_f32() * x[p].to_f32();
            }
            row[j] = bf16::from_f32(if g > 0.0 { g + u } else { 0.25 });
            open += (g > 0.0) as u32;
        }
    }
    open
}

#[kernel(fast_math)]
fn fields_in_sequential_columns(a: &[[f16; 2]], b: &[f16], c: &mut [f32], m: usize, n: usize, k: usize) {
    #[parallel]
    for i in 0..m {
        for p in 0..k {
            for j in 0..n {
                c[i * n + j] += 2.0 * a[i * k + p][0].to_f32() * b[p * n + j].to_f32()
                    - b[p * n + j].to_f32() * a[i * k + p][0].to_f32();
            }
        }
    }
}

pub fn other_sums(on: &Target) {
    for (m, n, k) in on.size([(3, 4, 72)].as_slice(), &[(70, 136, 200), (67, 131, 37)]).iter().copied() {
        let up = &small(n * k + 1)[1..];
        check!(on, gated(&small(m * k), &small(n * k), &up, &mut vec![bf16::ZERO; m * n], n, k));
        check!(
            on,
            fields_in_sequential_columns(
                &small(2 * m * k).as_chunks().0,
                &small(k * n),
                &mut vec![0.5; m * n],
                m,
                n,
                k
            )
        );
    }
}

/// Rounds one operand on the way, and scales the other's bytes.
#[kernel(fast_math)]
fn quantised(x: &[f32], weights: &[i8], scales: &[f32], y: &mut [f32], m: usize, k: usize) {
    let n = scales.len();
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            let mut sum = 0.5;
            for p in 0..k {
                sum += bf16::from_f32(x[i * k + p]).to_f32() * (weights[j * k + p] as f32 * scales[j]);
            }
            y[i * n + j] = sum;
        }
    }
}

pub fn operands_that_are_computed(on: &Target) {
    let (m, n, k) = on.size((3, 5, 67), (67, 131, 139));
    let x = random(m * k, |bits| (bits % 7 + 1) as f32 * 1.0001);
    check!(on, quantised(&x, &random(n * k, |bits| bits as i8), &small(n), &mut vec![0.0; m * n], m, k));
}

/// The rows' lengths allow copies of 16 bytes, and where the parts start does not.
pub fn parts_of_buffers(on: &Target) {
    let Some((rt, _)) = on.device() else { return };
    let (n, all, bias) = (72, small::<bf16>(72 * 72 + 8), [0.5; 72]);
    let (operands, biases) = (rt.buffer(&all).unwrap(), rt.buffer(&bias).unwrap());
    for [a, b] in [[1, 8], [0, 4]] {
        let (mut c, mut expected) = (rt.zeros(n * n).unwrap(), vec![0.0; n * n]);
        let [first, second] = [a, b].map(|start| operands.slice(start..start + n * n).unwrap());
        rt.submit(layer_task(&first, &second, &biases, &mut c, n, n, n)).unwrap().wait().unwrap();
        layer(&all[a..], &all[b..], &bias, &mut expected, n, n, n);
        assert!(c.to_vec().unwrap() == expected, "from {a} and {b}");
    }
}

#[kernel(fast_math)]
fn again_and_again(a: &[bf16], c: &mut [f32], n: usize, k: usize, rounds: u32) {
    for _ in 0..rounds {
        #[parallel]
        for at in 0..c.len() {
            c[at] += (0..k).map(|p| a[at / n * k + p].to_f32() * a[at % n * k + p].to_f32()).sum::<f32>();
        }
    }
}

pub fn stops(on: &Target) {
    crate::settings::until_stopped_in_small_loops(on, |on, scale| {
        let (m, n) = on.size((66, 2), if on.has_real_gpu() { (67, 3) } else { (331, 67) });
        // On a card, enough steps to pause among.
        let k = if on.has_real_gpu() { 4104 } else { 8 };
        let rounds = on.size(1, scale as u32);
        check!(on, again_and_again(&small(m * k), &mut vec![0.5; m * n], n, k, rounds));
    });
}

#[test]
fn the_sizes_above_reach_tensor_cores() {
    for (m, n, k, expected) in [(2, 2, 267, "tensor_64x64"), (1153, 1829, 77, "tensor_128x256")] {
        let (a, b, c) = (m * k, n * k, m * n);
        assert_eq!(form(SOURCE, "layer", &[a, b, n, c, m, n, k]), expected);
        assert_eq!(form(SOURCE, "by_rows", &[a, b, c, n, k, k]), expected);
        assert_eq!(form(SOURCE, "turned_batches", &[a, b, c, 1, m, n, k, m, 0]), expected);
    }
    for (m, n, k, expected) in [(2, 2, 267, "matrices_64x64"), (1153, 1829, 77, "matrices_64x128")] {
        assert_eq!(
            form_on(&target::Target::VULKAN, SOURCE, "layer", &[m * k, n * k, n, m * n, m, n, k]),
            expected
        );
    }
    assert_eq!(form(SOURCE, "gated", &[216, 288, 288, 12, 4, 72]), "tensor_64x64");
    assert_eq!(form(SOURCE, "fields_in_sequential_columns", &[216, 288, 12, 3, 4, 72]), "tensor_64x64");
    assert_eq!(form(SOURCE, "quantised", &[201, 335, 5, 15, 3, 67]), "tensor_64x64");
    assert_eq!(form(SOURCE, "again_and_again", &[528, 132, 2, 8, 1]), "tensor_64x64");
}

#[test]
fn other_loops_keep_their_order() {
    for (option, step) in [
        ("", "sum += x * y;"),
        ("fast_math", "sum = 0.5 * sum + x * y;"),
        ("fast_math", "sum = x * y - sum;"),
        ("fast_math", "sum += x * y * y;"),
        ("fast_math", "sum += x * y + x;"),
        ("fast_math", "sum += x * y; c[i * n + j] += sum;"),
        ("fast_math", "sum += x * f16::from_f32(y).to_f32();"),
        ("fast_math", "sum += (x + 1.0) * y;"),
    ] {
        let source = format!(
            "#[kernel({option})] fn f(a: &[bf16], c: &mut [f32], n: usize) {{ #[parallel] for i in 0..n {{ #[parallel] for j in 0..n {{
                let mut sum = 1.0;
                for p in 0..n {{ let (x, y) = (a[i * n + p].to_f32(), a[p * n + j].to_f32()); {step} }}
                c[i * n + j] += sum;
            }} }} }}"
        );
        assert_eq!(form(&source, "f", &[4096, 4096, 64]), "contraction_64x64", "{step}");
    }
}
