use kernel_runtime::prelude::*;

#[kernel]
mod m {
    enum Shape {
        Square(u32),
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        let Shape::Square(side) = Shape::Square(2);
        x[0] = side;
    }
}

fn main() {}
