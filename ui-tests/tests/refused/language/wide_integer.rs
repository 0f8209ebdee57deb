use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = ((x[1] as u128 * 3) >> 64) as u32;
}

fn main() {}
