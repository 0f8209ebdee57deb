use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) -> u32 {
    context_vars!(i);
    let mut sum = 0;
    for_save!(i, 0..x.len(), {
        sum += x[i];
    });
    sum
}

fn main() {}
