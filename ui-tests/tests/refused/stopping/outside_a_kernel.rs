use kernel_runtime::prelude::*;

pub fn plain() {
    context_vars!(i);
    for_save!(i, 0..3, {});
    checkpoint!();
}

fn main() {}
