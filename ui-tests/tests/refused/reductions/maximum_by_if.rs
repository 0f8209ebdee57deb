use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) -> u32 {
    let mut most = 0;
    #[parallel]
    for i in 0..x.len() {
        if x[i] > most {
            most = x[i];
        }
    }
    most
}

fn main() {}
