use kernel_runtime::prelude::*;

const LIMIT: u32 = 3;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = match x[1] {
        LIMIT => 1,
        _ => 2,
    };
}

fn main() {}
