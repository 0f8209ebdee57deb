use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &[u32]) -> u32 {
    let mut last = None;
    for pair in x.chunks_exact(2) {
        last = Some(pair);
    }
    last.map_or(0, |pair| pair[1])
}

fn main() {}
