use kernel_runtime::prelude::*;

#[kernel]
mod m {
    pub trait Solid {
        fn size(&self) -> u32 {
            1
        }
    }

    pub struct Ball;

    fn size(solid: &dyn Solid) -> u32 {
        solid.size()
    }

    fn ball() -> impl Solid {
        Ball
    }

    fn generic(solid: impl Solid) -> u32 {
        solid.size()
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = generic(Ball);
        x[1] = size(&ball());
    }
}

impl m::Solid for m::Ball {}

fn main() {}
