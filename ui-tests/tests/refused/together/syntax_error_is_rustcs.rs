use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    for_save!(i, 0..x.len(), {
        x[i] = 1 +;
    });
}

fn main() {}
