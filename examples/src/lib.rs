//! Kernels that the example programs share.

pub mod path_tracer;
pub mod picture;
pub mod programs;

use kernel_runtime::prelude::*;

/// Prints the runtime's warnings, such as why a GPU could not be opened, unless `RUST_LOG` asks for something else.
pub fn show_warnings() {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("warn"));
}

/// Sets each element of `c` to 0.12 times the product of those of `a` and `b`.
#[kernel]
pub fn scale(a: &[i32], b: &[i32], c: &mut [f64]) {
    #[parallel]
    for i in 0..c.len() {
        c[i] = 0.12 * a[i] as f64 * b[i] as f64;
    }
}

/// 3x3 filters on one channel of `h` rows and `w` columns, with clamped edges.
#[kernel]
pub mod filters {
    use maths::{gaussian9, median9};

    fn neighbourhood(image: &[i32], row: usize, col: usize, h: usize, w: usize) -> [[i32; 3]; 3] {
        let (up, down) = (row.saturating_sub(1), (row + 1).min(h - 1));
        let (left, right) = (col.saturating_sub(1), (col + 1).min(w - 1));
        [
            [image[up * w + left], image[up * w + col], image[up * w + right]],
            [image[row * w + left], image[row * w + col], image[row * w + right]],
            [image[down * w + left], image[down * w + col], image[down * w + right]],
        ]
    }

    fn copy(from: &[i32], to: &mut [i32]) {
        #[parallel]
        for i in 0..to.len() {
            to[i] = from[i];
        }
    }

    /// Filters `image` in place with the median, `iters` times. `scratch` has the same length.
    #[kernel]
    pub fn median_blur(image: &mut [i32], scratch: &mut [i32], h: usize, w: usize, iters: u32) {
        context_vars!(k, row, col);
        for_save!(k, 0..iters, {
            #[parallel]
            for_save!(row, 0..h, {
                #[parallel]
                for_save!(col, 0..w, {
                    scratch[row * w + col] = median9(neighbourhood(image, row, col, h, w));
                    checkpoint!(col);
                });
                checkpoint!(row);
            });
            copy(scratch, image);
            checkpoint!(k);
        });
    }

    /// Filters `image` in place with the Gaussian, `iters` times. `scratch` has the same length.
    #[kernel]
    pub fn gaussian_blur(image: &mut [i32], scratch: &mut [i32], h: usize, w: usize, iters: u32) {
        for_save!(_, 0..iters, {
            #[parallel]
            for row in 0..h {
                #[parallel]
                for col in 0..w {
                    scratch[row * w + col] = gaussian9(neighbourhood(image, row, col, h, w));
                }
            }
            copy(scratch, image);
        });
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide/scheduling.md")]
struct SchedulingPage;
