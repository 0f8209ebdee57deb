use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let text = "abc";
    x[0] = text.len() as u32;
}

fn main() {}
