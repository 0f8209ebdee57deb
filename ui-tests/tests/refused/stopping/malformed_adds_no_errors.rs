use kernel_runtime::prelude::*;

#[kernel]
mod m {
    fn unused(x: &mut [u32]) {
        for_save!(i, 0..3, ({ x[i] = 1; }));
    }

    #[kernel]
    pub fn k(x: &mut [u32], scale: u32) -> u32 {
        let mut sum = 0;
        let last;
        for_save!(i in 0..x.len() {
            sum += x[i] * scale;
            last = sum;
        });
        last
    }

    #[kernel]
    pub fn short(x: &mut [u32]) {
        for_save!(i, 0..x.len());
    }
}

fn main() {}
