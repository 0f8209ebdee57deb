use kernel_runtime::prelude::*;

#[kernel]
fn k(v: Vec<u32>, x: &mut [u32]) {
    x[0] = v[0];
}

fn main() {}
