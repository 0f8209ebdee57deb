use kernel_runtime::prelude::*;

#[kernel]
fn k(#[specialize] x: &mut [u32]) {
    x[0] = 1;
}

fn main() {}
