use kernel_runtime::prelude::*;

const LIMIT: u32 = 3;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = LIMIT;
}

fn main() {}
