//! Imported code, enums and `bool`s in buffers, iterators that keep state, and references that a branch chose.

use crate::inputs::{integers, random};
use harness::{Scalars, Target, attempt, check};
use kernel_compiler::ir::ScalarType;
use kernel_runtime::prelude::*;
use shapes::Shape;

const SOURCE: &str = include_str!("programs.rs");

#[kernel]
mod shapes {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Shape {
        Empty,
        Ball { radius: f32 },
        Slab([i32; 2]),
    }

    pub trait Solid {
        fn size(&self) -> Result<u32, i32>;

        fn is_large(&self) -> bool {
            self.size().is_ok_and(|size| size > 100)
        }
    }

    impl Solid for Shape {
        fn size(&self) -> Result<u32, i32> {
            match *self {
                Self::Empty => Ok(0),
                Self::Ball { radius } => Ok((radius * radius) as u32),
                Self::Slab([low, high]) => u32::try_from(high - low).map_err(|_| low),
            }
        }
    }

    /// The steps of Collatz's rule, down to one.
    pub struct Steps(pub u64);

    impl Iterator for Steps {
        type Item = u64;

        fn next(&mut self) -> Option<u64> {
            self.0 = if self.0.is_multiple_of(2) { self.0 / 2 } else { self.0 * 3 + 1 };
            (self.0 > 1).then_some(self.0)
        }
    }
}

#[kernel]
mod kernels {
    use super::shapes::{Shape, Solid, Steps};

    #[kernel]
    pub fn reshape(shapes: &mut [Shape], large: &mut [bool], strict: bool) -> Shape {
        #[parallel]
        for (index, shape) in shapes.iter_mut().enumerate() {
            large[index % 7] |= shape.is_large() && index % 5 == 3;
            match shape {
                Shape::Empty => *shape = Shape::Ball { radius: index as f32 },
                Shape::Ball { .. } => *shape = Shape::Empty,
                Shape::Slab([_, high]) => *high += 1,
            }
            if strict {
                shape.size().expect("it is inside out");
            }
        }
        shapes.iter().copied().max_by_key(|shape| shape.size().ok()).unwrap_or(Shape::Empty)
    }

    #[kernel]
    pub fn walk(x: &mut [i32], y: &mut [i32], count: u32) -> u64 {
        let (mut hash, mut last) = (1_u128, Shape::Empty);
        let starts = (1..count).flat_map(|start| Steps(start.into()).take(3)).filter(|step| step % 4 != 0);
        for_save!((index, step), starts.enumerate(), {
            hash = hash * 0x1_0000_0000_0000_013b + step as u128 + last.size().unwrap_or(1) as u128;
            let to = if step % 3 == 0 { &mut *x } else { &mut *y };
            last = Shape::Slab([to[index % to.len()], step as i32]);
            checkpoint!();
            to[index % to.len()] ^= (hash >> 70) as i32;
        });
        hash as u64
    }

    #[kernel]
    pub fn ping_pong(a: &mut [i32], b: &mut [i32], totals: &mut [i32], rounds: u32) {
        for_save!(round, 0..rounds, {
            let (from, to) = if round % 2 == 0 { (&*a, &mut *b) } else { (&*b, &mut *a) };
            #[parallel]
            for i in 0..to.len() {
                to[i] = match from.get(i..) {
                    Some([first, second, ..]) => first - second,
                    _ => Steps(i as u64 + 1).take_while(|step| *step < 99).count() as i32,
                };
            }
            let sums = if round < 2 { &mut *totals } else { &mut *to };
            #[parallel]
            for value in from {
                sums[*value as usize % 3] += 1;
            }
        });
    }
}

use kernels::*;

impl Scalars for Shape {
    fn push(&self, scalars: &mut Vec<(ScalarType, u64)>) {
        match *self {
            Self::Empty => (0_u32, 0.0_f32, [0; 2]),
            Self::Ball { radius } => (1, radius, [0; 2]),
            Self::Slab(ends) => (2, 0.0, ends),
        }
        .push(scalars);
    }
}

pub fn enums_in_buffers(on: &Target) {
    let shape = |bits: u64| match bits % 3 {
        0 => Shape::Empty,
        1 => Shape::Ball { radius: (bits % 29) as f32 },
        _ => Shape::Slab([(bits % 50) as i32, (bits % 199) as i32]),
    };
    for length in [0, 1, on.size(30, 3000)] {
        check!(on, reshape(&mut random(length, shape), &mut [false; 7], false));
    }
    assert!(attempt!(on, reshape(&mut [Shape::Empty, Shape::Slab([9, 2])], &mut [false; 7], true)).is_err());
}

pub fn iterators_that_keep_state(on: &Target) {
    on.until_stopped(|on, scale| {
        check!(on, walk(&mut integers(5), &mut integers(8), on.size(6, 2000 * scale as u32)));
    });
}

pub fn chosen_buffers(on: &Target) {
    let length = on.size(5, 1000);
    check!(on, ping_pong(&mut integers(length), &mut integers(length + 3), &mut [0; 3], 4));
    assert!(attempt!(on, ping_pong(&mut integers(9), &mut [], &mut [0; 2], 1)).is_err());
}
