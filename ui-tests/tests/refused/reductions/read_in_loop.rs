use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let mut sum = 0;
    #[parallel]
    for i in 0..x.len() {
        sum += x[i];
        x[i] = sum;
    }
}

fn main() {}
