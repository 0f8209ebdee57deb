use kernel_runtime::prelude::*;

mod f32 {
    pub const MAX: f32 = 1.0;

    pub fn from_bits(_: u32) -> f32 {
        2.0
    }

    pub mod consts {
        pub const PI: f32 = 3.0;
    }
}

mod core {
    pub mod cmp {
        pub use std::cmp::max as min;
    }
}

#[allow(non_snake_case)]
fn Some(_: u32) -> Option<u32> {
    None
}

#[kernel]
fn constants(x: &mut [f32]) {
    x[0] = f32::MAX + f32::consts::PI;
}

#[kernel]
fn functions(x: &mut [f32], n: u32) {
    x[0] = f32::from_bits(core::cmp::min(n, Some(1).unwrap_or(2)));
}

fn main() {}
