use kernel_runtime::prelude::*;

#[kernel(fast)]
fn k(x: &mut [u32]) {
    x[0] = 1;
}

fn main() {}
