//! `#[cfg]` and `macro_rules!` under the attribute.

use crate::{run, runtime};
use kernel_runtime::prelude::*;

#[kernel]
mod configured {
    #[cfg_attr(test, derive(Clone, Copy), derive(Default))]
    pub struct Counts {
        #[cfg(not(test))]
        pub absent: Vec<u8>,
        pub present: u32,
    }

    #[cfg(test)]
    macro_rules! step {
        () => {
            1
        };
    }
    #[cfg(not(test))]
    macro_rules! step {
        () => {
            1000
        };
    }

    #[cfg(not(test))]
    #[kernel]
    pub fn sum() {}

    #[cfg(test)]
    #[kernel]
    pub fn sum(#[cfg(not(test))] absent: String, n: u32) -> Counts {
        let mut counts = Counts::default();
        for_save!(i, 0..n, {
            #[cfg(not(test))]
            {
                counts.present = 0;
            }
            counts.present += match i {
                #[cfg(any(not(test), false))]
                0 => 500,
                _ => step!() + cfg!(test) as u32 * 10,
            };
        });
        counts
    }
}

#[test]
fn rustc_decides_each_cfg() {
    assert_eq!((run(&runtime(), configured::sum_task(3)).present, configured::sum(3).present), (33, 33));
}

#[kernel]
mod written {
    macro_rules! scaling {
        ($visibility:vis $name:ident, $ty:ty, $by:expr) => {
            #[kernel]
            $visibility fn $name(x: &mut [$ty], factor: $ty) {
                #[parallel]
                for value in x {
                    *value = *value * $by + factor + <$ty>::MAX.min(1 as $ty);
                }
            }
        };
    }
    scaling!(pub triple, u32, 1 + 2);
}

#[test]
fn a_macro_writes_a_kernel() {
    let runtime = runtime();
    let mut x = runtime.buffer(&[1, 5]).unwrap();
    run(&runtime, written::triple_task(&mut x, 100));
    assert_eq!(x.to_vec().unwrap(), [104, 116]);
}
