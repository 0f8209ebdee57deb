use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    #[cfg(debug_assertions)]
    {
        x[0] = 1;
    }
}

fn main() {}
