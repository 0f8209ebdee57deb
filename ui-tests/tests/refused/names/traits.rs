use kernel_runtime::prelude::*;

trait Default {
    fn default() -> Self;
}

impl Default for u32 {
    fn default() -> u32 {
        99
    }
}

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = Default::default();
}

trait Magnitude {
    fn abs(self) -> Self;
}

impl Magnitude for i32 {
    fn abs(self) -> i32 {
        9
    }
}

#[kernel]
fn bounded(x: &mut [i32]) {
    fn magnitude<T: Magnitude>(v: T) -> T {
        v.abs()
    }
    x[0] = magnitude(x[1]);
}

pub trait Neg {
    type Output;

    fn neg(self) -> Self::Output;
}

#[kernel]
mod m {
    pub struct Point(pub i32);

    impl super::Neg for Point {
        type Output = i32;

        fn neg(self) -> i32 {
            1
        }
    }

    #[kernel]
    pub fn k(x: &mut [i32]) {
        x[0] = -Point(3);
    }
}

impl std::ops::Neg for m::Point {
    type Output = i32;

    fn neg(self) -> i32 {
        2
    }
}

fn main() {}
