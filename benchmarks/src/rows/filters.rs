//! The 3x3 filters, each a single pass with clamped edges.

use kernel_runtime::prelude::*;

#[kernel]
pub mod kernels {
    use maths::{gaussian9, median9};

    fn around(middle: usize, count: usize) -> [usize; 3] {
        [middle.saturating_sub(1), middle, (middle + 1).min(count - 1)]
    }

    fn window(image: &[i32], row: usize, col: usize, h: usize, w: usize) -> [[i32; 3]; 3] {
        let (rows, cols) = (around(row, h), around(col, w));
        let mut values = [[0; 3]; 3];
        for i in 0..3 {
            for j in 0..3 {
                values[i][j] = image[rows[i] * w + cols[j]];
            }
        }
        values
    }

    #[kernel]
    pub fn gaussian(from: &[i32], to: &mut [i32], h: usize, w: usize) {
        #[parallel]
        for row in 0..h {
            #[parallel]
            for col in 0..w {
                to[row * w + col] = gaussian9(window(from, row, col, h, w));
            }
        }
    }

    #[kernel]
    pub fn median(from: &[i32], to: &mut [i32], h: usize, w: usize) {
        #[parallel]
        for row in 0..h {
            #[parallel]
            for col in 0..w {
                to[row * w + col] = median9(window(from, row, col, h, w));
            }
        }
    }

    /// Filters `image` twice in each round.
    #[kernel]
    pub fn median_rounds(image: &mut [i32], scratch: &mut [i32], h: usize, w: usize, rounds: u32) {
        for_save!(_round, 0..rounds, {
            median(image, scratch, h, w);
            median(scratch, image, h, w);
        });
    }

    #[kernel]
    pub fn median_rgb(from: &[u8], to: &mut [u8], h: usize, w: usize) {
        #[parallel]
        for row in 0..h {
            #[parallel]
            for col in 0..w {
                let (rows, cols) = (around(row, h), around(col, w));
                for channel in 0..3 {
                    let mut values = [[0; 3]; 3];
                    for i in 0..3 {
                        for j in 0..3 {
                            values[i][j] = from[(rows[i] * w + cols[j]) * 3 + channel] as i32;
                        }
                    }
                    to[(row * w + col) * 3 + channel] = median9(values) as u8;
                }
            }
        }
    }
}
