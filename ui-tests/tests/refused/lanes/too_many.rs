use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        #[parallel(lanes)]
        for row in 0..64 {
            #[parallel(lanes)]
            for col in 0..32 {
                x[(i * 64 + row) * 32 + col] = 1;
            }
        }
    }
}

fn main() {}
