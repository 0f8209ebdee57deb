use kernel_runtime::prelude::*;

#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = limit;
}

fn main() {}
