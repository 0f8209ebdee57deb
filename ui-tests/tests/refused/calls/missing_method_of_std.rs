use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x.rotate_left(1);
}

fn main() {}
