//! `f16` and `bf16`.

use crate::inputs::random;
use harness::{Target, check};
use kernel_runtime::half::{bf16, f16};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("halves.rs");

#[kernel]
fn widen(ieee: &[f16], brain: &[bf16], wide: &mut [[f32; 2]]) {
    #[parallel]
    for i in 0..wide.len() {
        wide[i] = [ieee[i].to_f32(), brain[i].into()];
    }
}

#[kernel]
fn narrow(wide: &[f32], ieee: &mut [f16], brain: &mut [bf16]) {
    #[parallel]
    for i in 0..wide.len() {
        let (one, other) = (f16::from_f32(wide[i]), bf16::from_f32(wide[i]));
        ieee[i] = if one.is_nan() { f16::NAN } else { one };
        brain[i] = if other.is_nan() { bf16::NAN } else { other };
    }
}

pub fn conversions(on: &Target) {
    let all: Vec<u16> = (0..=u16::MAX).step_by(on.size(509, 1)).chain([1, 0x7c00, 0x7f80, 0x8000]).collect();
    let ieee: Vec<_> = all.iter().map(|&bits| f16::from_bits(bits)).collect();
    let brain: Vec<_> = all.iter().map(|&bits| bf16::from_bits(bits)).collect();
    check!(on, widen(&ieee, &brain, &mut vec![[0.0; 2]; all.len()]));
    // Each value, and what lies at and beside the tie after it.
    let ties = |low: f32, high: f32| {
        let tie = (low / 2.0 + high / 2.0).to_bits();
        [low.to_bits(), tie.wrapping_sub(1), tie, tie.wrapping_add(1)].map(f32::from_bits)
    };
    let around = |&bits: &u16| {
        let pair = [bits, bits.wrapping_add(1)];
        let ([a, b], [c, d]) =
            (pair.map(|own| f16::from_bits(own).to_f32()), pair.map(|own| bf16::from_bits(own).to_f32()));
        [ties(a, b), ties(c, d)].concat()
    };
    let wide: Vec<_> = all.iter().flat_map(around).chain([65_519.996, 65_520.0, f32::MAX]).collect();
    check!(on, narrow(&wide, &mut vec![f16::ZERO; wide.len()], &mut vec![bf16::ZERO; wide.len()]));
}

#[kernel]
mod generic {
    use kernel_runtime::half::{bf16, f16};
    use std::ops::{Add, Div, Mul};

    fn blend<T: Copy + PartialOrd + Add<Output = T> + Mul<Output = T> + Div<Output = T>>(
        a: T,
        x: T,
        y: T,
    ) -> T {
        if x < y { a * x + y } else { x / a }
    }

    #[kernel(instances(f16, bf16))]
    pub fn blend_all<T>(a: T, x: &[T], y: &mut [T]) -> f32
    where
        T: Copy + PartialOrd + Add<Output = T> + Mul<Output = T> + Div<Output = T> + Into<f32>,
    {
        let mut most: f32 = 0.0;
        #[parallel]
        for i in 0..y.len() {
            y[i] = blend(a, x[i], y[i]);
            most = most.max(y[i].into());
        }
        most
    }

    #[kernel]
    pub fn blend_both(a: f16, x: &[f16], y: &mut [f16], b: bf16, z: &mut [bf16]) {
        #[parallel]
        for i in 0..y.len() {
            y[i] = blend(a, x[i], y[i]);
            z[i] = blend(b, bf16::from_f32(x[i].to_f32()), z[i]);
        }
    }
}

pub fn arithmetic_in_generic_code(on: &Target) {
    use generic::{blend_all, blend_all_task, blend_both, blend_both_task};
    let length = on.size(37, 10_007);
    let [x, y] =
        [0, 32].map(|shift| random(length, |bits| f16::from_f32((bits >> shift) as i16 as f32 / 300.0)));
    let z: Vec<_> = y.iter().map(|own| bf16::from_f32(own.to_f32())).collect();
    check!(on, blend_both(f16::PI, &x, &mut y.clone(), bf16::E, &mut z.clone()));
    if let Some((rt, _)) = on.device() {
        let (from, mut to, mut expected) = (rt.buffer(&z).unwrap(), rt.buffer(&z).unwrap(), z.clone());
        let most = rt.submit(blend_all_task(bf16::LN_2, &from, &mut to)).unwrap().wait().unwrap();
        assert_eq!((most, to.to_vec().unwrap()), (blend_all(bf16::LN_2, &z, &mut expected), expected));
    }
}

#[kernel]
fn running_extremes(pairs: &mut [(f16, bf16)], scale: [f16; 2]) -> (f16, bf16) {
    const START: bf16 = bf16::from_f32_const(-0.3);
    let (mut least, mut sum) = (f16::MAX, START);
    for pair in pairs {
        checkpoint!();
        least = least.min(pair.0 * scale[0] - scale[1]);
        sum += pair.1;
        *pair = (-least, sum);
    }
    (least, sum)
}

pub fn fields_and_arguments(on: &Target) {
    let mut pairs = random(21, |bits| (f16::from(bits as i8), bf16::from((bits >> 8) as u8)));
    check!(on, running_extremes(&mut pairs, [f16::FRAC_1_PI, f16::SQRT_2]));
}
