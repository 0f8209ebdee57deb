use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    context_vars!(x[0]);
    x[0] = 1;
}

fn main() {}
