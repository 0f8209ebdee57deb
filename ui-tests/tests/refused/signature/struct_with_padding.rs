use kernel_runtime::prelude::*;

#[kernel]
mod m {
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Sample {
        pub tag: u8,
        pub value: f32,
    }

    #[kernel]
    pub fn k(x: &mut [Sample]) {
        x[0].value = 1.0;
    }
}

fn main() {}
