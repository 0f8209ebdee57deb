use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let mut sum = 0;
    #[parallel]
    for i in 0..x.len() {
        #[parallel]
        for j in 0..4 {
            sum += j;
        }
        x[i] = sum;
    }
}

fn main() {}
