use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    while x[0] > 0 {
        x[0] -= 1;
    }
}

fn main() {}
