//! Matrix multiplication with tiles in workgroup memory and in registers.

use super::{Report, check_equal, launch, random_values};
use kernel_runtime::prelude::*;

pub use kernels::*;

#[kernel]
mod kernels {
    /// A workgroup has this many lanes each way.
    const LANES: usize = 16;
    /// A lane sums this many elements each way.
    const PER_LANE: usize = 8;
    /// A workgroup computes this many elements each way.
    pub const TILE: usize = LANES * PER_LANE;
    /// How much of the shared dimension is in workgroup memory at a time.
    const DEPTH: usize = 8;

    /// `c = a * b`, for row-major `n` x `n` matrices, where `n` is a multiple of [`TILE`].
    #[kernel]
    pub fn matmul(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
        assert!(n.is_multiple_of(TILE));
        #[parallel]
        for tile_row in 0..n / TILE {
            #[parallel]
            for tile_col in 0..n / TILE {
                let (top, left) = (tile_row * TILE, tile_col * TILE);
                // Always indexed first by the lane, so it stays in registers. The tiles are shared.
                let mut sums = [[[[0.0f32; PER_LANE]; PER_LANE]; LANES]; LANES];
                let mut a_tile = [[0.0f32; TILE]; DEPTH];
                let mut b_tile = [[0.0f32; TILE]; DEPTH];
                for step in 0..n / DEPTH {
                    #[parallel(lanes)]
                    for y in 0..LANES {
                        #[parallel(lanes)]
                        for x in 0..LANES {
                            for part in 0..TILE * DEPTH / (LANES * LANES) {
                                let e = (part * LANES + y) * LANES + x;
                                a_tile[e % DEPTH][e / DEPTH] =
                                    a[(top + e / DEPTH) * n + step * DEPTH + e % DEPTH];
                                b_tile[e / TILE][e % TILE] =
                                    b[(step * DEPTH + e / TILE) * n + left + e % TILE];
                            }
                        }
                    }
                    #[parallel(lanes)]
                    for y in 0..LANES {
                        #[parallel(lanes)]
                        for x in 0..LANES {
                            for k in 0..DEPTH {
                                for i in 0..PER_LANE {
                                    for j in 0..PER_LANE {
                                        let (a, b) = (a_tile[k][i * LANES + y], b_tile[k][j * LANES + x]);
                                        sums[y][x][i][j] = a.mul_add(b, sums[y][x][i][j]);
                                    }
                                }
                            }
                        }
                    }
                }
                #[parallel(lanes)]
                for y in 0..LANES {
                    #[parallel(lanes)]
                    for x in 0..LANES {
                        for i in 0..PER_LANE {
                            for j in 0..PER_LANE {
                                c[(top + i * LANES + y) * n + left + j * LANES + x] = sums[y][x][i][j];
                            }
                        }
                    }
                }
            }
        }
    }
}

pub(super) fn run(rt: &Runtime, size: usize) -> anyhow::Result<Report> {
    let n = size.next_multiple_of(TILE);
    let values = random_values(2 * n * n, |random| random.f32() - 0.5);
    let (a, b) = values.split_at(n * n);
    let mut c = rt.zeros(n * n)?;
    let ((), device_time) = launch(rt, matmul_task(&rt.buffer(a)?, &rt.buffer(b)?, &mut c, n))?;

    let mut expected = vec![0.0; n * n];
    matmul(a, b, &mut expected, n);
    check_equal(&c.to_vec()?, &expected)?;
    let gigaflops = 2e-9 * (n as f64).powi(3) / device_time.as_secs_f64();
    Ok(Report { device_time, summary: format!("{n}x{n} at {gigaflops:.1} GFLOP/s") })
}
