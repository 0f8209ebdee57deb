use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let mut scratch = [0u32; 1 << 20];
    scratch[3] = 1;
    x[0] = scratch[2];
}

fn main() {}
