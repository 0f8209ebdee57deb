//! The kernels of the files under `stored/`, so none may change. Each shows any work that is lost or repeated.

#![allow(clippy::needless_range_loop, reason = "the loops are part of each kernel's identity")]

use kernel_runtime::ndarray::{ArrayView2, ArrayViewMut2};
use kernel_runtime::prelude::*;
pub use saved::*;

#[kernel]
mod saved {
    use super::{ArrayView2, ArrayViewMut2};

    fn churn(mut value: u32, steps: usize) -> u32 {
        for step in 0..steps {
            value = (value ^ (value >> 7)).wrapping_mul(0x9e37_79b9).wrapping_add(step as u32);
        }
        value
    }

    /// Sequential checkpoints, with scalars of many types.
    #[kernel]
    pub fn scalars(input: &[u32], values: &mut [u32], width: usize, steps: usize) -> u64 {
        let (mut byte, mut half, mut wide, mut real, mut odd) = (1u8, -1i16, -9i64, 0.5f32, false);
        let mut best: Option<(usize, u32)> = None;
        for_save!((i, value), values.iter_mut().enumerate().rev(), {
            *value = churn(*value ^ input[i % width], steps).wrapping_add(byte as u32);
            byte = byte.wrapping_add(*value as u8);
            half = half.wrapping_sub(*value as i16);
            wide = wide.wrapping_mul(3).wrapping_add(half as i64);
            real += (*value & 7) as f32;
            odd ^= *value & 1 == 1;
            if best.is_none_or(|(_, most)| most < *value) {
                best = Some((i, *value));
            }
        });
        (wide as u64 ^ real as u64 ^ odd as u64).wrapping_add(best.map_or(0, |(at, _)| at as u64))
    }

    /// Slices that shrink and change places, and a division, all live at checkpoints.
    #[kernel]
    pub fn slices(input: &[u32], values: &mut [u32], width: usize, steps: usize) -> u64 {
        let (mut from, mut to) = values.split_at_mut(input.len() / 2);
        let (mut rest, mut total) = (input, 0u64);
        while rest.len() >= width {
            let (head, tail) = rest.split_at(width);
            for_save!(piece, to.chunks_mut(head[0] as usize % 5 + 2), {
                let last = piece.len() - 1;
                piece[last] = churn(piece[0] ^ from[last] ^ head[last], steps);
                total = total.wrapping_mul(31).wrapping_add(piece[last] as u64);
            });
            rest = tail;
            std::mem::swap(&mut from, &mut to);
            checkpoint!(rest);
        }
        total
    }

    /// Arrays in the context, one of which a parallel loop reads and one of which it reduces into.
    #[kernel]
    pub fn arrays(input: &[u32], values: &mut [u32], width: usize, steps: usize) -> u64 {
        let (mut counts, mut seen, mut grid) = ([0u32; 8], [false; 5], [[1u8; 3]; 2]);
        for_save!(round, 0..3, {
            #[parallel]
            for (value, given) in values.iter_mut().zip(input) {
                *value = churn(*value ^ given, steps).wrapping_add(grid[round % 2][round] as u32);
                counts[*value as usize % 8] += 1;
            }
            for_save!(i, 0..width, {
                seen[i % 5] ^= churn(values[i], steps) & 1 == 1;
                grid[i % 2][i % 3] ^= counts[i % 8] as u8;
            });
        });
        let flags = seen.iter().fold(0, |all: u64, &flag| all << 1 | flag as u64);
        counts.iter().fold(flags, |all, &count| all.wrapping_mul(131).wrapping_add(count as u64))
    }

    /// A nest of two axes with every kind of reduction.
    #[kernel]
    pub fn nest(input: &[u32], values: &mut [u32], width: usize, steps: usize) -> u64 {
        let (mut sum, mut least, mut bits, mut real, mut any) = (0u64, i32::MAX, 0u8, 0.0f32, false);
        #[parallel]
        for row in 0..values.len() / width {
            #[parallel]
            for col in 0..width {
                let value = churn(values[row * width + col] ^ input[col], steps);
                values[row * width + col] = value;
                sum += value as u64;
                least = least.min(value as i32);
                bits ^= value as u8;
                real += (value & 15) as f32;
                any |= value < 1 << 26;
            }
        }
        sum ^ (least as u64) << 8 ^ bits as u64 ^ (real as u64) << 40 ^ any as u64
    }

    /// Checkpoints inside the iterations of a parallel loop over pieces.
    #[kernel]
    pub fn inside(input: &[u32], values: &mut [u32], width: usize, steps: usize) -> u64 {
        let (mut total, start) = (0u64, input[1] as usize % 4);
        #[parallel]
        for (row, window) in values[start..].chunks_exact_mut(width).zip(input.windows(3).step_by(2)) {
            let mut carry = window[2];
            for_save!(value, row, {
                carry = churn(carry ^ *value, steps);
                *value = carry;
            });
            total += carry as u64;
        }
        total
    }

    /// Lanes that share an array.
    #[kernel]
    pub fn lanes(input: &[u32], values: &mut [u32], width: usize, steps: usize) -> u64 {
        for_save!(round, 0..2, {
            #[parallel]
            for block in values.chunks_exact_mut(4) {
                let mut tile = [0; 4];
                #[parallel(lanes)]
                for lane in 0..4 {
                    tile[lane] = churn(block[lane] ^ input[round + width], steps);
                }
                #[parallel(lanes)]
                for lane in 0..4 {
                    block[lane] = tile[3 - lane];
                }
            }
        });
        values[0] as u64
    }

    /// A sort between checkpoints. Some of its files are from before sorts had stop points and scratch memory.
    #[kernel]
    pub fn sorts(input: &[u32], values: &mut [u32], width: usize, steps: usize) -> u64 {
        let (mut total, mut seen) = (0u64, [0u16; 3]);
        for_save!(round, 0..3, {
            #[parallel]
            for (value, given) in values.iter_mut().zip(input) {
                *value = churn(*value ^ given, steps / 100);
                total += *value as u64;
            }
            values[width..].sort();
            checkpoint!();
            seen[round] = values[width + round] as u16;
        });
        seen.iter().fold(total, |all, &own| all.wrapping_mul(131).wrapping_add(own as u64))
    }

    /// Views, whose shapes are arguments.
    #[kernel]
    pub fn views(input: ArrayView2<u32>, mut values: ArrayViewMut2<u32>, steps: usize) -> u64 {
        for_save!(row, 1..values.nrows(), {
            #[parallel]
            for col in 0..values.ncols() {
                values[[row, col]] = churn(values[[row, col]] ^ input[[row - 1, col]], steps);
            }
        });
        values[[1, 1]] as u64
    }
}
