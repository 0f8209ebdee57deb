use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    context_vars!(i);
    context_vars!(j);
    for_save!(i, 0..2, {
        for_save!(j, 0..2, {
            x[i + j] += 1;
        });
    });
}

fn main() {}
