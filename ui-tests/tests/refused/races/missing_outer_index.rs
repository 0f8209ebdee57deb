use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32], n: usize) {
    #[parallel]
    for i in 0..x.len() {
        #[parallel]
        for j in 0..n {
            x[j] = i as u32;
        }
    }
}

fn main() {}
