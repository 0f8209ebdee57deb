use kernel_runtime::prelude::*;

#[kernel]
mod m {
    #[derive(Clone, Copy)]
    pub struct Point {
        pub at: f32,
    }

    #[kernel]
    pub fn k(x: &mut [Point]) {
        x[0].at = 1.0;
    }
}

fn main() {}
