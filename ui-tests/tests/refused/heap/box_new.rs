use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = *Box::new(1);
}

fn main() {}
