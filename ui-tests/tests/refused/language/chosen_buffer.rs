use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32], y: &mut [u32], odd: bool) {
    let mut to = x;
    if odd {
        to = y;
    }
    to[0] = 1;
}

fn main() {}
