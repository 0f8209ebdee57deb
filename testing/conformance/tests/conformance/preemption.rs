//! Kernels that show repeated or lost work, each stopped in mid-run. On several devices they also move.

use crate::inputs::{bytes, floats, integers};
use harness::{Target, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("preemption.rs");

#[kernel]
fn accumulate(x: &[i32], y: &mut [i32]) {
    #[parallel]
    for i in 0..y.len() {
        y[i] += x[i] * 3 + 1;
    }
}

pub fn additions_in_place(on: &Target) {
    on.until_stopped(|on, scale| {
        let n = on.size(20, 100_003 * scale);
        check!(on, accumulate(&integers(n), &mut vec![5; n]));
    });
}

#[kernel]
fn running_sum(x: &mut [i32], passes: u32) -> i64 {
    context_vars!(pass, i, sum, total);
    let mut total = 0i64;
    for_save!(pass, 0..passes, {
        let mut sum = pass as i32;
        for_save!(i, (1..x.len()).step_by(2), {
            sum += x[i];
            x[i] = sum;
        });
        total += sum as i64;
        checkpoint!(total);
    });
    total
}

pub fn running_sums(on: &Target) {
    on.until_stopped(|on, scale| {
        check!(on, running_sum(&mut integers(on.size(1100, 4001)), on.size(2, 4 * scale as u32)));
    });
}

#[kernel]
fn count_and_sum(x: &[u8], counts: &mut [u32]) -> (u64, u8) {
    let (mut sum, mut mixed) = (0, 0);
    #[parallel]
    for i in 0..x.len() {
        counts[x[i] as usize] += 1;
        sum += x[i] as u64;
        mixed ^= x[i];
    }
    (sum, mixed)
}

pub fn histogram(on: &Target) {
    on.until_stopped(|on, scale| {
        check!(on, count_and_sum(&bytes(on.size(30, 100_003 * scale)), &mut [1; 256]));
    });
}

#[kernel]
fn dot(x: &[f32], rows: usize) -> (f32, f64) {
    let (mut single, mut double) = (0.0, 0.0);
    #[parallel]
    for i in 0..x.len() {
        single += x[i] * x[i];
    }
    let width = x.len() / rows;
    #[parallel]
    for row in 0..rows {
        #[parallel]
        for column in 0..width {
            double += x[row * width + column] as f64 / 3.0;
        }
    }
    (single, double)
}

/// On one device the harness also demands the same bits with and without stops.
pub fn float_reductions(on: &Target) {
    on.until_stopped(|on, scale| {
        let n = on.size(30, 100_003 * scale);
        // Each addition may round by up to a unit in the last place of the sum.
        check!(on.within(&[n as u64]), dot(&floats(n), on.size(5, 211)));
    });
}

#[kernel]
mod filters {
    fn median9(image: &[i32], row: usize, col: usize, w: usize) -> i32 {
        let h = image.len() / w;
        let mut window = [0; 9];
        for k in 0..9 {
            let y = (row + k / 3).saturating_sub(1).min(h - 1);
            let x = (col + k % 3).saturating_sub(1).min(w - 1);
            window[k] = image[y * w + x];
        }
        for round in 0..5 {
            for k in 0..8 - round {
                (window[k], window[k + 1]) = (window[k].min(window[k + 1]), window[k].max(window[k + 1]));
            }
        }
        window[4]
    }

    fn copy(from: &[i32], to: &mut [i32]) {
        #[parallel]
        for i in 0..to.len() {
            to[i] = from[i];
        }
    }

    #[kernel]
    pub fn median_blur(image: &mut [i32], scratch: &mut [i32], h: usize, w: usize, iters: u32) {
        context_vars!(k, row, col);
        for_save!(k, 0..iters, {
            #[parallel]
            for_save!(row, 0..h, {
                #[parallel]
                for_save!(col, 0..w, {
                    scratch[row * w + col] = median9(image, row, col, w);
                    checkpoint!(col);
                });
                checkpoint!(row);
            });
            copy(scratch, image);
            checkpoint!(k);
        });
    }

    fn step(from: &[i32], to: &mut [i32], salt: i32) {
        #[parallel]
        for i in 0..to.len() {
            to[i] = to[i] * 3 + from[(i + 1).min(from.len() - 1)] - from[i] + salt;
        }
    }

    #[kernel]
    pub fn alternate(a: &mut [i32], b: &mut [i32], passes: i32) {
        for pass in 0..passes {
            if pass % 2 == 0 { step(a, b, pass) } else { step(b, a, pass) }
        }
    }
}
use filters::*;

pub fn blur_of_one_iteration(on: &Target) {
    on.until_stopped(|on, scale| {
        let (h, w) = on.size((4, 5), (37 * scale, 301));
        check!(on, median_blur(&mut integers(h * w), &mut vec![0; h * w], h, w, 1));
    });
}

pub fn blur_of_several_iterations(on: &Target) {
    on.until_stopped(|on, scale| {
        let (h, w) = on.size((3, 4), (19 * scale, 101));
        check!(on, median_blur(&mut integers(h * w), &mut vec![0; h * w], h, w, on.size(2, 7)));
    });
}

pub fn ping_pong_buffers(on: &Target) {
    on.until_stopped(|on, scale| {
        let n = on.size(7, 20_011 * scale);
        check!(on, alternate(&mut integers(n), &mut vec![1; n], on.size(5, 9)));
    });
}

#[kernel]
mod machine {
    fn digest(x: &mut [i32], from: usize, state: &mut [[u8; 3]; 2]) -> i32 {
        let mut folded = 0;
        for i in from..x.len().min(from + 3) {
            x[i] += 1;
            checkpoint!();
            state[i % 2][i % 3] ^= x[i] as u8;
            if x[i] % 7 == 0 {
                return -folded;
            }
            folded += x[i];
        }
        folded
    }

    /// State of every type is live at stops in `while`, `loop`, both branches, a `match` and a helper.
    #[kernel]
    #[allow(clippy::type_complexity, reason = "it returns all of its state")]
    pub fn wander(x: &mut [i32], steps: u32) -> ((bool, i8, u16, isize), (f32, f64), [[u8; 3]; 2]) {
        let (mut flag, mut small, mut medium, mut place) = (false, -3i8, 9u16, -1isize);
        let (mut single, mut double) = (0.5f32, -0.25f64);
        let (mut state, mut seen, mut trail) = ([[1u8; 3]; 2], [false; 3], [0usize; 2]);
        let mut step = 0;
        'steps: while step < steps {
            step += 1;
            let at = (step as usize * 7 + trail[0]) % x.len();
            if x[at] % 2 == 0 {
                // After this the condition no longer holds.
                x[at] += 1;
                checkpoint!();
                single = single * 0.5 + small as f32;
                flag = !flag;
            } else {
                let before = x[at];
                x[at] += 3;
                checkpoint!(before);
                double = double * 0.75 + before as f64;
                small -= 37;
            }
            match step % 4 {
                0 => medium *= digest(x, at, &mut state) as u16 | 1,
                1 => loop {
                    place -= 5;
                    checkpoint!(place);
                    seen[at % 3] ^= flag;
                    if place % 3 == 0 {
                        continue 'steps;
                    }
                    if place % 4 == 0 {
                        break;
                    }
                },
                _ => trail = [trail[1], at + seen[step as usize % 3] as usize],
            }
            checkpoint!();
        }
        ((flag, small, medium, place), (single, double), state)
    }
}
use machine::*;

pub fn state_of_every_type(on: &Target) {
    on.until_stopped(|on, scale| {
        check!(on, wander(&mut integers(23), on.size(40, 5000 * scale as u32)));
    });
}

#[kernel]
fn long_iterations(x: &mut [i32], h: usize, w: usize, rounds: u32) -> i32 {
    let (mut total, weights) = (0, [x[0], x[1], 3]);
    #[parallel]
    for row in 0..h {
        #[parallel]
        for col in 0..w {
            let mut recent = [1; 2];
            x[row * w + col] += 1;
            total += 1;
            for_save!(round, 0..rounds as usize, {
                recent[round % 2] = recent[1 - round % 2] * weights[round % 3] + x[row * w + col];
                total += recent[0];
            });
            if recent[1] % 3 == 0 {
                continue;
            }
            checkpoint!();
            x[row * w + col] ^= recent[1];
        }
    }
    total
}

/// An FPGA stops inside an iteration, which another device must finish first.
pub fn checkpoints_inside_iterations(on: &Target) {
    on.until_stopped(|on, scale| {
        let (h, w) = on.size((3, 3), (23 * scale, 67));
        check!(on, long_iterations(&mut integers(h * w), h, w, on.size(4, 100)));
    });
}

#[kernel]
fn reverse_blocks(x: &mut [i32]) {
    #[parallel]
    for block in 0..x.len() / 16 {
        let mut shared = [0; 16];
        #[parallel(lanes)]
        for lane in 0..16 {
            shared[lane] = x[block * 16 + lane];
        }
        checkpoint!();
        #[parallel(lanes)]
        for lane in 0..16 {
            x[block * 16 + lane] += shared[15 - lane];
        }
    }
}

pub fn workgroups(on: &Target) {
    on.until_stopped(|on, scale| {
        check!(on, reverse_blocks(&mut integers(on.size(50, 50_003 * scale))));
    });
}

/// Tasks of two kernels arrive with rising urgency, so that the scheduler stops earlier ones and an FPGA reloads.
pub fn urgent_arrivals(on: &Target) {
    let Some((rt, device)) = on.device() else { return };
    for scale in (0..14).map(|power| 1 << power) {
        let (x, passes) = (integers(4001), 8 * scale);
        let (mut summed, mut pair) = (x.clone(), (x.clone(), x.clone()));
        running_sum(&mut summed, passes);
        alternate(&mut pair.0, &mut pair.1, passes as i32);
        let mut buffers: Vec<_> = (0..8).map(|_| [(); 3].map(|()| rt.buffer(&x).unwrap())).collect();
        let mut tasks = Vec::new();
        for (index, [c, a, b]) in (0..).zip(&mut buffers) {
            let sum = rt.submit(running_sum_task(c, passes).on(device).priority(200 - 2 * index)).unwrap();
            std::thread::sleep(std::time::Duration::from_micros(100 * u64::from(scale)));
            let steps =
                rt.submit(alternate_task(a, b, passes as i32).on(device).priority(199 - 2 * index)).unwrap();
            tasks.push((sum, steps));
        }
        let mut preemptions = 0;
        for ((sum, steps), buffers) in tasks.iter().zip(&buffers) {
            sum.wait().and(steps.wait()).unwrap();
            preemptions += sum.stats().preemptions + steps.stats().preemptions;
            assert!(
                buffers
                    .iter()
                    .map(|buffer| buffer.to_vec().unwrap())
                    .eq([&summed, &pair.0, &pair.1].map(Vec::clone))
            );
        }
        if preemptions >= 2 {
            return;
        }
    }
    panic!("no task was preempted");
}
