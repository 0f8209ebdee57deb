use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let mut v: Vec<u32> = Default::default();
    v.push(1);
    x[0] = v[0];
}

fn main() {}
