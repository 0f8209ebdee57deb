use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &[u32]) {
    x[0] = 1;
}

fn main() {}
