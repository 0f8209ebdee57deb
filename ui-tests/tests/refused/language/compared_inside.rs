use kernel_runtime::prelude::*;

#[kernel]
mod m {
    struct Near(u32);

    impl PartialEq for Near {
        fn eq(&self, other: &Self) -> bool {
            self.0.abs_diff(other.0) < 2
        }
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        x[0] = (Some(Near(x[1])) == Some(Near(3))) as u32;
    }
}

fn main() {}
