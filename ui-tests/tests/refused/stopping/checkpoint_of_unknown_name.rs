use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    for i in 0..x.len() {
        x[i] += 1;
        checkpoint!(j);
    }
}

fn main() {}
