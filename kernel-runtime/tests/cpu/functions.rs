//! The functions that a `fast_math` loop takes from the float library.

use crate::{cpu, run};
use kernel_runtime::kernel;

macro_rules! functions {
    ($test:ident, $launch:ident, $kernel:ident, $float:ident) => {
        #[kernel(fast_math)]
        fn $kernel(xs: &[$float], out: &mut [[$float; 10]]) {
            #[parallel]
            for (&x, out) in xs.iter().zip(out) {
                let [exp, exp_m1, ln, ln_1p] = [x.exp(), x.exp_m1(), x.ln(), x.ln_1p()];
                *out = [
                    exp,
                    exp_m1,
                    ln,
                    ln_1p,
                    x.log2(),
                    x.log10(),
                    x.powf(3.0 - x),
                    x.sinh(),
                    x.cosh(),
                    x.tanh(),
                ];
            }
        }

        #[test]
        fn $test() {
            let mut xs: Vec<_> = (-3000..3000).map(|at| at as $float / 37.0).collect();
            xs.extend(
                [0.0, 1e-40, 1e-20, 1.0, 710.0, 1e30, $float::MAX, $float::INFINITY]
                    .iter()
                    .flat_map(|&x| [x, -x]),
            );
            xs.push($float::NAN);
            let (runtime, mut expected) = (cpu(), vec![[0.0; 10]; xs.len()]);
            let (input, mut out) = (runtime.buffer(&xs).unwrap(), runtime.buffer(&expected).unwrap());
            run(&runtime, $launch(&input, &mut out));
            $kernel(&xs, &mut expected);
            for ((x, found), expected) in xs.iter().zip(out.to_vec().unwrap()).zip(expected) {
                // The library's bound is 3, and the host's functions have errors of their own.
                let is_near = |(a, b): (&$float, $float)| {
                    a.to_bits().abs_diff(b.to_bits()) <= 4 || a.is_nan() && b.is_nan()
                };
                assert!(found.iter().zip(expected).all(is_near), "{x}: {found:?}, not {expected:?}");
            }
        }
    };
}

functions!(those_of_f32_keep_their_bounds, singles_task, singles, f32);
functions!(those_of_f64_keep_their_bounds, doubles_task, doubles, f64);
