use kernel_runtime::prelude::*;

// To parse as far as the mistake, a debug build of the macro needs more stack than rustc has.
macro_rules! doubled {
    ([] $($prefix:tt)*) => {
        #[kernel]
        fn k(x: u32) {
            for_save!(i, $($prefix)* x, x);
        }
    };
    ([$first:tt $($rest:tt)*] $($prefix:tt)*) => {
        doubled!([$($rest)*] $($prefix)* $($prefix)*);
    };
}
doubled!([1 2 3 4 5 6 7 8 9] return return return);

fn main() {}
