use kernel_runtime::prelude::*;

fn double(v: u32) -> u32 {
    v * 2
}

#[kernel]
mod m {
    use super::double;

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = double(x[1]) + super::double(3);
    }
}

fn main() {}
