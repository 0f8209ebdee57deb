use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = 1.5 * x[1] as f32;
}

fn main() {}
