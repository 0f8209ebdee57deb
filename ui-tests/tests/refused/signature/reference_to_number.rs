use kernel_runtime::prelude::*;

#[kernel]
fn k(total: &mut u32) {
    *total = 1;
}

fn main() {}
