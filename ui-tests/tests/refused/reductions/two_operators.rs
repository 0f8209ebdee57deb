use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) -> u32 {
    let mut s = 1;
    #[parallel]
    for i in 0..x.len() {
        s += x[i];
        s *= 2;
    }
    s
}

fn main() {}
