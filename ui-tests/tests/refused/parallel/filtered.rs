use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in (0..x.len()).filter(|i| i % 2 == 0) {
        x[i] = 1;
    }
}

fn main() {}
