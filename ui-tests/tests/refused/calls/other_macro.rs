use kernel_runtime::prelude::*;

macro_rules! twice {
    ($v:expr) => {
        $v * 2
    };
}

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = twice!(3);
}

fn main() {}
