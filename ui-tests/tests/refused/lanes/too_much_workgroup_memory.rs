use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        let mut tile = [[0u32; 128]; 128];
        #[parallel(lanes)]
        for lane in 0..128 {
            tile[127 - lane][0] = x[i];
        }
        x[i] = tile[1][0];
    }
}

fn main() {}
