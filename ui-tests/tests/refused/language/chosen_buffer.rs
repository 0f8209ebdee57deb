use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32], y: &mut [u32], odd: bool) {
    let to = if odd { x } else { y };
    to[0] = 1;
}

fn main() {}
