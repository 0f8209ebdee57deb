use kernel_runtime::prelude::*;

#[kernel]
mod m {
    fn put(to: &mut [u32], v: u32) {
        to[3] = v;
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        #[parallel]
        for i in 0..x.len() {
            put(x, i as u32);
        }
    }
}

fn main() {}
