use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32], y: &mut [u32]) {
    let mut pair = (x, y);
    for _ in 0..4 {
        pair.1[0] = pair.0[1];
        std::mem::swap(&mut pair.0, &mut pair.1);
    }
}

fn main() {}
