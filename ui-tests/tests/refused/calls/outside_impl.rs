use kernel_runtime::prelude::*;

impl m::Point {
    fn double(&self) -> u32 {
        self.0 * 2
    }
}

#[kernel]
mod m {
    pub struct Point(pub u32);

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = Point(1).double();
    }
}

fn main() {}
