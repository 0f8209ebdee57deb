use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = x.get(1..3).map_or(0, |part| part[0]);
}

fn main() {}
