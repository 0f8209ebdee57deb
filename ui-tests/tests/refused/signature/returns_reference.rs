use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &[u32]) -> &u32 {
    &x[0]
}

fn main() {}
