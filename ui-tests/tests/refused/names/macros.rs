use kernel_runtime::prelude::*;

macro_rules! matches {
    ($($tokens:tt)*) => {
        true
    };
}

use std::assert as debug_assert;

#[kernel]
fn k(x: &mut [u32]) {
    debug_assert!(x[0] > 0);
    x[0] = matches!(x[1], 1) as u32;
}

fn main() {}
