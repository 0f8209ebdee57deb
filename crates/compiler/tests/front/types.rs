//! Generic types, enums with data, and the patterns that take them apart.

cases! { (a, b, x)
    generic_structs {
        use std::ops::{Add, Mul};
        #[derive(Clone, Copy, PartialEq)]
        struct Vector<T, const N: usize = 2>([T; N]);
        type Pair<T> = Vector<T>;
        impl<T: Copy + Default + Add<Output = T> + Mul<Output = T>, const N: usize> Vector<T, N> {
            const LENGTH: usize = N;
            fn splat(value: T) -> Self { Self([value; N]) }
            fn dot(self, other: Self) -> T { (0..N).fold(T::default(), |sum, i| sum + self.0[i] * other.0[i]) }
        }
        impl Vector<i32, 2> { fn cross(self, other: Self) -> i32 { self.0[0] * other.0[1] - self.0[1] * other.0[0] } }
        impl<T: Copy + Add<Output = T>, const N: usize> Add for Vector<T, N> {
            type Output = Self;
            fn add(self, other: Self) -> Self { Vector(std::array::from_fn(|i| self.0[i] + other.0[i])) }
        }
        let p: Pair<i32> = Vector([a, b]);
        let nested = Vector([p, Vector::splat(3)]) + Vector([p; 2]);
        let floats = Vector::<f32, 3>::splat(a as f32) + Vector([0.5, 1.5, 2.5]);
        nested.0[1].cross(p) as i64 + floats.dot(floats).to_bits() as i64 + Vector::<u8, 7>::LENGTH as i64 + (p == nested.0[0]) as i64
    }
    a_struct_that_holds_a_closure {
        struct Scaled<F> { by: i32, inner: F }
        impl<F: Fn(i32) -> i32> Scaled<F> { fn at(&self, v: i32) -> i32 { (self.inner)(v) * self.by } }
        Scaled { by: b, inner: |v: i32| v + a }.at(3) as i64
    }
    enums_with_data {
        #[derive(Clone, Copy, PartialEq, PartialOrd, Default)]
        enum Shape { Ball { radius: i32 }, Slab(i32, [u8; 2]), #[default] Empty }
        use Shape::*;
        impl Shape {
            const UNIT: Self = Self::Ball { radius: 1 };
            fn of(v: i32) -> Self { match v.rem_euclid(3) { 0 => Ball { radius: v }, 1 => Self::Slab(v, [1, v as u8]), _ => Shape::default() } }
            fn grow(&mut self) { match self { Ball { radius: size } | Slab(size, _) => *size += 1, Empty => *self = Self::UNIT } }
        }
        let mut shapes = [Shape::of(a), Shape::of(b), Empty];
        shapes[b as usize % 3].grow();
        shapes[2] = shapes[a as usize % 3];
        let size = |shape: &Shape| match *shape { Shape::UNIT => -1, Ball { radius } => radius as i64, Slab(w, [_, h]) if h > 3 => w as i64 * h as i64, Slab(..) => 5, Empty => 0 };
        shapes.iter().map(size).fold(0, |all, one| all * 31 + one) + (shapes[0] < shapes[1]) as i64 + (shapes[1] == shapes[2]) as i64 * 2
    }
    generic_enums_and_discriminants {
        #[derive(Clone, Copy, PartialEq, PartialOrd)]
        #[repr(i8)]
        enum Either<L, R> { Left(L) = 4, Right(R) = -2 }
        fn pick<L, R>(left: bool, l: L, r: R) -> Either<L, R> { if left { Either::Left(l) } else { Either::Right(r) } }
        let (p, q) = (pick(a > 1, a, b as f32), pick(b > 1, b, 0.5));
        let Either::Left(v) = [a].map(Either::<i32, u8>::Left)[0] else { return 0 };
        match pick(a < b, x.first(), &b) { Either::Left(None) => 1, Either::Left(Some(v)) | Either::Right(v) => *v as i64 * 2 }.wrapping_add((p < q) as i64 + v as i64)
    }
    cases_that_bind {
        let ((0, v) | (v, _)) = (a, b);
        let w = match (a, b) { (0..=3, w) | (w, 0..=3) if w > 2 => w, _ => -1 };
        let z = if let (Some(&z), _) | (None, z) = (x.get(1), a) { z } else { 9 };
        v as i64 + w as i64 * 3 + z as i64 * 5 + matches!((a, b), (n, _) | (_, n) if n == 5) as i64
    }
    slice_patterns {
        let mut rest = &x[..];
        let mut sum = 0;
        while let [first, second, others @ ..] = rest { sum = sum * 3 + (first - second) as i64; rest = others; }
        sum += match &*x { [] => 1, [2] => 2, [3, .., last] => *last as i64, [_, middle @ .., 8, _] => middle.len() as i64, _ => 9 };
        if let [first, .., last] = x { std::mem::swap(first, last); }
        let [head, tail @ ..] = [a, b, 3];
        let bytes = [a as u8 + 96, b'b'];
        sum + head as i64 + tail[1] as i64 + tail.len() as i64 + matches!(&bytes[..], b"ab") as i64
    }
    unpacking_assignments {
        struct Named { p: i32, q: (i32, i32) }
        struct Pair(i32, i32);
        let (mut p, mut q, mut r);
        Named { p, q: (_, q) } = Named { p: a, q: (1, b) };
        (r, ..) = (p + q, 2, 3);
        [p, .., x[0]] = [q, 0, 0, r];
        Pair(q, r) = Pair(r, q);
        _ = p;
        p as i64 + q as i64 * 3 + r as i64 * 7
    }
    results {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum Failure { Empty, Negative(i32) }
        impl From<i32> for Failure { fn from(v: i32) -> Self { Self::Negative(v) } }
        fn positive(v: i32) -> Result<u32, i32> { if v < 0 { Err(v) } else { Ok(v as u32) } }
        fn sum(x: &[i32], v: i32) -> Result<u32, Failure> { Ok(positive(*x.first().ok_or(Failure::Empty)?)? + positive(v)?) }
        let first = match sum(x, a) { Ok(v) => v as i64, Err(Failure::Empty) => -1, Err(Failure::Negative(v)) => v as i64 * 2 };
        first + positive(b).map(|v| v + 1).unwrap_or(3) as i64 + (sum(x, b) == Err(Failure::Empty)) as i64
            + positive(b + 1).expect("too low") as i64 + positive(a + 1).unwrap() as i64
    }
    wrapping_and_ordering {
        use std::cmp::Ordering::{self, Less};
        use std::num::Wrapping;
        let mut state = Wrapping(a as u32) * Wrapping(747796405) + Wrapping(b as u32);
        state ^= state >> 35;
        state += 7;
        let quotient = -Wrapping(a) / Wrapping(b | 1);
        let order = a.cmp(&b).then([a, 1].cmp(&[b, 2])).reverse();
        let partial = match (a as f32 / b as f32).partial_cmp(&1.0) { None => 0, Some(Less) => 1, Some(Ordering::Equal) => 2, _ => 3 };
        state.0 as i64 + quotient.0 as i64 + order as i64 * 10 + partial + (x[..] < [3, 0, -4][..]) as i64 * 100 + (x[..] >= [2][..]) as i64 * 200
    }
    nested_modules {
        mod outer {
            pub const BASE: i32 = 10;
            fn hidden() -> i32 { 1 }
            pub mod inner {
                use super::*;
                pub fn sum(v: i32) -> i32 { v + BASE + hidden() + super::other::hidden() }
            }
            pub mod other { pub fn hidden() -> i32 { 200 } }
            pub use self::inner::sum as total;
        }
        use outer::other::*;
        use outer::*;
        (total(a) + inner::sum(b) + hidden()) as i64
    }
}
