//! Each way of walking a parallel loop, with claims that start and end anywhere.

use crate::{cpu, run, run_with_stops};
use kernel_runtime::kernel;

#[kernel]
mod kernels {
    #[kernel]
    pub fn number(out: &mut [u32], planes: usize, rows: usize, columns: usize) {
        #[parallel]
        for plane in 0..planes {
            #[parallel]
            for row in 0..rows {
                #[parallel]
                for column in 0..columns {
                    #[parallel]
                    for channel in 0..3 {
                        let index = ((plane * rows + row) * columns + column) * 3 + channel;
                        out[index] += (plane * 7 + row * 5 + column * 3 + channel) as u32;
                    }
                }
            }
        }
    }

    #[kernel]
    pub fn edges(image: &[i32], out: &mut [i32], rows: usize, columns: usize) -> (f32, i32) {
        let (mut total, mut largest) = (0.0, i32::MIN);
        #[parallel]
        for row in 0..rows {
            #[parallel]
            for column in 0..columns {
                let left = image[row * columns + column.saturating_sub(2)];
                let right = image[row * columns + (column + 1).min(columns - 1)];
                out[row * columns + column] += right - left;
                total += (right & 1) as f32;
                largest = largest.max(right - left);
            }
        }
        (total, largest)
    }

    #[kernel]
    pub fn tiles(values: &[u32], sums: &mut [u32]) {
        #[parallel]
        for tile in 0..sums.len() {
            let mut shared = [0; 2];
            #[parallel(lanes)]
            for lane in 0..8 {
                if lane == 3 {
                    continue;
                }
                shared[values[tile * 8 + lane] as usize % 2] += values[tile * 8 + lane];
            }
            sums[tile] = shared[0] * 3 + shared[1];
        }
    }
}

fn noise(length: usize) -> Vec<i32> {
    (0..length as u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 12) as i32).collect()
}

#[test]
fn every_iteration_of_a_deep_space_runs_once() {
    let runtime = cpu();
    for (planes, rows, columns) in [(0, 4, 4), (3, 0, 4), (1, 1, 1), (5, 3, 1), (7, 61, 173)] {
        let mut expected = vec![1; planes * rows * columns * 3];
        let mut out = runtime.buffer(&expected).unwrap();
        run_with_stops(&runtime, kernels::number_task(&mut out, planes, rows, columns));
        kernels::number(&mut expected, planes, rows, columns);
        assert!(out.to_vec().unwrap() == expected, "{planes} x {rows} x {columns}");
    }
}

#[test]
fn edges_and_interior_meet_exactly() {
    let runtime = cpu();
    for (rows, columns) in [(3, 1), (3, 2), (3, 3), (2, 4), (5, 129), (211, 307)] {
        let (image, mut expected) = (noise(rows * columns), vec![1; rows * columns]);
        let (input, mut out) = (runtime.buffer(&image).unwrap(), runtime.buffer(&expected).unwrap());
        let (result, _) = run_with_stops(&runtime, kernels::edges_task(&input, &mut out, rows, columns));
        assert_eq!(result, kernels::edges(&image, &mut expected, rows, columns));
        assert!(out.to_vec().unwrap() == expected, "{rows} x {columns}");
    }
}

#[test]
fn lanes_share_their_arrays() {
    let runtime = cpu();
    let (values, mut expected) = (Vec::from_iter(0..800), vec![0; 100]);
    let (input, mut sums) = (runtime.buffer(&values).unwrap(), runtime.zeros(100).unwrap());
    run(&runtime, kernels::tiles_task(&input, &mut sums));
    kernels::tiles(&values, &mut expected);
    assert_eq!(sums.to_vec().unwrap(), expected);
}
