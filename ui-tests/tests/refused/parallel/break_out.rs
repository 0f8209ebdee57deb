use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        if x[i] == 0 {
            break;
        }
    }
}

fn main() {}
