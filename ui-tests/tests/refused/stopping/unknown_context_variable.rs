use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    context_vars!(i, totl);
    for_save!(i, 0..x.len(), {
        x[i] += 1;
    });
}

fn main() {}
