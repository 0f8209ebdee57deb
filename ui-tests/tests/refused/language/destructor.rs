use kernel_runtime::prelude::*;

#[kernel]
mod m {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {}
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        let _guard = Guard;
        x[0] = 1;
    }
}

fn main() {}
