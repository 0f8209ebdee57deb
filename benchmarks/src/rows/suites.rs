//! Twenty loops from the mathematics of PolyBench and Rodinia, with no attribute but `#[parallel]`. Plain CUDA is the same
//! loop, with a thread for each element of the result.
//!
//! Each takes two inputs, room for what it needs on the way, and its output, all of `n * n` elements.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::{Line, Table};
use anyhow::Result;
use kernel_runtime::prelude::*;

#[kernel]
mod algebra {
    #[kernel]
    pub fn gemm(a: &[f32], b: &[f32], _: &mut [f32], c: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            for j in 0..n {
                c[i * n + j] *= 0.5;
            }
            for k in 0..n {
                for j in 0..n {
                    c[i * n + j] += 1.5 * a[i * n + k] * b[k * n + j];
                }
            }
        }
    }

    #[kernel]
    pub fn syrk(a: &[f32], _: &[f32], _: &mut [f32], c: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..=i {
                let sum: f32 = (0..n).map(|k| a[i * n + k] * a[j * n + k]).sum();
                c[i * n + j] = 0.5 * c[i * n + j] + 1.5 * sum;
            }
        }
    }

    #[kernel]
    pub fn syr2k(a: &[f32], b: &[f32], _: &mut [f32], c: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..=i {
                let sum: f32 =
                    (0..n).map(|k| a[j * n + k] * b[i * n + k] + b[j * n + k] * a[i * n + k]).sum();
                c[i * n + j] = 0.5 * c[i * n + j] + 1.5 * sum;
            }
        }
    }

    #[kernel]
    pub fn trmm(a: &[f32], b: &[f32], _: &mut [f32], c: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                let sum: f32 = (i + 1..n).map(|k| a[k * n + i] * b[k * n + j]).sum();
                c[i * n + j] = 1.5 * (b[i * n + j] + sum);
            }
        }
    }

    /// Only the lower triangle of `a` is stored.
    #[kernel]
    pub fn symm(a: &[f32], b: &[f32], _: &mut [f32], c: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                let sum: f32 = (0..n).map(|k| a[i.max(k) * n + i.min(k)] * b[k * n + j]).sum();
                c[i * n + j] = 0.5 * c[i * n + j] + 1.5 * sum;
            }
        }
    }

    #[kernel]
    pub fn doitgen(a: &[f32], weights: &[f32], _: &mut [f32], out: &mut [f32], n: usize) {
        let side = n / 16;
        #[parallel]
        for r in 0..256 {
            #[parallel]
            for q in 0..side {
                #[parallel]
                for p in 0..side {
                    let row = (r * side + q) * side;
                    out[row + p] = (0..side).map(|s| a[row + s] * weights[s * side + p]).sum();
                }
            }
        }
    }

    #[kernel]
    pub fn covariance(data: &[f32], _: &[f32], means: &mut [f32], out: &mut [f32], n: usize) {
        #[parallel]
        for j in 0..n {
            means[j] = (0..n).map(|k| data[k * n + j]).sum::<f32>() / n as f32;
        }
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in i..n {
                let sum: f32 =
                    (0..n).map(|k| (data[k * n + i] - means[i]) * (data[k * n + j] - means[j])).sum();
                out[i * n + j] = sum / (n - 1) as f32;
            }
        }
    }

    #[kernel]
    pub fn atax(a: &[f32], x: &[f32], between: &mut [f32], y: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            between[i] = (0..n).map(|j| a[i * n + j] * x[j]).sum();
        }
        #[parallel]
        for j in 0..n {
            y[j] = (0..n).map(|i| a[i * n + j] * between[i]).sum();
        }
    }

    #[kernel]
    pub fn mvt(a: &[f32], y: &[f32], _: &mut [f32], x: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            for j in 0..n {
                x[i] += a[i * n + j] * y[j];
            }
        }
        #[parallel]
        for i in 0..n {
            for j in 0..n {
                x[n + i] += a[j * n + i] * y[n + j];
            }
        }
    }

    #[kernel]
    pub fn gesummv(a: &[f32], b: &[f32], _: &mut [f32], y: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            let (mut first, mut second) = (0.0, 0.0);
            for j in 0..n {
                first += a[i * n + j] * b[j];
                second += b[i * n + j] * b[j];
            }
            y[i] = 1.5 * first + 0.5 * second;
        }
    }

    /// Its update of rank two.
    #[kernel]
    pub fn gemver(u: &[f32], v: &[f32], _: &mut [f32], a: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                a[i * n + j] += u[i] * v[j] + u[n + i] * v[n + j];
            }
        }
    }

    /// Its first eight pivots.
    #[kernel]
    pub fn lu(from: &[f32], _: &[f32], _: &mut [f32], a: &mut [f32], n: usize) {
        #[parallel]
        for at in 0..n * n {
            a[at] = from[at] + if at / n == at % n { 9.0 } else { 0.0 };
        }
        for k in 0..8 {
            #[parallel]
            for i in k + 1..n {
                a[i * n + k] /= a[k * n + k];
            }
            #[parallel]
            for i in k + 1..n {
                #[parallel]
                for j in k + 1..n {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
    }

    /// One of its steps.
    #[kernel]
    pub fn floyd_warshall(path: &[f32], _: &[f32], _: &mut [f32], next: &mut [f32], n: usize) {
        let k = n / 2;
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                next[i * n + j] = path[i * n + j].min(path[i * n + k] + path[k * n + j]);
            }
        }
    }

    /// A layer of its network.
    #[kernel]
    pub fn backprop(weights: &[f32], input: &[f32], _: &mut [f32], hidden: &mut [f32], n: usize) {
        #[parallel]
        for j in 0..16 {
            let mut sum = 0.0;
            #[parallel]
            for k in 0..n * n / 16 {
                sum += (weights[k * 16 + j] - 0.5) * input[k];
            }
            hidden[j] = 1.0 / (1.0 + (-sum / n as f32).exp());
        }
    }
}

#[kernel]
mod grids {
    /// The step of its magnetic field.
    #[kernel]
    pub fn fdtd_2d(ex: &[f32], ey: &[f32], _: &mut [f32], hz: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n - 1 {
            #[parallel]
            for j in 0..n - 1 {
                let at = i * n + j;
                hz[at] -= 0.7 * (ex[at + 1] - ex[at] + ey[at + n] - ey[at]);
            }
        }
    }

    #[kernel]
    pub fn heat_3d(a: &[f32], _: &[f32], _: &mut [f32], b: &mut [f32], n: usize) {
        let side = n / 16;
        #[parallel]
        for i in 1..255 {
            #[parallel]
            for j in 1..side - 1 {
                #[parallel]
                for k in 1..side - 1 {
                    let at = (i * side + j) * side + k;
                    let along = |apart: usize| 0.125 * (a[at + apart] - 2.0 * a[at] + a[at - apart]);
                    b[at] = along(side * side) + along(side) + along(1) + a[at];
                }
            }
        }
    }

    /// Its recursive filter, from left to right.
    #[kernel]
    pub fn deriche(image: &[f32], _: &[f32], _: &mut [f32], out: &mut [f32], n: usize) {
        #[parallel]
        for (row, out) in image.chunks_exact(n).zip(out.chunks_exact_mut(n)) {
            let (mut earlier, mut last, mut before_last) = (0.0, 0.0, 0.0);
            for (&x, y) in row.iter().zip(out) {
                *y = 0.2 * x + 0.1 * earlier + 0.8 * last - 0.2 * before_last;
                (earlier, before_last, last) = (x, last, *y);
            }
        }
    }

    /// The cells above, below, to the left and to the right, or at an edge the cell itself.
    fn around(grid: &[f32], i: usize, j: usize, n: usize) -> [f32; 4] {
        let rows = [grid[i.saturating_sub(1) * n + j], grid[(i + 1).min(n - 1) * n + j]];
        [rows[0], rows[1], grid[i * n + j.saturating_sub(1)], grid[i * n + (j + 1).min(n - 1)]]
    }

    #[kernel]
    pub fn hotspot(heat: &[f32], power: &[f32], _: &mut [f32], next: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                let (own, [north, south, west, east]) = (heat[i * n + j], around(heat, i, j, n));
                let flow = 0.1 * (north + south - 2.0 * own) + 0.2 * (west + east - 2.0 * own);
                next[i * n + j] = own + 0.3 * (power[i * n + j] + flow + 0.01 * (80.0 - own));
            }
        }
    }

    /// Its coefficient of diffusion.
    #[kernel]
    pub fn srad(image: &[f32], _: &[f32], _: &mut [f32], out: &mut [f32], n: usize) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                let (own, mut squares, mut sum) = (image[i * n + j], 0.0, 0.0);
                for other in around(image, i, j, n) {
                    squares += (other - own) * (other - own);
                    sum += other - own;
                }
                let level = own + 1.0;
                let (gradient, laplacian) = (squares / (level * level), sum / level);
                let scale = 1.0 + 0.25 * laplacian;
                let speckle = (0.5 * gradient - laplacian * laplacian / 16.0) / (scale * scale);
                out[i * n + j] = (1.0 / (1.0 + (speckle - 0.05) / 0.0525)).clamp(0.0, 1.0);
            }
        }
    }

    /// Through a wall of 16 rows.
    #[kernel]
    pub fn pathfinder(wall: &[f32], _: &[f32], odd: &mut [f32], even: &mut [f32], n: usize) {
        let width = n * n / 16;
        for pair in 0..8 {
            descend(&wall[2 * pair * width..][..width], even, odd);
            descend(&wall[(2 * pair + 1) * width..][..width], odd, even);
        }
    }

    fn descend(row: &[f32], above: &[f32], costs: &mut [f32]) {
        #[parallel]
        for j in 0..row.len() {
            costs[j] =
                row[j] + above[j].min(above[j.saturating_sub(1)]).min(above[(j + 1).min(row.len() - 1)]);
        }
    }
}

type Plain = fn(&[f32], &[f32], &mut [f32], &mut [f32], usize);
type Launcher = for<'a> fn(
    &'a Buffer<f32>,
    &'a Buffer<f32>,
    &'a mut Buffer<f32>,
    &'a mut Buffer<f32>,
    usize,
) -> Launch<'a, ()>;

/// The kernels of a module, each with its name.
macro_rules! kernels {
    ($module:ident: $($kernel:ident $task:ident),*) => {
        &[$((stringify!($kernel), $module::$kernel, |a, b, room, out, n| $module::$task(a, b, room, out, n))),*]
    };
}

fn lines(bench: &Bench, n: usize, kernels: &[(&str, Plain, Launcher)]) -> Result<Vec<Line>> {
    let [a, b, initial] = [1, 2, 3].map(|seed| random(n * n, seed, |random| random.f32()));
    let (inputs, mut room) = ([bench.rt.buffer(&a)?, bench.rt.buffer(&b)?], bench.rt.zeros(n * n)?);
    let line = |&(kernel, plain, launch): &(&str, Plain, Launcher)| {
        let found =
            bench.run(&initial, |out| bench.rt.submit(launch(&inputs[0], &inputs[1], &mut room, out, n)))?;
        let work = Work {
            kernel,
            inputs: &[bytes(&a), bytes(&b)],
            initial: &initial,
            numbers: &[n],
            tolerance: 1e-4,
        };
        let line = bench
            .compare(&format!("{kernel}, {n}"), work, found, |out| plain(&a, &b, &mut a.clone(), out, n));
        Ok(Line { table: Table::Loops, ..line })
    };
    kernels.iter().map(line).collect()
}

pub fn products_row(bench: &Bench) -> Result<Vec<Line>> {
    let kernels: &[(_, Plain, Launcher)] = kernels!(algebra:
        gemm gemm_task, syrk syrk_task, syr2k syr2k_task, trmm trmm_task, symm symm_task, doitgen doitgen_task,
        covariance covariance_task
    );
    lines(bench, bench.size(2048, 64), kernels)
}

pub fn vectors_row(bench: &Bench) -> Result<Vec<Line>> {
    let kernels: &[(_, Plain, Launcher)] = kernels!(algebra:
        atax atax_task, mvt mvt_task, gesummv gesummv_task, gemver gemver_task, lu lu_task,
        floyd_warshall floyd_warshall_task, backprop backprop_task
    );
    lines(bench, bench.size(4096, 64), kernels)
}

pub fn grids_row(bench: &Bench) -> Result<Vec<Line>> {
    let kernels: &[(_, Plain, Launcher)] = kernels!(grids:
        fdtd_2d fdtd_2d_task, heat_3d heat_3d_task, deriche deriche_task, hotspot hotspot_task, srad srad_task,
        pathfinder pathfinder_task
    );
    lines(bench, bench.size(4096, 64), kernels)
}
