use kernel_runtime::prelude::*;

fn double(v: u32) -> u32 {
    v * 2
}

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = double(x[1]);
}

fn main() {}
