//! Kernels that are bound by arithmetic. The peers keep IEEE division and square roots, as these do.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::Line;
use anyhow::Result;
use examples::programs::black_scholes::{Contract, price, price_task};
use examples::programs::mandelbrot::{mandelbrot, mandelbrot_task};
use examples::programs::matmul::{matmul, matmul_task};
use examples::programs::n_body::{Body, accelerate, accelerate_task};

pub fn n_body_row(bench: &Bench) -> Result<Vec<Line>> {
    let numbers = random(bench.size(1 << 17, 1 << 9), 1, |random| [(); 4].map(|()| random.f32()));
    let bodies: Vec<_> = numbers.iter().map(|&[x, y, z, mass]| Body { position: [x, y, z], mass }).collect();
    let (input, initial) = (bench.rt.buffer(&bodies)?, vec![[0.0; 3]; bodies.len()]);
    let (found, times) =
        bench.run(&initial, |velocities| bench.rt.submit(accelerate_task(&input, velocities, 0.01)))?;
    let initial = initial.as_flattened();
    let work = Work { kernel: "n_body", inputs: &[bytes(&numbers)], initial, numbers: &[], tolerance: 1e-4 };
    let plain = |velocities: &mut [f32]| accelerate(&bodies, velocities.as_chunks_mut().0, 0.01);
    Ok(vec![bench.compare("n-body", work, (found.into_flattened(), times), plain)])
}

pub fn mandelbrot_row(bench: &Bench) -> Result<Vec<Line>> {
    let (n, limit) = (bench.size(4096, 128), 1000);
    let initial = &vec![0; n * n];
    let found = bench.run(initial, |counts| bench.rt.submit(mandelbrot_task(counts, n, limit)))?;
    let work =
        Work { kernel: "mandelbrot", inputs: &[], initial, numbers: &[n, limit as usize], tolerance: 0.0 };
    Ok(vec![bench.compare("Mandelbrot", work, found, |counts| mandelbrot(counts, n, limit))])
}

/// The puts are compared, and they are computed from the calls.
pub fn black_scholes_row(bench: &Bench) -> Result<Vec<Line>> {
    let (rt, count, rate, volatility) = (&bench.rt, bench.size(1 << 25, 1 << 14), 0.02, 0.3);
    let numbers = random(count, 1, |random| {
        [5.0 + 25.0 * random.f32(), 1.0 + 99.0 * random.f32(), 0.25 + 9.75 * random.f32()]
    });
    let contracts: Vec<_> =
        numbers.iter().map(|&[spot, strike, years]| Contract { spot, strike, years }).collect();
    let (input, mut calls, initial) = (rt.buffer(&contracts)?, rt.zeros(count)?, &vec![0.0; count]);
    let found =
        bench.run(initial, |puts| rt.submit(price_task(&input, &mut calls, puts, rate, volatility)))?;
    let inputs = &[bytes(&numbers), bytes(initial)];
    let work = Work { kernel: "black_scholes", inputs, initial, numbers: &[], tolerance: 1e-6 };
    let plain = |puts: &mut [f32]| price(&contracts, &mut initial.clone(), puts, rate, volatility);
    Ok(vec![bench.compare("Black-Scholes", work, found, plain)])
}

/// Plain CUDA is the same algorithm, and the tuned peer is cuBLAS.
pub fn matmul_row(bench: &Bench) -> Result<Vec<Line>> {
    let n = bench.size(4096, 256);
    let [a, b] = [1, 2].map(|seed| random(n * n, seed, |random| random.f32() - 0.5));
    let (inputs, initial) = ((bench.rt.buffer(&a)?, bench.rt.buffer(&b)?), &vec![0.0; n * n]);
    let found = bench.run(initial, |c| bench.rt.submit(matmul_task(&inputs.0, &inputs.1, c, n)))?;
    let work =
        Work { kernel: "matmul", inputs: &[bytes(&a), bytes(&b)], initial, numbers: &[n], tolerance: 1e-5 };
    let line = bench.compare(&format!("matmul, {n}"), work, found, |c| matmul(&a, &b, c, n));
    let rate = 2e-6 * (n as f64).powi(3) / line.ours;
    Ok(vec![line.note(format!("{rate:.1} TFLOP/s"))])
}
