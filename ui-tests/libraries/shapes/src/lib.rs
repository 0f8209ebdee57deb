//! Kernel code behind private modules, re-exports, features and macros.

#![allow(missing_docs)]

use kernel_runtime::kernel;

pub use hidden::{halve, Counter as Tally};

pub mod prelude {
    pub use crate::geometry::*;
    pub use crate::hidden::halve;
}

#[kernel]
mod hidden {
    fn scale() -> f32 {
        0.5
    }

    pub fn halve(v: f32) -> f32 {
        v * scale()
    }

    pub(crate) static STEPS: [u32; 3] = [1, 10, 100];

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Counter {
        count: u32,
    }

    impl Counter {
        pub fn step(&mut self, kind: usize) -> u32 {
            self.count += STEPS[kind] + crate::geometry::WIDTH;
            self.count
        }
    }
}

#[kernel]
pub mod geometry {
    use crate::hidden;
    use std::ops::{Add, Sub};
    use units::lengths::from_inches;

    #[cfg(feature = "wide")]
    pub const WIDTH: u32 = 8;
    #[cfg(not(feature = "wide"))]
    pub const WIDTH: u32 = 1;

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Vector<T, const N: usize>(pub [T; N]);

    macro_rules! operators {
        ($($trait:ident $method:ident $sign:tt),*) => {$(
            impl<T: Copy + $trait<Output = T>, const N: usize> $trait for Vector<T, N> {
                type Output = Self;

                fn $method(self, other: Self) -> Self {
                    Self(std::array::from_fn(|i| self.0[i] $sign other.0[i]))
                }
            }
        )*};
    }
    operators!(Add add +, Sub sub -);

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Shape {
        Ball { radius: f32 },
        Slab(f32, f32),
    }

    pub trait Solid {
        fn distance(&self, to: Vector<f32, 3>) -> f32;

        fn holds(&self, point: Vector<f32, 3>) -> bool {
            self.distance(point) <= 0.0
        }
    }

    impl Solid for Shape {
        fn distance(&self, to: Vector<f32, 3>) -> f32 {
            match *self {
                Self::Ball { radius } => norms::length(to) - from_inches(radius),
                Self::Slab(low, high) => {
                    (to.0[0] - hidden::halve(low + high)).abs() - hidden::halve(high - low)
                }
            }
        }
    }

    /// It has the name of a macro of `std`.
    pub fn line(at: f32) -> Vector<f32, 3> {
        Vector([at, 0.0, 0.0])
    }

    pub mod norms {
        use super::Vector;

        pub fn length<const N: usize>(v: Vector<f32, N>) -> f32 {
            v.0.iter().map(|x| x * x).sum::<f32>().sqrt()
        }
    }

    #[kernel]
    pub fn count_inside(shapes: &[Shape], at: f32) -> usize {
        shapes.iter().filter(|shape| shape.holds(line(at))).count()
    }
}
