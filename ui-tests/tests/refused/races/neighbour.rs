use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        x[i] = x[i + 1];
    }
}

fn main() {}
