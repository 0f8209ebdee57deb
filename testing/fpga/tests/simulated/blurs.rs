//! The paper's two kernels. As there, each pass reads the same image, and the Gaussian truncates each weighted pixel.

#[kernel_runtime::kernel]
pub mod code {
    fn window(image: &[i32], row: usize, col: usize, h: usize, w: usize) -> [[i32; 3]; 3] {
        let (up, down) = (row.saturating_sub(1), (row + 1).min(h - 1));
        let (left, right) = (col.saturating_sub(1), (col + 1).min(w - 1));
        [
            [image[up * w + left], image[up * w + col], image[up * w + right]],
            [image[row * w + left], image[row * w + col], image[row * w + right]],
            [image[down * w + left], image[down * w + col], image[down * w + right]],
        ]
    }

    fn sorted(values: [i32; 3]) -> [i32; 3] {
        let (low, high) = (values[0].min(values[1]), values[0].max(values[1]));
        [low.min(values[2]), low.max(high.min(values[2])), high.max(values[2])]
    }

    fn weighed(values: [i32; 3], side: f32, middle: f32) -> i32 {
        (values[0] as f32 * side) as i32
            + (values[1] as f32 * middle) as i32
            + (values[2] as f32 * side) as i32
    }

    #[kernel]
    pub fn median(image: &[i32], out: &mut [i32], h: usize, w: usize, passes: u32) {
        for_save!(_, 0..passes, {
            #[parallel]
            for row in 0..h {
                #[parallel]
                for col in 0..w {
                    let rows = window(image, row, col, h, w);
                    let (a, b, c) = (sorted(rows[0]), sorted(rows[1]), sorted(rows[2]));
                    let middle = sorted([a[1], b[1], c[1]])[1];
                    out[row * w + col] =
                        sorted([a[0].max(b[0]).max(c[0]), middle, a[2].min(b[2]).min(c[2])])[1];
                }
            }
        });
    }

    #[kernel]
    pub fn gaussian(image: &[i32], out: &mut [i32], h: usize, w: usize, passes: u32) {
        for_save!(_, 0..passes, {
            #[parallel]
            for row in 0..h {
                #[parallel]
                for col in 0..w {
                    let rows = window(image, row, col, h, w);
                    out[row * w + col] = weighed(rows[0], 0.07, 0.12)
                        + weighed(rows[1], 0.12, 0.19)
                        + weighed(rows[2], 0.07, 0.12);
                }
            }
        });
    }
}
