use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        let mut tile = [0; 8];
        #[parallel(lanes)]
        for lane in 0..8 {
            tile[0] = lane;
        }
        x[i] = tile[0];
    }
}

fn main() {}
