use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    unsafe {
        *x.get_unchecked_mut(0) = 1;
    }
}

fn main() {}
