use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        x[0] = i as u32;
    }
}

fn main() {}
