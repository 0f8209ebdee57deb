use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let old = x.to_vec();
    x[0] = old[1];
}

fn main() {}
