use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = 0;
    for_save!(i, 1..x.len(), x[i] = 1);
}

fn main() {}
