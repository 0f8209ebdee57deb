use kernel_runtime::prelude::*;

mod extras {
    pub trait Search: Sized {
        fn position(self, _: impl Fn(u32) -> bool) -> Option<usize> {
            None
        }
    }

    impl<I> Search for std::iter::Copied<I> {}

    pub trait Magnitude {
        fn abs(self) -> i32;
    }

    impl Magnitude for i32 {
        fn abs(self) -> i32 {
            9
        }
    }
}

#[kernel]
fn k(x: &[u32]) -> Option<usize> {
    use extras::Search;
    x.iter().copied().position(|v| v == 1)
}

#[kernel]
mod m {
    use super::extras::*;

    #[kernel]
    pub fn k() -> i32 {
        let open = -3;
        open.abs()
    }
}

fn main() {}
