use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32], n: usize) {
    #[parallel]
    for i in 0..x.len() {
        #[parallel(lanes)]
        for lane in 0..n {
            x[i * n + lane] = 1;
        }
    }
}

fn main() {}
