use kernel_runtime::prelude::*;

#[kernel]
mod m {
    pub struct Guard<'a>(pub &'a mut [u32]);

    #[kernel]
    pub fn k(x: &mut [u32]) {
        Guard(x).0[0] = 1;
    }
}

impl Drop for m::Guard<'_> {
    fn drop(&mut self) {
        self.0[0] = 2;
    }
}

fn main() {}
