use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let total = 1;
    x[0] = totl;
}

fn main() {}
