//! Kernels that are bound by arithmetic, at sizes that suit a CPU.
//!
//! The rayon code does not fuse where the kernels do, as without a build flag `mul_add` is a slow library call.

use super::Contest;
use crate::bench::{Bench, random};
use crate::line::Line;
use anyhow::Result;
use examples::programs::black_scholes::{Contract, price_task};
use examples::programs::mandelbrot::mandelbrot_task;
use examples::programs::matmul::matmul_task;
use examples::programs::n_body::{Body, accelerate_task};
use rayon::prelude::*;

pub fn n_body(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, dt) = (Contest::new(bench, "n-body", 1e-4)?, 0.01);
    let body =
        |random: &mut fastrand::Rng| Body { position: [(); 3].map(|()| random.f32()), mass: random.f32() };
    let bodies = random(bench.size(1 << 13, 1 << 9), 1, body);
    let input = contest.rt.buffer(&bodies)?;
    let accelerate = |(velocity, body): (&mut [f32; 3], &Body)| {
        let mut total = [0.0; 3];
        for other in &bodies {
            let [x, y, z] = std::array::from_fn(|axis| other.position[axis] - body.position[axis]);
            let square: f32 = x * x + y * y + z * z + 1e-3;
            let scale = other.mass / (square * square.sqrt());
            total = [total[0] + x * scale, total[1] + y * scale, total[2] + z * scale];
        }
        velocity.iter_mut().zip(total).for_each(|(velocity, total)| *velocity += total * dt);
    };
    contest.writing::<_, f32>(
        bodies.len(),
        |velocities| contest.rt.submit(accelerate_task(&input, velocities, dt)),
        |velocities| velocities.par_iter_mut().zip(&bodies).for_each(accelerate),
    )
}

/// Near the set's edge a rounding changes a count entirely, so the totals are compared.
pub fn mandelbrot(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, n, limit) = (Contest::new(bench, "Mandelbrot", 1e-3)?, bench.size(1024, 128), 1000);
    let spacing = 2.5 / n as f32;
    let fill_row = |(row, counts): (usize, &mut [u32])| {
        for (col, result) in counts.iter_mut().enumerate() {
            let (re, im) = (col as f32 * spacing - 2.0, row as f32 * spacing - 1.25);
            let (mut x, mut y, mut count) = (0.0, 0.0, 0);
            while count < limit && x * x + y * y <= 4.0 {
                (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
                count += 1;
            }
            *result = count;
        }
    };
    let (mut found, mut expected) = (contest.rt.zeros(n * n)?, vec![0; n * n]);
    let line = contest.time(
        || contest.rt.submit(mandelbrot_task(&mut found, n, limit))?.wait(),
        || expected.par_chunks_mut(n).enumerate().for_each(fill_row),
    )?;
    let total = |counts: &[u32]| [counts.iter().copied().map(f64::from).sum::<f64>()];
    Ok(contest.judge::<f64>(line, &total(&found.to_vec()?), &total(&expected)))
}

fn normal(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let series =
        t * (0.319_381_53 + t * (-0.356_563_78 + t * (1.781_477_9 + t * (-1.821_256 + t * 1.330_274_5))));
    let tail = 0.398_942_3 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

/// The puts are compared, and they are computed from the calls.
pub fn black_scholes(bench: &Bench) -> Result<Vec<Line>> {
    let (contest, rate, volatility) = (Contest::new(bench, "Black-Scholes", 0.0)?, 0.02, 0.3);
    let contracts = random(bench.size(1 << 23, 1 << 14), 1, |random| Contract {
        spot: 5.0 + 25.0 * random.f32(),
        strike: 1.0 + 99.0 * random.f32(),
        years: 0.25 + 9.75 * random.f32(),
    });
    let (rt, count) = (&contest.rt, contracts.len());
    let (input, mut our_calls, mut calls) = (rt.buffer(&contracts)?, rt.zeros(count)?, vec![0.0; count]);
    let price = |(&Contract { spot, strike, years }, call, put): (&Contract, &mut f32, &mut f32)| {
        let spread = volatility * years.sqrt();
        let d = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
        let discounted = strike * (-rate * years).exp();
        *call = spot * normal(d) - discounted * normal(d - spread);
        *put = *call + discounted - spot;
    };
    contest.writing::<_, f32>(
        count,
        |puts| rt.submit(price_task(&input, &mut our_calls, puts, rate, volatility)),
        |puts| (&contracts, &mut calls, puts).into_par_iter().for_each(price),
    )
}

/// Ours is tiled for a GPU. Rayon's adds multiples of `b`'s rows to each row, which suits a CPU.
pub fn matmul(bench: &Bench) -> Result<Vec<Line>> {
    let n = bench.size(1024, 256);
    let name = format!("matmul, {n}");
    let contest = Contest::new(bench, &name, 1e-5)?;
    let [a, b] = [1, 2].map(|seed| random(n * n, seed, |random| random.f32() - 0.5));
    let inputs = (contest.rt.buffer(&a)?, contest.rt.buffer(&b)?);
    let multiply_row = |(c, a): (&mut [f32], &[f32])| {
        c.fill(0.0);
        for (a, b) in a.iter().zip(b.chunks_exact(n)) {
            c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
        }
    };
    contest.writing::<_, f32>(
        n * n,
        |c| contest.rt.submit(matmul_task(&inputs.0, &inputs.1, c, n)),
        |c| c.par_chunks_mut(n).zip(a.par_chunks(n)).for_each(multiply_row),
    )
}
