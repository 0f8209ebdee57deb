use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [bool]) {
    x[0] = true;
}

fn main() {}
