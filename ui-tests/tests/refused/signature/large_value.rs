use kernel_runtime::prelude::*;

#[kernel]
fn k(table: [u32; 1000], x: &mut [u32]) {
    x[0] = table[1];
}

fn main() {}
