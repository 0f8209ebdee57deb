//! `f16` and `bf16` against the `half` crate.

use half::{bf16, f16};
use kernel_compiler::ir::Half;

#[test]
fn conversions_have_the_bits_of_the_crate() {
    for bits in 0..=u16::MAX {
        assert_eq!(Half::F16.widen(bits).to_bits(), f16::from_bits(bits).to_f32().to_bits());
        let wide = bf16::from_bits(bits).to_f32();
        assert_eq!(Half::Bf16.widen(bits).to_bits() | u32::from(wide.is_nan()) << 22, wide.to_bits());
        for low in [0, 1, 0xfff, 0x1000, 0x1001, 0x2000, 0x3000, 0x4000, 0x7fff, 0x8000, 0x8001, 0xffff] {
            let value = f32::from_bits(u32::from(bits) << 16 | low);
            assert_eq!(Half::F16.narrow(value), f16::from_f32(value).to_bits(), "{value}");
            assert_eq!(Half::Bf16.narrow(value), bf16::from_f32(value).to_bits(), "{value}");
        }
    }
}

macro_rules! for_each_type {
    ($($module:ident $half:ident,)*) => {$(
        mod $module {
            use half::$half;

            cases! { (a, b, x)
                constants {
                    let all = [
                        $half::EPSILON, $half::INFINITY, $half::NEG_INFINITY, $half::NAN, $half::MIN, $half::MAX,
                        $half::MIN_POSITIVE, $half::MIN_POSITIVE_SUBNORMAL, $half::MAX_SUBNORMAL, $half::ONE, $half::ZERO,
                        $half::NEG_ONE, $half::NEG_ZERO, $half::E, $half::PI, $half::FRAC_1_PI, $half::FRAC_1_SQRT_2,
                        $half::FRAC_2_PI, $half::FRAC_2_SQRT_PI, $half::FRAC_PI_2, $half::FRAC_PI_3, $half::FRAC_PI_4,
                        $half::FRAC_PI_6, $half::FRAC_PI_8, $half::LN_10, $half::LN_2, $half::LOG10_E, $half::LOG10_2,
                        $half::LOG2_E, $half::LOG2_10, $half::SQRT_2, $half::default(), THIRD,
                    ];
                    const THIRD: $half = $half::from_f32_const(1.0 / 3.0);
                    let digits = [$half::DIGITS, $half::MANTISSA_DIGITS, $half::RADIX].map(|own| own as i32);
                    let exponents = [$half::MIN_EXP, $half::MAX_EXP, $half::MIN_10_EXP, $half::MAX_10_EXP];
                    let all = all.iter().map(|own| own.to_bits() as i32).chain(digits).chain(exponents);
                    all.fold(0, |hash: i64, own| hash.wrapping_mul(65_599).wrapping_add(own as i64))
                }
                arithmetic {
                    let (p, q) = ($half::from_f32(a as f32 / 7.0), $half::from(b as u8) + $half::from(-1_i8));
                    let mut r = p;
                    r += q; r *= &p; r -= &q; r /= q; r %= p;
                    let all = [p + q, p - &q, &p * q, &p / &q, p % q, -p, -&q, r, p.min(q), p.max(q), p.copysign(q), q.signum()];
                    for (to, from) in x.iter_mut().zip(all) {
                        *to = if from.is_nan() { -1 } else { from.to_bits() as i32 };
                    }
                    (f32::from(p) as f64 + f64::from(q) + Into::<f32>::into(q) as f64) as i64
                }
                comparisons {
                    let (p, q) = ($half::from_bits((a as u16).rotate_right(1)), $half::from_bits((b as u16).rotate_right(2)));
                    let tests = [
                        p == q, p != q, p < q, p <= q, p > q, p >= q, p.partial_cmp(&q).is_none(), p.total_cmp(&q).is_lt(),
                        p.is_nan(), p.is_finite(), (p / q).is_infinite(), p.is_normal(), p.is_sign_negative(), q.is_sign_positive(),
                    ];
                    tests.iter().fold($half::ONE.clamp(p, q).to_bits() as i64, |all, &own| all << 1 | own as i64)
                }
                bytes_and_folds {
                    let p = $half::from_le_bytes([a as u8, b as u8 % 0x70]);
                    let all = [p, $half::from_be_bytes(p.to_le_bytes().map(|own| own % 0x70)), $half::PI];
                    let sum: $half = all.iter().sum();
                    let product = x.iter().map(|&own| $half::from(own as i8)).product::<$half>();
                    (sum.to_bits() as i64) << 32 | (product.to_bits() as i64) << 16 | p.to_be_bytes()[0] as i64
                }
                from_doubles {
                    let mut hash = 0_i64;
                    for scale in [1.0, 65_504.0, 2.0_f64.powi(-25), 2.0_f64.powi(-134), 3.0 * 2.0_f64.powi(-134), 1e300, 1e-300] {
                        let near = 1.0 + a as f64 / 2048.0 + b as f64 * 2.0_f64.powi(-20) + x.len() as f64 * 1e-12;
                        for half in [$half::from_f64(near * scale), $half::from_f64_const(near * scale)] {
                            hash = hash.wrapping_mul(65_599).wrapping_add(half.to_bits() as i64);
                        }
                    }
                    hash
                }
            }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
for_each_type!(ieee f16,);
for_each_type!(brain bf16,);
