//! Items outside the attribute that share names with what a kernel uses, and yet change nothing.

#![allow(dead_code, unused_imports, clippy::legacy_numeric_constants)]

use crate::{run, runtime};
use core::panic;
use kernel_runtime::ndarray::ArrayView2;
use kernel_runtime::prelude::*;
use std::io::{Read, Write};
use std::ops::{Add, Range, RangeBounds};
use std::{f32, mem, u32};

/// Structs with lifetimes that no kernel takes.
#[kernel]
mod borrowing {
    pub struct Names<'a>(pub &'a [String], pub Vec<u8>);
    struct Texts<'a, 'b>(&'a [&'b str], std::borrow::Cow<'a, str>, &'a u8);
    pub struct Linked<'a>(&'a [u32], Option<&'a Linked<'a>>);
    pub struct Twice<'a, 'b>(&'a [u32], &'b [u32], &'a mut [u32]);
    pub struct Taken<'a>(&'a [u32]);
    pub struct TakenBuffers;
}

/// Each comes no earlier than `std`'s method, or is for another type.
trait Later {
    fn abs(&self) -> i32 {
        99
    }

    fn contains(&mut self, _: &u32) -> bool {
        true
    }

    fn is_some(&self) -> bool {
        false
    }
}

impl Later for i32 {}
impl Later for Range<u32> {}
impl<T> Later for Option<T> {}

trait Elsewhere: Sized {
    fn len(self) -> usize {
        99
    }

    fn position(self) {}
}

impl Elsewhere for [u8; 3] {}
impl Elsewhere for std::slice::Iter<'_, u8> {}

#[kernel]
fn untouched(x: &mut [u32], grid: ArrayView2<u32>, n: i32) -> (i32, f32, usize) {
    struct Local(u32);
    impl Add for Local {
        type Output = u32;

        fn add(self, other: Self) -> u32 {
            self.0 + other.0
        }
    }
    fn last(range: Range<u32>) -> Option<u32> {
        if range.is_empty() { panic!("empty") } else { Some(range.end - 1) }
    }
    let mut found = x.iter().position(|&v| (1..4).contains(&v));
    debug_assert!(found.is_some() && matches!(n, ..0));
    x[0] = mem::replace(&mut x[1], u32::MAX) + (Local(1) + Local(last(0..9).unwrap_or_default()));
    if let Some(index) = found.take() {
        x[index] += u32::from(true) + u32::default();
    }
    (n.abs(), f32::consts::PI.min(f32::MAX) + f32::from_bits(1), [n; 3].len() + x.len() + grid.nrows())
}

/// rustc is asked to confirm each of these names.
#[kernel]
mod less_common {
    use std::cmp::Reverse;
    use std::marker::PhantomData;

    struct Total<U>(u32, PhantomData<U>);

    impl<U> FromIterator<u32> for Total<U> {
        fn from_iter<I: IntoIterator<Item = u32>>(items: I) -> Self {
            Self(items.into_iter().sum(), PhantomData)
        }
    }

    fn narrow(value: u32) -> Result<u8, std::num::TryFromIntError> {
        value.try_into()
    }

    fn letters(text: &str, values: impl AsRef<[u32]>) -> usize {
        text.len() + values.as_ref().iter().len()
    }

    #[kernel]
    #[allow(clippy::drop_non_drop)]
    pub fn all(x: &[u32]) -> usize {
        let mut items = std::iter::repeat_with(|| 2).take(2).chain(x.iter().copied()).peekable();
        let first = items.next_if_eq(&2).map(Reverse).min(Some(Reverse(5)));
        let total: Total<u8> = items.collect();
        let larger = std::cmp::max_by_key(total.0, std::hint::black_box(7), |v| v % 4);
        drop(total);
        letters("abc", x) + narrow(larger).map_or(0, usize::from) + first.map_or(0, |Reverse(v)| v as usize)
    }
}

#[test]
fn less_common_names_of_std() {
    let (runtime, x) = (runtime(), [4, 5]);
    assert_eq!(run(&runtime, less_common::all_task(&runtime.buffer(&x).unwrap())), less_common::all(&x));
}

#[test]
fn items_that_hide_nothing() {
    let (runtime, mut expected) = (runtime(), [7, 2, 3]);
    let (mut x, grid) = (runtime.buffer(&expected).unwrap(), runtime.buffer(&[1, 2]).unwrap());
    let result = run(&runtime, untouched_task(&mut x, grid.view(2, 1).unwrap(), -4));
    assert_eq!(result, untouched(&mut expected, ArrayView2::from_shape((2, 1), &[1, 2]).unwrap(), -4));
    assert_eq!((result.0, result.2, x.to_vec().unwrap()), (4, 8, expected.to_vec()));
}

#[kernel]
mod points {
    use super::*;

    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Point(pub u32);

    /// No kernel makes one.
    pub struct Guard;

    trait Default {
        fn default() -> Self;
    }

    impl Default for i32 {
        fn default() -> i32 {
            99
        }
    }

    impl Point {
        fn size(self) -> u32 {
            self.0
        }
    }

    #[kernel]
    pub fn own_default(n: u32) -> (i32, u32) {
        (Default::default(), Point(n).size() + (Point::default() == Point(n)) as u32)
    }
}

impl points::Point {
    fn unrelated(&self) {}
}

impl Drop for points::Guard {
    fn drop(&mut self) {}
}

#[test]
fn a_trait_of_the_module_named_default() {
    assert_eq!(run(&runtime(), points::own_default_task(0)), (99, 1));
    assert_eq!(points::own_default(0), (99, 1));
}
