//! Finds out which of a device's float operations give Rust's bits.

use super::run;
use crate::Error;
use crate::device::gpu::Gpu;
use crate::device::gpu::arithmetic::{Arithmetic, OPERATIONS, operations};
use crate::prelude::*;
use kernel_abi::ScalarType;
use kernel_abi::gpu::Need;
use kernel_abi::gpu::setting::{exact_quotient, exact_root};

const SAMPLES: u32 = 4096;

/// Hashes of the results of division, square root, `mul_add`, operations on subnormals, those on zeros, infinities
/// and NaN, and `mul_add` of subnormals.
type Hashes = (u64, u64, u64, u64, u64, u64);

macro_rules! sampler {
    ($name:ident, $float:ident, $bits:ident, $digits:literal) => {
        /// Random operands have the bits of `set`, and others only within `mask`.
        #[kernel]
        fn $name(count: u32, mask: $bits, set: $bits) -> (u64, u64, u64, u64, u64, u64) {
            fn mix(bits: u64) -> u64 {
                let product = (bits ^ (bits >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                product ^ (product >> 29)
            }
            fn hash(earlier: u64, value: $float) -> u64 {
                mix(earlier ^ if value.is_nan() { 1 } else { value.to_bits() as u64 })
            }
            /// What a device may treat in its own way. The sums hide which zero `min` and `max` give.
            fn hash_all(seed: u64, x: $float, y: $float, z: $float) -> u64 {
                let ordered =
                    hash(hash(seed ^ (x > y) as u64 ^ 2 * (x == y) as u64, x.min(y) + 0.0), x.max(y) + 0.0);
                let rounded =
                    hash(hash(hash(hash(ordered, x.floor()), x.ceil()), x.trunc()), x.round_ties_even());
                hash(hash(hash(hash(rounded, x.abs()), -x), x + y), x * z)
            }
            const SPECIAL: [$float; 8] =
                [0.0, -0.0, 0.5, -0.5, -1.0, $float::INFINITY, $float::NEG_INFINITY, $float::NAN];
            let (mut divide, mut root, mut fused, mut subnormal, mut special) = (0, 0, 0, 0, 0);
            let mut fused_subnormal = 0;
            #[parallel]
            for index in 0..count {
                let seed = mix(index as u64 + 1);
                let a = $float::from_bits(mix(seed) as $bits & mask | set);
                let b = $float::from_bits(mix(!seed) as $bits & mask | set);

                // Random operands rarely show a last step that is almost right. Here `odd * middle` is one away
                // from a multiple of a power of two, so `near / odd` is as close to a tie as a quotient can be.
                let odd = seed >> (64 - $digits) | 1 << ($digits - 1) | 1;
                let mut inverse = odd;
                for _ in 0..5 {
                    inverse = inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse)));
                }
                let middle = (if index & 1 == 0 { inverse } else { !inverse + 1 }) & ((2 << $digits) - 1);
                let (divisor, even) = (odd as $float, (middle - 1) as $float);
                let near = divisor.mul_add(even, divisor);
                let above_one = 1.0 + (2 * index + 1) as $float * $float::EPSILON;
                let tiny = $float::from_bits(index as $bits);

                divide ^= hash(hash(hash(seed, a / b), a / 3.0), near / divisor);
                root ^= hash(hash(seed, a.abs().sqrt()), above_one.sqrt());
                fused ^= hash(seed, divisor.mul_add(even, -(divisor * even)));
                subnormal ^= hash_all(seed, tiny, -$float::from_bits(index as $bits % 7), above_one);
                fused_subnormal ^= hash(seed, tiny.mul_add(above_one, tiny));
                let [x, y, z] = [index, index / 8, index / 64].map(|place| SPECIAL[place as usize % 8]);
                special ^= hash(
                    hash(hash_all(seed, x, y, z), x.mul_add(y, z)),
                    if x == 0.5 { 0.0 } else { x.sqrt() },
                );
            }
            (divide, root, fused, subnormal, special, fused_subnormal)
        }
    };
}

sampler!(sample_f32, f32, u32, 24);
sampler!(sample_f64, f64, u64, 53);

/// Runs the samplers with every native operation trusted, and sees which results differ.
pub(in crate::device::gpu) fn measure(gpu: &mut Gpu) -> Result<Arithmetic, Error> {
    let trusting = OPERATIONS.map(|(id, _)| id).into();
    gpu.code.set_arithmetic(Arithmetic { exact: trusting, ..Arithmetic::default() });
    let mut found = Arithmetic::default();
    // Operands from 2^-31 to 2, whose results are far from denormal.
    found.note(ScalarType::F32, |any| {
        let (mask, set) = if any { (u32::MAX, 0) } else { (0x8fff_ffff, 0x3000_0000) };
        Ok([run(gpu, gpu.tuning, sample_f32_task(SAMPLES, mask, set))?.0, sample_f32(SAMPLES, mask, set)])
    })?;
    found.note(ScalarType::F64, |any| {
        let (mask, set) = if any { (u64::MAX, 0) } else { (0x81ff_ffff_ffff_ffff, 0x3e00 << 48) };
        Ok([run(gpu, gpu.tuning, sample_f64_task(SAMPLES, mask, set))?.0, sample_f64(SAMPLES, mask, set)])
    })?;
    let facts = gpu.driver.facts();
    if facts.promises_exact_division && !found.inexact.is_empty() {
        let reason =
            format!("its driver ({}) rounds these wrongly: {}", facts.driver, operations(&found.inexact));
        return Err(Error::Unavailable { device: facts.name(), reason });
    }
    Ok(found)
}

impl Arithmetic {
    /// `sample` gives the device's and the host's hashes, for any operands or for moderate ones.
    fn note(
        &mut self,
        ty: ScalarType,
        sample: impl Fn(bool) -> Result<[Hashes; 2], Error>,
    ) -> Result<(), Error> {
        let [mut got, mut expected] = match sample(true) {
            // No other kernel with this type will run either.
            Err(Error::Unsupported { .. }) => return Ok(()),
            outcome => outcome?,
        };
        if got.3 != expected.3 {
            self.flushed.push((Need::Subnormals(ty.bits()), ty.name().into()));
            [got, expected] = sample(false)?;
        } else if got.5 != expected.5 {
            self.flushed.push((Need::FusedSubnormals(ty.bits()), format!("{} mul_add", ty.name())));
        }
        for (id, is_exact) in
            [(exact_quotient(ty), got.0 == expected.0), (exact_root(ty), got.1 == expected.1)]
        {
            if is_exact { &mut self.exact } else { &mut self.inexact }.push(id);
        }
        self.missing
            .extend((got.2 != expected.2).then(|| (Need::FusedMultiplyAdd, "a fused multiply-add".into())));
        let words =
            format!("{} arithmetic that keeps infinities, NaN and signed zeros (or `fast_math`)", ty.name());
        self.missing.extend((got.4 != expected.4).then_some((Need::NearestRounding(ty.bits()), words)));
        Ok(())
    }
}
