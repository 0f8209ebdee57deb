use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        #[parallel(lanes)]
        for_save!(lane, 0..8, {
            x[i * 8 + lane] = 1;
        });
    }
}

fn main() {}
