//! Tuples, structs, arrays, tables, slices and references, and how they cross a launch.

use crate::inputs::{bytes, floats, integers};
use harness::{Scalars, Target, check};
use kernel_compiler::ir::ScalarType;
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("data.rs");

#[kernel]
mod particles {
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Vector {
        pub x: f32,
        pub y: f32,
    }

    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Particle {
        pub mass: f64,
        pub place: Vector,
        pub colour: [u8; 2],
        pub bounces: i16,
        pub tag: u32,
    }

    impl Vector {
        const ZERO: Self = Self { x: 0.0, y: 0.0 };

        fn new(x: f32, y: f32) -> Self {
            Self { x, y }
        }

        fn plus(self, other: Self) -> Self {
            Self::new(self.x + other.x, self.y + other.y)
        }

        fn length(&self) -> f32 {
            (self.x * self.x + self.y * self.y).sqrt()
        }
    }

    impl Particle {
        fn bounce(&mut self) {
            std::mem::swap(&mut self.place.x, &mut self.place.y);
            self.bounces -= 1;
            self.colour[self.tag as usize % 2] += 200;
        }
    }

    #[kernel]
    pub fn drift(particles: &mut [Particle], wind: Vector) -> Vector {
        #[parallel]
        for i in 0..particles.len() {
            let before = particles[i];
            particles[i] = Particle { place: before.place.plus(wind), mass: before.mass * 0.1, ..before };
            if particles[i].place.length() > before.place.length() {
                particles[i].bounce();
            }
        }
        let mut recent = [Vector::ZERO; 3];
        for (i, Particle { place, .. }) in particles.iter().enumerate().take(7) {
            recent[i % 3] = recent[(i + 1) % 3].plus(*place);
        }
        recent[0]
    }
}
use particles::*;

impl Scalars for Vector {
    fn push(&self, scalars: &mut Vec<(ScalarType, u64)>) {
        (self.x, self.y).push(scalars);
    }
}

impl Scalars for Particle {
    fn push(&self, scalars: &mut Vec<(ScalarType, u64)>) {
        (self.mass, self.place, self.colour, self.bounces, self.tag).push(scalars);
    }
}

pub fn structs(on: &Target) {
    let particle = |(tag, pair): (u32, &[f32])| Particle {
        mass: pair[0].into(),
        place: Vector { x: pair[0], y: pair[1] },
        colour: [tag as u8, 9],
        bounces: 0,
        tag,
    };
    let mut particles: Vec<_> = (0..).zip(floats(on.size(18, 3002)).chunks(2)).map(particle).collect();
    check!(on, drift(&mut particles, Vector { x: 0.25, y: -0.25 }));
    assert!(particles.iter().any(|particle| particle.bounces == -1));
}

#[kernel]
fn by_value(
    flag: bool,
    (small, wide): (i8, u64),
    triple: [u16; 3],
    maybe: Option<isize>,
    real: (f32, f64),
) -> (bool, [i8; 2], (u64, usize), Option<isize>, f32, f64) {
    if flag && small > 0 {
        return (true, [small; 2], (0, 0), None, 0.0, 0.0);
    }
    let pair = (wide + triple[2] as u64, triple[flag as usize] as usize);
    (!flag, [small, -small], pair, maybe.map(|value| value - 1), -real.0, real.1 + real.0 as f64)
}

pub fn arguments_and_results(on: &Target) {
    check!(on, by_value(true, (-128, u64::MAX - 7), [1, 65535, 3], Some(-5), (1.5, 1e300)));
    check!(on, by_value(false, (3, 1 << 40), [9, 2, 1], None, (0.0, -0.1)));
    check!(on, by_value(true, (3, 0), [0; 3], Some(1), (1.0, 1.0)));
}

#[kernel]
mod arrays {
    const SIZE: usize = 3;
    const TURN: [[i32; SIZE]; SIZE] = [[0, -1, 0], [1, 0, 0], [0, 0, SIZE as i32 * 2]];
    const STEPS: [(i8, f32); 4] = [(-1, 0.5), (2, -0.25), (-128, 1e9), (127, 0.1)];
    const ODD: [bool; 5] = [false, true, false, true, false];

    fn multiply(a: &[[i32; SIZE]; SIZE], b: [[i32; SIZE]; SIZE]) -> [[i32; SIZE]; SIZE] {
        let mut product = [[0; SIZE]; SIZE];
        for row in 0..SIZE {
            for column in 0..SIZE {
                for k in 0..SIZE {
                    product[row][column] += a[row][k] * b[k][column];
                }
            }
        }
        product
    }

    #[kernel]
    pub fn turn(matrices: &mut [[[i32; 3]; 3]], looked_up: &mut [f32]) {
        #[parallel]
        for i in 0..matrices.len() {
            let original = matrices[i];
            let mut copy = original;
            copy[i % SIZE] = TURN[(i + 1) % SIZE];
            // The target is also an operand.
            copy = multiply(&copy, copy);
            copy = [copy[2], copy[0], copy[1]];
            matrices[i] = multiply(&original, copy);
            let (step, scale) = STEPS[original[0][0] as usize % STEPS.len()];
            looked_up[i] = if ODD[i % 5] { step as f32 } else { scale };
        }
    }

    #[kernel]
    pub fn tally(x: &[u8], out: &mut [u8]) {
        #[parallel]
        for i in 0..out.len() {
            let mut seen = [false; 16];
            let mut counts = [0u8; 300];
            let mut window: [u8; 5] = std::array::from_fn(|k| x[(i + k) % x.len()]);
            window.sort_unstable();
            for value in window {
                seen[value as usize % 16] = true;
                counts[value as usize + i % 40] += 129;
            }
            out[i] = window[2] + seen[i % 16] as u8 + counts[window[0] as usize + i % 40] + counts[i % 300];
        }
    }
}
use arrays::*;

pub fn nested_arrays_and_tables(on: &Target) {
    let count = on.size(7, 1031);
    let mut matrices = integers(9 * count).as_chunks::<3>().0.as_chunks::<3>().0.to_vec();
    check!(on, turn(&mut matrices, &mut vec![0.0; count]));
}

/// One driver miscompiles an index that has a product of one bit.
#[kernel]
fn bins_by_parity(x: &[u8]) -> ([[u32; 3]; 2], [u32; 6]) {
    let (mut nested, mut flat) = ([[1; 3]; 2], [1; 6]);
    for i in 0..x.len() {
        nested[i % 2][i % 3] += x[i] as u32;
        flat[(i as u32 & 1) as usize * 3 + i % 3] += x[i] as u32;
        flat[(i - i / 2 * 2) * 3 + i % 3] ^= ((x[i] as i64 - 128) / 2 + (x[i] as i8 % 2) as i64) as u32;
    }
    (nested, flat)
}

/// One driver does 64-bit saturating arithmetic in 32 bits, and mixes up the results of two 64-bit divisions.
#[kernel]
#[allow(clippy::implicit_saturating_sub, reason = "this spelling is the point")]
fn previous_places(x: &[u8], start: u64) -> u64 {
    let mut hash = 0;
    for i in start..start + x.len() as u64 {
        let previous = if i == 0 { 0 } else { i - 1 };
        hash = hash * 7 + previous + x[(previous % 23) as usize] as u64 + if i < 2 { 0 } else { i - 2 };
        let sum = hash + (i << 59);
        let capped = if sum < hash { u64::MAX } else { sum };
        hash = capped ^ x[(capped % 23) as usize] as u64;
    }
    hash
}

pub fn local_arrays(on: &Target) {
    for start in [0, u64::from(u32::MAX) - 9] {
        check!(on, previous_places(&bytes(23), start));
    }
    check!(on, bins_by_parity(&bytes(23)));
    check!(on, tally(&bytes(257), &mut vec![0; on.size(20, 3001)]));
}

#[kernel]
mod slices {
    fn order(low: &mut i32, high: &mut i32) {
        if *low > *high {
            core::mem::swap(low, high);
        }
    }

    fn middle(values: &mut [i32]) -> &mut [i32] {
        let length = values.len();
        &mut values[1..length - 1]
    }

    fn spread(values: &[i32]) -> i32 {
        values.last().unwrap_or(&0) - values.first().unwrap_or(&0)
    }

    #[kernel]
    pub fn rows(x: &[i32], width: usize, out: &mut [i32]) {
        #[parallel]
        for row in 0..out.len() / width {
            let source = &x[row * width..][..width];
            let target = &mut out[row * width..(row + 1) * width];
            target.copy_from_slice(source);
            let (left, right) = target.split_at_mut(width / 2);
            for k in 0..left.len() {
                order(&mut left[k], &mut right[k]);
            }
            middle(target).reverse();
            target.swap(0, width - 1);
            let local = [4, 1, row as i32, 9];
            target[0] += spread(&source[..=1]) + spread(&source[width..]) + spread(&local[row % 3..]);
        }
    }
}
use slices::*;

pub fn sub_slices(on: &Target) {
    for (count, width) in [(3, 2), (4, 5), on.size((0, 3), (517, 19))] {
        check!(on, rows(&integers(count * width), width, &mut vec![0; count * width + 1]));
    }
}

/// Neighbouring iterations write the bytes of one word.
#[kernel]
fn narrow(x: &[u8], signed: &mut [i8], halves: &mut [u16], triples: &mut [[u8; 3]], longs: &mut [i64]) {
    #[parallel]
    for i in 0..x.len() {
        signed[i] -= x[i] as i8;
        halves[i] = halves[i] * 257 + x[i] as u16;
        triples[i][i % 3] = x[i];
        longs[i] = (signed[i] as i64) << 40;
    }
}

pub fn narrow_elements(on: &Target) {
    for n in [1, 2, 3, 5, on.size(9, 40_003)] {
        check!(
            on,
            narrow(&bytes(n), &mut vec![3; n], &mut vec![999; n], &mut vec![[7; 3]; n], &mut vec![0; n])
        );
    }
}

#[kernel]
fn convolve(x: &[i32], #[specialize] radius: usize, #[specialize] scale: f32, out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() {
        let mut sum = 0;
        for k in 0..2 * radius + 1 {
            sum += x[(i + k).saturating_sub(radius).min(x.len() - 1)];
        }
        out[i] = sum as f32 * scale;
    }
}

pub fn specialised_arguments(on: &Target) {
    let x = integers(on.size(12, 3001));
    for (radius, scale) in [(0, 1.0), (3, 0.5), (3, -0.25), (0, 1.0)] {
        check!(on, convolve(&x, radius, scale, &mut vec![0.0; x.len()]));
    }
}

#[kernel(fast_math)]
fn relaxed(x: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() {
        out[i] = (x[i] * x[i] + 1.0).sqrt() / (x[i] + 2.0);
    }
}

pub fn fast_math(on: &Target) {
    let x = floats(on.size(9, 5003));
    check!(on.within(&[16]), relaxed(&x, &mut vec![0.0; x.len()]));
}
