use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    println!("{}", x[0]);
}

fn main() {}
