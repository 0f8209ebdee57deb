//! Small, real programs. Each module has its kernels, and a `run` that checks them against their plain functions.

pub mod black_scholes;
pub mod breadth_first;
pub mod cell_list;
pub mod conjugate_gradient;
pub mod histogram;
pub mod jacobi;
pub mod mandelbrot;
pub mod matmul;
pub mod monte_carlo;
pub mod n_body;
pub mod prefix_sum;

use anyhow::{Result, ensure};
use kernel_runtime::prelude::*;
use std::time::Duration;

/// One of the programs.
pub struct Program {
    /// Its name on the command line.
    pub name: &'static str,
    /// What its size counts.
    pub unit: &'static str,
    /// A size that the plain function gets through in about a second.
    pub size: usize,
    /// The largest size, which keeps its memory to a few GiB.
    pub limit: usize,
    run: fn(&Runtime, usize) -> Result<Report>,
}

/// Every program.
#[rustfmt::skip]
pub const ALL: [Program; 11] = [
    Program { name: "histogram", unit: "pixels", size: 1 << 24, limit: 1 << 30, run: histogram::run },
    Program { name: "matmul", unit: "rows", size: 512, limit: 1 << 13, run: matmul::run },
    Program { name: "n-body", unit: "bodies", size: 4096, limit: 1 << 20, run: n_body::run },
    Program { name: "jacobi", unit: "rows", size: 256, limit: 1 << 13, run: jacobi::run },
    Program { name: "conjugate-gradient", unit: "grid rows", size: 512, limit: 1 << 12, run: conjugate_gradient::run },
    Program { name: "prefix-sum", unit: "values", size: 1 << 24, limit: 1 << 28, run: prefix_sum::run },
    Program { name: "breadth-first", unit: "vertices", size: 1 << 20, limit: 1 << 26, run: breadth_first::run },
    Program { name: "cell-list", unit: "particles", size: 1 << 22, limit: 1 << 27, run: cell_list::run },
    Program { name: "mandelbrot", unit: "rows", size: 1024, limit: 1 << 14, run: mandelbrot::run },
    Program { name: "black-scholes", unit: "options", size: 1 << 22, limit: 1 << 26, run: black_scholes::run },
    Program { name: "monte-carlo", unit: "samples", size: 1 << 26, limit: usize::MAX, run: monte_carlo::run },
];

/// What a program found.
pub struct Report {
    /// The result, in a few words.
    pub summary: String,
    /// How long its kernel ran.
    pub device_time: Duration,
}

impl Program {
    /// Runs it on the runtime's best device, and fails unless the result agrees with the plain function's.
    pub fn run(&self, rt: &Runtime, size: usize) -> Result<Report> {
        ensure!((1..=self.limit).contains(&size), "the size must be from 1 to {} {}", self.limit, self.unit);
        (self.run)(rt, size)
    }
}

/// Gives the kernel's return value and its time.
fn launch<R>(rt: &Runtime, launch: Launch<'_, R>) -> Result<(R, Duration)> {
    let task = rt.submit(launch.on(&rt.devices()[0]))?;
    Ok((task.wait()?, task.stats().device_time))
}

fn random_values<T>(count: usize, mut value: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| value(&mut random)).collect()
}

fn check<T: std::fmt::Debug>(found: &[T], expected: &[T], agree: impl Fn(&T, &T) -> bool) -> Result<()> {
    ensure!(found.len() == expected.len(), "there are {} results, not {}", found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        ensure!(
            agree(found, expected),
            "result {index} is {found:?}, but the plain function gives {expected:?}"
        );
    }
    Ok(())
}

fn check_equal<T: std::fmt::Debug + PartialEq>(found: &[T], expected: &[T]) -> Result<()> {
    check(found, expected, T::eq)
}
