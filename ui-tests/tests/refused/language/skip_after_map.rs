use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) -> u32 {
    x.iter().map(|v| 100 / v).skip(1).sum()
}

fn main() {}
