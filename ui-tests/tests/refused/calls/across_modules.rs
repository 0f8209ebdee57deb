use kernel_runtime::prelude::*;

#[kernel]
mod even {
    use super::odd::is_odd;

    pub fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = is_even(x[1]) as u32;
        x[1] = super::odd::digits(x[1]);
    }
}

#[kernel]
mod odd {
    pub fn is_odd(n: u32) -> bool {
        n != 0 && super::even::is_even(n - 1)
    }

    pub fn digits(n: u32) -> u32 {
        n.to_string().len() as u32
    }
}

fn main() {}
