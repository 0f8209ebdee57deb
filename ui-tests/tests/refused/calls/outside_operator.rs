use kernel_runtime::prelude::*;

impl std::ops::Add for m::Point {
    type Output = u32;
    fn add(self, other: Self) -> u32 {
        self.0 + other.0
    }
}

#[kernel]
mod m {
    pub struct Point(pub u32);

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = Point(1) + Point(2);
    }
}

fn main() {}
