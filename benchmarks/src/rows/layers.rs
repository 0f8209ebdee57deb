//! A network's layer in 16-bit floats: a product, a bias and an activation. The tuned peer is cuBLAS, for the product alone.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::Element;
use kernel_runtime::half::{bf16, f16};
use kernel_runtime::prelude::*;

/// `TURN` has a bit for each operand that is transposed.
#[kernel(fast_math, instances((bf16, 0), (bf16, 1), (bf16, 2), (f16, 0)))]
fn layer<T: Copy + Into<f32>, const TURN: u32>(
    a: &[T],
    b: &[T],
    bias: &[f32],
    c: &mut [f32],
    [m, n, k, count]: [usize; 4],
) {
    #[parallel]
    for q in 0..count {
        #[parallel]
        for i in 0..m {
            #[parallel]
            for j in 0..n {
                let mut sum = 0.0;
                for p in 0..k {
                    let x = if TURN & 1 == 0 { a[(q * m + i) * k + p] } else { a[(q * k + p) * m + i] };
                    let w = if TURN & 2 == 0 { b[(q * k + p) * n + j] } else { b[(q * n + j) * k + p] };
                    sum += x.into() * w.into();
                }
                c[(q * m + i) * n + j] = (sum + bias[j]).max(0.0);
            }
        }
    }
}

/// A plain function, and its launch.
type Layer<T> = (
    fn(&[T], &[T], &[f32], &mut [f32], [usize; 4]),
    for<'a> fn(
        &'a Buffer<T>,
        &'a Buffer<T>,
        &'a Buffer<f32>,
        &'a mut Buffer<f32>,
        [usize; 4],
    ) -> Launch<'a, ()>,
);

fn time<T: Element + bytemuck::Pod>(
    bench: &Bench,
    (name, kernel): (&str, &str),
    (round, (plain, launch)): (fn(f32) -> T, Layer<T>),
    sizes @ [m, n, k, count]: [usize; 4],
) -> Result<Line> {
    let [a, b] = [(m, 1), (n, 2)]
        .map(|(side, seed)| random(count * side * k, seed, |random| round(random.f32() - 0.5)));
    let (bias, initial) = (random(n, 3, |random| random.f32()), &vec![0.0; count * m * n]);
    let inputs = (bench.rt.buffer(&a)?, bench.rt.buffer(&b)?, bench.rt.buffer(&bias)?);
    let found = bench.run(initial, |c| bench.rt.submit(launch(&inputs.0, &inputs.1, &inputs.2, c, sizes)))?;
    let work = Work {
        kernel,
        inputs: &[bytes(&a), bytes(&b), bytes(&bias)],
        initial,
        numbers: &sizes,
        tolerance: 1e-4,
    };
    Ok(Line { table: Table::Loops, ..bench.compare(name, work, found, |c| plain(&a, &b, &bias, c, sizes)) })
}

pub fn layers_row(bench: &Bench) -> Result<Vec<Line>> {
    let (n, side, count) = (bench.size(4096, 40), bench.size(128, 16), bench.size(512, 3));
    let odd @ [rows, columns, depth, _] =
        [bench.size(1000, 21), bench.size(3001, 67), bench.size(777, 19), 1];
    let (square, brain) = ([n, n, n, 1], |kernel: Layer<bf16>| (bf16::from_f32 as fn(f32) -> bf16, kernel));
    let plain = brain((layer::<_, 0>, |a, b, bias, c, sizes| layer_task::<_, 0>(a, b, bias, c, sizes)));
    let first = brain((layer::<_, 1>, |a, b, bias, c, sizes| layer_task::<_, 1>(a, b, bias, c, sizes)));
    let second = brain((layer::<_, 2>, |a, b, bias, c, sizes| layer_task::<_, 2>(a, b, bias, c, sizes)));
    let ieee: Layer<f16> = (layer::<_, 0>, |a, b, bias, c, sizes| layer_task::<_, 0>(a, b, bias, c, sizes));
    Ok(vec![
        time(bench, (&format!("bf16 layer, {n}"), "layer"), plain, square)?,
        time(bench, ("bf16 layer, first operand transposed", "layer_tn"), first, square)?,
        time(bench, ("bf16 layer, second operand transposed", "layer_nt"), second, square)?,
        time(bench, (&format!("f16 layer, {n}"), "layer_f16"), (f16::from_f32, ieee), square)?,
        time(bench, (&format!("bf16 layer, {rows} x {columns} x {depth}"), "layer"), plain, odd)?,
        time(bench, (&format!("{count} bf16 layers of {side}"), "layer"), plain, [side, side, side, count])?,
    ])
}
