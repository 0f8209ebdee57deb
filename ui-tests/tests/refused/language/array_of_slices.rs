use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32], y: &mut [u32]) {
    for part in [x, y] {
        part[0] = 1;
    }
}

fn main() {}
