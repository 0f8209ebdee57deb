use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = std::process::id();
}

fn main() {}
