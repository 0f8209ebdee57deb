//! Each method of a number, on the edges of each type.

use crate::compare::{catch, compile, interpret};
use kernel_compiler::interpret::Task;
use std::any::type_name;

/// A value as the bits of its scalars.
trait Bits: Copy {
    fn bits(self) -> Vec<u64>;
}

macro_rules! scalars {
    ($($ty:ty)*) => {$(
        impl Bits for $ty {
            fn bits(self) -> Vec<u64> {
                vec![self as u64 & (u64::MAX >> (64 - 8 * size_of::<Self>()))]
            }
        }
    )*};
}

scalars!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl Bits for f32 {
    fn bits(self) -> Vec<u64> {
        vec![self.to_bits().into()]
    }
}

impl Bits for f64 {
    fn bits(self) -> Vec<u64> {
        vec![self.to_bits()]
    }
}

impl<T: Bits + Default> Bits for Option<T> {
    fn bits(self) -> Vec<u64> {
        (self.is_some(), self.unwrap_or_default()).bits()
    }
}

impl<A: Bits, B: Bits> Bits for (A, B) {
    fn bits(self) -> Vec<u64> {
        [self.0.bits(), self.1.bits()].concat()
    }
}

/// Compares one expression of `a`, `b` and `n`. Floats may differ by `ulps`, and all NaNs are alike.
fn compare(source: &str, values: &[u64], ulps: u64, plain: &dyn Fn(usize, usize, u32) -> Vec<u64>) {
    let kernel = compile(source);
    let types: Vec<_> = kernel.function.results.iter().map(|&result| kernel.function[result].ty).collect();
    let expression = source.rsplit_once('{').unwrap().1;
    let uses =
        |name| expression.split(|own: char| !own.is_alphanumeric() && own != '_').any(|word| word == name);
    let amounts: &[u32] =
        if uses("n") { &[0, 1, 2, 3, 4, 7, 8, 31, 32, 63, 64, 65, u32::MAX - 2] } else { &[0] };
    for (a, b) in
        (0..values.len()).flat_map(|a| (0..if uses("b") { values.len() } else { 1 }).map(move |b| (a, b)))
    {
        for &n in amounts {
            let found =
                interpret(&kernel, &mut Task::new(vec![values[a], values[b], n.into()], vec![vec![]; 3]));
            let expected = catch(|| plain(a, b, n));
            let agree = match (&found, &expected) {
                (Ok(found), Ok(expected)) => {
                    found.iter().zip(expected).zip(&types).all(|((&found, &expected), ty)| {
                        let close = || {
                            found.abs_diff(expected) <= ulps
                                || (ty.float(found).is_nan() && ty.float(expected).is_nan())
                        };
                        found == expected || (ty.is_float() && close())
                    })
                }
                _ => found == expected,
            };
            assert!(
                agree,
                "{source}\na = {:#x}, b = {:#x}, n = {n}: {found:x?}, not {expected:x?}",
                values[a], values[b]
            );
        }
    }
}

/// `T` is the type, and `S` and `U` are the signed and unsigned integers of its size.
macro_rules! methods {
    ($values:ident, $ulps:literal, |$a:ident, $b:ident, $n:ident| $($result:ty: $($expr:expr),*;)*) => {$($(
        let aliases = [("T", type_name::<T>()), ("S", type_name::<S>()), ("U", type_name::<U>())];
        let aliases = aliases.map(|(alias, ty)| format!("type {alias} = {ty};")).concat();
        let function = stringify!(fn method($a: T, $b: T, $n: u32) -> $result { $expr });
        compare(&format!("mod m {{ {aliases} #[kernel] {function} }}"), &$values.map(|value| value.bits()[0]), $ulps, &|a, b, $n| {
            let ($a, $b) = ($values[a], $values[b]);
            let result: $result = $expr;
            result.bits()
        });
    )*)*};
}

macro_rules! integers {
    ($($name:ident $ty:ty, $signed:ty, $unsigned:ty, $own:ident;)*) => {$(
        #[test]
        fn $name() {
            type T = $ty;
            type S = $signed;
            type U = $unsigned;
            let half = 1 << (T::BITS / 2);
            let values: [T; 14] = [0, 1, 2, 3, 10, 100, !0, !6, half, half - 1, T::MIN + 1, T::MIN, T::MAX, 0x1234_5678_9abc_def1_u64 as T];
            methods! { values, 0, |a, b, n|
                T: a.clamp(b, 50), a.midpoint(b), a.div_euclid(b), a.rem_euclid(b), a.pow(n), a.isqrt(), a.swap_bytes(),
                    a.rotate_right(n), a.wrapping_neg(), a.wrapping_div(b), a.wrapping_rem(b), a.wrapping_shl(n),
                    a.wrapping_shr(n), a.unbounded_shl(n), a.unbounded_shr(n), a.saturating_add(b), a.saturating_sub(b),
                    a.saturating_mul(b), a.saturating_div(b), a.saturating_pow(n);
                U: a.abs_diff(b);
                u32: a.count_zeros(), a.leading_ones(), a.trailing_ones(), a.ilog2(), a.ilog10();
                (T, bool): a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_neg(), a.overflowing_pow(n);
                Option<T>: a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b),
                    a.checked_pow(n), a.checked_neg(), a.checked_shl(n), a.checked_shr(n), a.checked_div_euclid(b), a.checked_rem_euclid(b);
                Option<u32>: a.checked_ilog2();
            }
            $own!(values);
        }
    )*};
}

macro_rules! signed {
    ($values:ident) => {
        methods! { $values, 0, |a, b, n|
            T: T::from_be_bytes(a.to_le_bytes()), T::from_le_bytes(a.to_be_bytes()),
                a.signum(), a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), a.wrapping_add_unsigned(b as U), a.wrapping_sub_unsigned(b as U);
            U: a.unsigned_abs(), a.cast_unsigned();
            (bool, bool): (a.is_positive(), a.is_negative());
            Option<T>: a.checked_abs();
        }
    };
}

macro_rules! unsigned {
    ($values:ident) => {
        methods! { $values, 0, |a, b, n|
            T: a.div_ceil(b), a.next_multiple_of(b), a.next_power_of_two(), a.wrapping_add_signed(b as S), a.saturating_add_signed(b as S);
            u32: a.max(1).ilog(b);
            (bool, bool): (a.is_power_of_two(), a.is_multiple_of(b));
            Option<T>: a.checked_add_signed(b as S), a.checked_next_power_of_two();
        }
    };
}

integers! {
    of_i8 i8, i8, u8, signed; of_i32 i32, i32, u32, signed; of_i64 i64, i64, u64, signed;
    of_u16 u16, i16, u16, unsigned; of_u32 u32, i32, u32, unsigned; of_usize usize, isize, usize, unsigned;
}

macro_rules! floats {
    ($($name:ident $ty:ty, $signed:ty, $unsigned:ty;)*) => {$(
        #[test]
        fn $name() {
            type T = $ty;
            type S = $signed;
            type U = $unsigned;
            let values: [T; 19] = [0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 3.0, 1.001, 0.999, 123.456, 1e-20, -7e20, T::from_bits(3),
                T::MIN_POSITIVE, T::MAX, T::MIN, T::INFINITY, T::NEG_INFINITY, T::NAN];
            methods! { values, 0, |a, b, n|
                T: a.copysign(b), a.signum(), a.fract(), a.recip(), a.clamp(b, 3.0), a.div_euclid(b), a.rem_euclid(b), a.midpoint(b),
                    a.to_radians(), a.to_degrees(), a.log(b), a.powi(n as i32), a.powi(-(n as i32)), a.powi(3), a.sin_cos().1;
                (bool, bool): (a.is_nan(), a.is_infinite()), (a.is_finite(), a.is_normal()), (a.is_subnormal(), a.is_sign_negative());
            }
            methods! { values, 4, |a, b, n| T: a.asinh(), a.acosh(), a.atanh(); }
        }
    )*};
}

floats! { of_f32 f32, i32, u32; of_f64 f64, i64, u64; }
