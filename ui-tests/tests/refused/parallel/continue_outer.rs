use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    'rounds: for _ in 0..3 {
        #[parallel]
        for i in 0..x.len() {
            if x[i] == 0 {
                continue 'rounds;
            }
        }
    }
}

fn main() {}
