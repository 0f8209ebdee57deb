use kernel_runtime::prelude::*;

#[kernel]
mod m {
    fn even(n: u32) -> bool {
        n == 0 || odd(n - 1)
    }
    fn odd(n: u32) -> bool {
        n != 0 && even(n - 1)
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = even(x[1]) as u32;
    }
}

fn main() {}
