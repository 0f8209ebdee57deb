use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let ranges = [1..3, 2..4];
    x[0] = x.get(ranges[0].clone()).map_or(0, |part| part[0]);
}

fn main() {}
