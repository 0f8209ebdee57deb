use kernel_runtime::prelude::*;

#[kernel]
mod outer {
    pub mod inner {
        #[kernel]
        pub fn k(x: &mut [u32]) {
            x[0] = 1;
        }
    }
}

fn main() {}
