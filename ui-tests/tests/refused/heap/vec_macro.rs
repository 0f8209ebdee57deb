use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let v = vec![0u32; 4];
    x[0] = v[1] + v.len() as u32;
}

fn main() {}
