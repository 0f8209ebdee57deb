use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    let mut window = [0; 3];
    #[parallel]
    for i in 0..x.len() {
        window[1] = x[i];
        x[i] = window[0] + window[1];
    }
}

fn main() {}
