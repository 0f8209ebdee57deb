//! Kernels that the example programs share.

pub mod picture;
pub mod programs;

use kernel_runtime::prelude::*;

/// Prints the runtime's warnings, such as why a GPU could not be opened, unless `RUST_LOG` asks for something else.
pub fn show_warnings() {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("warn"));
}

/// 3x3 filters on one channel of `h` rows and `w` columns, with clamped edges.
#[kernel]
pub mod filters {
    fn neighbourhood(image: &[i32], row: usize, col: usize, h: usize, w: usize) -> [[i32; 3]; 3] {
        let (up, down) = (row.saturating_sub(1), (row + 1).min(h - 1));
        let (left, right) = (col.saturating_sub(1), (col + 1).min(w - 1));
        [
            [image[up * w + left], image[up * w + col], image[up * w + right]],
            [image[row * w + left], image[row * w + col], image[row * w + right]],
            [image[down * w + left], image[down * w + col], image[down * w + right]],
        ]
    }

    fn sort3(values: [i32; 3]) -> [i32; 3] {
        let (low, high) = (values[0].min(values[1]), values[0].max(values[1]));
        [low.min(values[2]), low.max(high.min(values[2])), high.max(values[2])]
    }

    /// A sorting network. With each row sorted, the median is that of the largest minimum, the middle median and the
    /// smallest maximum.
    fn median9(window: [[i32; 3]; 3]) -> i32 {
        let (a, b, c) = (sort3(window[0]), sort3(window[1]), sort3(window[2]));
        sort3([a[0].max(b[0]).max(c[0]), sort3([a[1], b[1], c[1]])[1], a[2].min(b[2]).min(c[2])])[1]
    }

    fn weigh(values: [i32; 3]) -> i32 {
        values[0] + 2 * values[1] + values[2]
    }

    /// Weights 1-2-1 in both directions, rounded to nearest.
    fn gaussian9(window: [[i32; 3]; 3]) -> i32 {
        (weigh([weigh(window[0]), weigh(window[1]), weigh(window[2])]) + 8) >> 4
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
