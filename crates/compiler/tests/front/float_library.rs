//! The float library as plain Rust, with estimates as poor as Vulkan allows, against the host's `std`.
//!
//! `f32` results are compared with `std`'s `f64` ones. For `f64` the reference is itself rounded, so a whole
//! number of units is compared. `FLOAT_SAMPLES` sets the number of inputs for each function.

use kernel_compiler::ir::{MathFn, ScalarType, evaluate_math};
use kernel_compiler::legalize::error_bound;
use kernel_compiler::target::Target;

/// `exact`, off by up to `units` in the last place of an `f32`: as far as possible for half of all inputs.
fn spoiled(exact: f64, units: f64, is_single: bool) -> f64 {
    if !exact.is_normal() || (is_single && !(exact as f32).is_normal()) {
        return exact;
    }
    let unit = f64::from_bits(exact.to_bits() & (0x7ff << 52)) * f64::from(f32::EPSILON);
    let share = (fastrand::Rng::with_seed(exact.to_bits()).f64() * 4.0 - 2.0).clamp(-1.0, 1.0);
    // Rounding to `f32` adds the last half unit.
    exact + share * (units - 0.5) * unit
}

macro_rules! library {
    ($module:ident, $float:ty, $bits:ty, $signed:ty, $constants:literal, $own:literal $(, $item:item)?) => {
        #[allow(dead_code, clippy::approx_constant, clippy::excessive_precision, clippy::manual_clamp)]
        #[allow(clippy::manual_range_contains, clippy::unnecessary_cast)]
        mod $module {
            use super::*;

            type Float = $float;
            type Bits = $bits;
            type Signed = $signed;

            include!(concat!("../../src/legalize/library/source/", $constants));
            include!(concat!("../../src/legalize/library/source/", $own));
            include!("../../src/legalize/library/source/bits.rs");
            include!("../../src/legalize/library/source/exact.rs");
            include!("../../src/legalize/library/source/exponential.rs");
            include!("../../src/legalize/library/source/logarithm.rs");
            include!("../../src/legalize/library/source/roots.rs");
            include!("../../src/legalize/library/source/trigonometry.rs");

            $($item)?

            fn estimate_reciprocal(x: Float) -> Float {
                spoiled(1.0 / x as f64, 2.5, Bits::BITS == 32) as Float
            }

            fn estimate_inverse_sqrt(x: Float) -> Float {
                spoiled(1.0 / (x as f64).sqrt(), 2.0, Bits::BITS == 32) as Float
            }

            fn estimate_exp2(x: Float) -> Float {
                spoiled((x as f64).exp2(), 3.0 + 2.0 * (x as f64).abs().min(100.0), true) as Float
            }

            pub fn evaluate(name: &str, x: f64, y: f64) -> f64 {
                let (x, y) = (x as Float, y as Float);
                let result = match name {
                    "divide" => divide(x, y),
                    "slow_divide" => slow_divide(x, y),
                    "remainder" => remainder(x, y),
                    "round" => round(x),
                    "sqrt" => sqrt(x),
                    "cbrt" => cbrt(x),
                    "hypot" => hypot(x, y),
                    "exp" => exp(x),
                    "exp2" => exp2(x),
                    "exp_m1" => exp_m1(x),
                    "ln" => ln(x),
                    "log2" => log2(x),
                    "log10" => log10(x),
                    "ln_1p" => ln_1p(x),
                    "powf" => powf(x, y),
                    "sin" => sin(x),
                    "cos" => cos(x),
                    "tan" => tan(x),
                    "asin" => asin(x),
                    "acos" => acos(x),
                    "atan" => atan(x),
                    "atan2" => atan2(x, y),
                    "sinh" => sinh(x),
                    "cosh" => cosh(x),
                    "tanh" => tanh(x),
                    _ => unreachable!("the library has no {name}"),
                };
                result as f64
            }
        }
    };
}

library!(
    single,
    f32,
    u32,
    i32,
    "constants_f32.rs",
    "only_f32.rs",
    pub fn sure_guesses(x: f32, y: f32) -> [Option<f32>; 2] {
        [divide_is_sure(x, y).then(|| divide_guess(x, y)), sqrt_is_sure(x).then(|| sqrt_guess(x))]
    }
);
library!(double, f64, u64, i64, "constants_f64.rs", "only_f64.rs");

const TYPES: [ScalarType; 2] = [ScalarType::F32, ScalarType::F64];

fn evaluate(name: &str, ty: ScalarType, x: f64, y: f64) -> f64 {
    if ty == ScalarType::F32 { single::evaluate(name, x, y) } else { double::evaluate(name, x, y) }
}

fn rounded(ty: ScalarType, x: f64) -> f64 {
    ty.float(ty.float_bits(x))
}

fn same(left: f64, right: f64) -> bool {
    left.to_bits() == right.to_bits() || (left.is_nan() && right.is_nan())
}

/// All pairs of special values, then random pairs from the ranges where mistakes hide.
fn inputs(ty: ScalarType) -> impl Iterator<Item = (f64, f64)> {
    let infinity = ty.float_bits(f64::INFINITY);
    let least_normal = infinity & infinity.wrapping_neg();
    let ends = [0, 1, 3, least_normal - 1, least_normal, infinity - 1, infinity, ty.float_bits(f64::NAN)]
        .map(|bits| ty.float(bits));
    let plain = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 10.0, 40.0, 88.7, 89.4, 104.0, 709.7, 710.4, 745.0, 1e9, 1e22];
    let special: Vec<f64> = [&ends[..], &plain].concat().iter().flat_map(|&x| [x, -x]).collect();
    let pairs: Vec<_> = special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))).collect();

    let samples = std::env::var("FLOAT_SAMPLES").map_or(60_000, |count| count.parse().expect("a number"));
    let mut random = fastrand::Rng::with_seed(1);
    let mut number = move || {
        let signed = random.f64() * 2.0 - 1.0;
        match random.u32(..8) {
            0 | 1 => ty.float(random.u64(..) & ty.mask()),
            2 => signed,
            3 => signed * 2f64.powi(random.i32(-30..32)),
            4 => signed * 2f64.powi(random.i32(1..11)),
            5 => 1.0 + signed * 2f64.powi(random.i32(-24..0)),
            6 => (signed * 2f64.powi(random.i32(1..31))).round() * std::f64::consts::FRAC_PI_2,
            _ => (signed * 200.0).round() / 2.0,
        }
    };
    let all = pairs.into_iter().chain((0..samples).map(move |_| (number(), number())));
    all.map(move |(x, y)| (rounded(ty, x), rounded(ty, y)))
}

/// In units in the last place of `expected`. Zeros, infinities and NaN must be what `std` gives.
fn error(ty: ScalarType, found: f64, expected: f64) -> f64 {
    if expected == 0.0 && found == 0.0 || !found.is_finite() || !rounded(ty, expected).is_finite() {
        return if same(found, rounded(ty, expected)) { 0.0 } else { f64::INFINITY };
    }
    let binade = ty.float_bits(expected) & ty.float_bits(f64::INFINITY);
    (found - expected).abs() / (ty.float(binade + 1) - ty.float(binade))
}

#[test]
fn functions_keep_their_bounds() {
    let mut failures = Vec::new();
    for (function, name) in MathFn::ALL.into_iter().filter(|(function, _)| !function.is_exact()) {
        for ty in TYPES {
            let measure = |(x, mut y): (f64, f64)| {
                if function == MathFn::Powf && y.abs() < 1.0 && x > 0.0 {
                    // Spread the results over the whole range.
                    y = rounded(ty, y * ty.float(ty.float_bits(f64::INFINITY) - 1).ln() / x.ln());
                }
                let expected =
                    f64::from_bits(evaluate_math(function, ScalarType::F64, &[x.to_bits(), y.to_bits()]));
                (error(ty, evaluate(name, ty, x, y), expected), x, y)
            };
            let (worst, x, y) = inputs(ty).map(measure).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            let line = format!("{name} {}: {worst:.2} at {x:e}, {y:e}", ty.name());
            println!("{line}");
            if worst > error_bound(function, ty, &Target::VULKAN.instructions).into() {
                failures.push(line);
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn exact_operations_are_exact() {
    for ty in TYPES {
        for (x, y) in inputs(ty) {
            // Rounding these twice, through `f64`, gives the same `f32` as rounding once.
            let cases = [
                ("divide", x / y),
                ("slow_divide", x / y),
                ("remainder", x % y),
                ("sqrt", x.sqrt()),
                ("round", x.round()),
            ];
            for (name, expected) in cases {
                let found = evaluate(name, ty, x, y);
                assert!(same(found, rounded(ty, expected)), "{name}({x:e}, {y:e}) in {ty:?} gave {found:e}");
            }
        }
    }
}

#[test]
fn a_sure_guess_is_exact_and_most_guesses_are_sure() {
    let near_one = || (1f32.to_bits() - 200..1f32.to_bits() + 200).map(f32::from_bits);
    let ties = near_one().flat_map(|x| near_one().map(move |y| (x, y)));
    let (mut moderate, mut unsure) = (0, 0);
    for (x, y) in inputs(ScalarType::F32).map(|(x, y)| (x as f32, y as f32)).chain(ties) {
        let [quotient, root] = single::sure_guesses(x, y);
        for (guess, expected) in [(quotient, x / y), (root, x.sqrt())] {
            assert!(
                guess.is_none_or(|guess| guess.to_bits() == expected.to_bits()),
                "{x:e}, {y:e}: {guess:?}"
            );
        }
        if [x, y.abs()].iter().all(|operand| (2.0..1e9).contains(operand)) {
            (moderate, unsure) = (moderate + 1, unsure + u32::from(quotient.is_none() || root.is_none()));
        }
    }
    assert!(1000 * unsure < moderate, "{unsure} of {moderate}");
}

#[test]
fn square_root_is_exact_for_every_f32_significand() {
    for x in (1f32.to_bits()..4f32.to_bits()).map(f32::from_bits) {
        assert_eq!(single::evaluate("sqrt", x.into(), 0.0), f64::from(x.sqrt()), "sqrt({x:e})");
    }
}

/// Random inputs almost never come near a tie, which is where a correction goes wrong.
#[test]
fn results_next_to_a_tie_round_correctly() {
    for ty in TYPES {
        let one = ty.float_bits(1.0);
        let near_powers = || {
            (1..200)
                .flat_map(|step| [one + step, one - step, ty.float_bits(2.0) + step])
                .map(|bits| ty.float(bits))
        };
        for x in near_powers() {
            assert_eq!(evaluate("sqrt", ty, x, 0.0), rounded(ty, x.sqrt()), "sqrt({x:e})");
            for y in near_powers() {
                assert_eq!(evaluate("divide", ty, x, y), rounded(ty, x / y), "{x:e} / {y:e}");
            }
        }
    }
}

#[test]
fn results_that_are_whole_numbers_are_exact() {
    for ty in TYPES {
        for n in 1..=10 {
            let (whole, power) = (f64::from(n), 10f64.powi(n));
            assert_eq!(evaluate("log10", ty, power, 0.0), whole);
            assert_eq!(evaluate("powf", ty, 10.0, whole), power);
            assert_eq!(evaluate("powf", ty, -whole, 3.0), -whole * whole * whole);
            assert_eq!(evaluate("cbrt", ty, whole * whole * whole, 0.0), whole);
            assert_eq!(evaluate("log2", ty, whole.exp2(), 0.0), whole);
            assert_eq!(evaluate("hypot", ty, 3.0 * whole, 4.0 * whole), 5.0 * whole);
        }
    }
    assert!((-1074..1024).all(|n| double::evaluate("exp2", n.into(), 0.0) == f64::from(n).exp2()));
}

/// These lie extremely near a multiple of a right angle, and some C libraries miss them. The values are mpmath's.
#[test]
fn the_hardest_angles_are_reduced() {
    let found = double::evaluate("cos", 6381956970095103.0 * 2f64.powi(797), 0.0);
    assert!(error(ScalarType::F64, found, -4.687165924254628e-19) <= 1.0, "{found:e}");
    let found = single::evaluate("cos", 16367173.0 * 2f64.powi(72), 0.0);
    assert!(error(ScalarType::F32, found, -1.6147697982476211e-9) <= 1.0, "{found:e}");
}
