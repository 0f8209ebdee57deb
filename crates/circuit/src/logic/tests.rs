//! Logic on constants folds to a constant, so these compare the very logic that is printed with the host's arithmetic.
//! `FLOAT_SAMPLES` sets how many operands they try.

use super::floats::Float;
use super::{Bits, Builder, mask};
use crate::{Format, Unit};
use fastrand::Rng;
use kernel_compiler::ir::MathFn;

fn samples() -> u32 {
    std::env::var("FLOAT_SAMPLES").map_or(300, |count| count.parse().expect("FLOAT_SAMPLES is a number"))
}

/// The bits of a float near the ends of the range, near one or near `other`, with runs of zeros or ones.
fn draw(random: &mut Rng, format: Format, other: u64) -> u64 {
    let (top, shift) = (mask(format.exponent) as u64, format.fraction);
    let field = match random.u32(..6) {
        0 => random.u64(..3),
        1 => top - random.u64(..3),
        2 => top / 2 + random.u64(..70) - 4,
        3 => random.u64(..=top),
        _ => ((other >> shift & top) + random.u64(..4))
            .saturating_sub([1, 1, u64::from(shift)][random.usize(..3)])
            .min(top),
    };
    let run = u64::MAX << random.u32(..=shift);
    let fraction = [0, run, !run, random.u64(..) & run, random.u64(..), other ^ 1][random.usize(..6)];
    (u64::from(random.bool()) << format.exponent | field) << shift | fraction & mask(shift) as u64
}

macro_rules! agrees_with_the_host {
    ($test:ident, $float:ty, $format:expr, $other:ty, $other_format:expr) => {
        #[test]
        fn $test() {
            let random = &mut Rng::with_seed(1);
            for _ in 0..samples() {
                let builder = &Builder::default();
                let x = <$float>::from_bits(draw(random, $format, 0) as _);
                let y = <$float>::from_bits(draw(random, $format, x.to_bits().into()) as _);
                let z = <$float>::from_bits(draw(random, $format, (x * y).to_bits().into()) as _);
                let float = |number: $float| Float {
                    bits: builder.constant($format.width(), number.to_bits().into()),
                    format: $format,
                };
                let number = |bits: Bits<'_>| bits.as_constant().expect("it folds");
                let same = |name: &str, found: Float<'_>, wanted: $float| {
                    let found = <$float>::from_bits(number(found.bits) as _);
                    let agree = found.to_bits() == wanted.to_bits() || found.is_nan() && wanted.is_nan();
                    assert!(agree, "{name} of {x:e}, {y:e} and {z:e} is {wanted:e}, not {found:e}");
                };
                let [a, b, c] = [x, y, z].map(float);
                same("sum", Float::operate(Unit::FloatAdd, &[a, b]), x + y);
                same("product", Float::operate(Unit::FloatMultiply, &[a, b]), x * y);
                same("mul_add", Float::operate(Unit::FloatMulAdd, &[a, b, c]), x.mul_add(y, z));
                same("floor", a.to_whole(MathFn::Floor), x.floor());
                same("ceil", a.to_whole(MathFn::Ceil), x.ceil());
                same("trunc", a.to_whole(MathFn::Trunc), x.trunc());
                same("round", a.to_whole(MathFn::Round), x.round());
                same("round_ties_even", a.to_whole(MathFn::RoundTiesEven), x.round_ties_even());
                assert_eq!(
                    [number(a.less(b)), number(a.equals(b))],
                    [x < y, x == y].map(u128::from),
                    "{x:e}, {y:e}"
                );

                let casts = [(8, true), (8, false), (32, true), (64, true), (64, false)];
                let wanted =
                    [x as i8 as u8 as u64, x as u8 as u64, x as i32 as u32 as u64, x as i64 as u64, x as u64];
                assert_eq!(
                    casts.map(|(width, signed)| number(a.to_integer(width, signed)) as u64),
                    wanted,
                    "{x:e}"
                );
                let whole = random.u64(..) << random.u32(..64) >> random.u32(..64);
                let bits = builder.constant(64, whole.into());
                same("a cast of a u64", Float::from_integer(bits, false, $format), whole as $float);
                same("a cast of an i64", Float::from_integer(bits, true, $format), whole as i64 as $float);
                for near in [0, (x as $other).to_bits().into()] {
                    let other = <$other>::from_bits(draw(random, $other_format, near) as _);
                    let bits = builder.constant($other_format.width(), other.to_bits().into());
                    same(
                        "a conversion",
                        Float { bits, format: $other_format }.convert($format),
                        other as $float,
                    );
                }
            }
        }
    };
}

agrees_with_the_host!(single_floats, f32, Format::SINGLE, f64, Format::DOUBLE);
agrees_with_the_host!(double_floats, f64, Format::DOUBLE, f32, Format::SINGLE);

#[test]
fn the_power_of_two_is_within_two_units() {
    let random = &mut Rng::with_seed(2);
    for _ in 0..samples() / 4 {
        let x = (random.f32() - 0.5) * [1.0, 199.0][random.usize(..2)];
        let builder = Builder::default();
        let power =
            Float { bits: builder.constant(32, x.to_bits().into()), format: Format::SINGLE }.estimate_exp2();
        let wanted = f64::from(x).exp2() as f32;
        assert!(power.bits.as_constant().unwrap().abs_diff(wanted.to_bits().into()) <= 2, "{x}");
    }
}

#[test]
fn a_constant_divisor_gives_exact_quotients() {
    let random = &mut Rng::with_seed(3);
    for _ in 0..samples() {
        let divisor = (random.u64(..) >> random.u32(..64)).max(1);
        let multiple = (random.u64(..) >> random.u32(..64)) / divisor * divisor;
        for dividend in [multiple, multiple.saturating_sub(1), u32::MAX.into(), u64::MAX] {
            let builder = Builder::default();
            let [left, right] = [dividend, divisor].map(|number| builder.constant(64, number.into()));
            let (quotient, remainder) = left.divide(right, builder.bit(true));
            assert!(
                quotient.is((dividend / divisor).into()) && remainder.is((dividend % divisor).into()),
                "{dividend} / {divisor}"
            );
        }
    }
}
