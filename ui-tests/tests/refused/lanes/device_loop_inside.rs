use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        #[parallel(lanes)]
        for lane in 0..8 {
            #[parallel]
            for j in 0..4 {
                x[(i * 8 + lane) * 4 + j] = 1;
            }
        }
    }
}

fn main() {}
