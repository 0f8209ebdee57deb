use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel(lanes)]
    for lane in 0..8 {
        x[lane] = 1;
    }
}

fn main() {}
