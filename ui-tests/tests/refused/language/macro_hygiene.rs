use kernel_runtime::prelude::*;

macro_rules! make {
    ($x:ident, $v:ident) => {
        #[kernel]
        fn k($x: &mut [u32], $v: u32) {
            let v = 1;
            $x[0] = $v + v;
        }
    };
}

make!(x, v);

fn main() {}
