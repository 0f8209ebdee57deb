use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) -> u32 {
    let mut last = 0;
    #[parallel]
    for i in 0..x.len() {
        last = last * 3 + x[i];
    }
    last
}

fn main() {}
