use kernel_runtime::prelude::*;

#[kernel]
mod m {
    fn factorial(n: u32) -> u32 {
        if n == 0 { 1 } else { n * factorial(n - 1) }
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = factorial(x[1]);
    }
}

fn main() {}
