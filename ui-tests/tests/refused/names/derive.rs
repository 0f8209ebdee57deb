use kernel_runtime::prelude::*;

#[kernel]
mod m {
    use std::fmt::Debug as Clone;

    #[derive(Clone)]
    pub struct Point(pub u32);

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = Point(1).clone().0;
    }
}

impl Clone for m::Point {
    fn clone(&self) -> Self {
        Self(2)
    }
}

fn main() {}
