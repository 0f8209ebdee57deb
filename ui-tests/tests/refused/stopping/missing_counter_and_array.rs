use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) -> [u32; 4] {
    context_vars!(i);
    let mut counts = [0; 4];
    for round in 0..3 {
        for_save!(i, 0..x.len(), {
            counts[i % 4] += x[i] + round;
        });
    }
    counts
}

fn main() {}
