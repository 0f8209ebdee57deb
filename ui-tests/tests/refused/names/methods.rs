use kernel_runtime::prelude::*;

use std::ops::Range;

trait Captures: Sized {
    fn contains(self, _: &u32) -> bool {
        true
    }

    fn is_some(self) -> bool {
        true
    }

    fn len(self) -> usize {
        9
    }

    fn abs(self) -> i32 {
        9
    }
}

impl Captures for Range<u32> {}
impl Captures for Option<u32> {}
impl Captures for [u32; 2] {}
impl Captures for &mut [i32] {}
impl Captures for &i32 {}

#[kernel]
fn range_and_option(n: u32) -> bool {
    (0..n).contains(&7) & n.checked_sub(1).is_some()
}

#[kernel]
fn array_and_slice(n: u32, x: &mut [i32]) -> usize {
    [n, n].len() + x.len()
}

#[kernel]
fn reference(x: &[i32]) -> i32 {
    x.iter().map(|v| v.abs()).sum()
}

fn main() {}
