use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [[u32; 8]]) {
    #[parallel]
    for row in x {
        let mut sum = 0;
        #[parallel(lanes)]
        for i in 0..8 {
            sum += row[i];
            row[i] = sum;
        }
    }
}

fn main() {}
