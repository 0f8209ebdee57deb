use kernel_runtime::prelude::*;

struct Point {
    at: u32,
}

#[kernel]
fn k(x: &mut [u32]) {
    let p = Point { at: 1 };
    x[0] = p.at;
}

fn main() {}
