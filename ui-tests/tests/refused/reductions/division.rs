use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) -> u32 {
    let mut s = 1000;
    #[parallel]
    for i in 0..x.len() {
        s /= x[i];
    }
    s
}

fn main() {}
