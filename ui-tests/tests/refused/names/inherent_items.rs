use kernel_runtime::prelude::*;

#[kernel]
mod m {
    #[derive(Clone, Default)]
    pub struct Point(pub u32);

    trait Size {
        const ONE: u32 = 1;

        fn size(&self, scale: u32) -> u32 {
            scale
        }
    }

    impl Size for Point {}

    #[kernel]
    pub fn k(x: &mut [u32]) {
        let point = Point::default();
        x[0] = point.clone().size(2) + Point::ONE;
    }
}

impl m::Point {
    const ONE: u32 = 2;

    fn default() -> Self {
        Self(99)
    }

    fn clone(&self) -> Self {
        Self(98)
    }

    fn size(self, _: u32) -> u32 {
        97
    }
}

fn main() {}
