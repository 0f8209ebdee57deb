use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = match (x[1], x[2]) {
        (0, v) | (v, 0) => v,
        _ => 1,
    };
}

fn main() {}
