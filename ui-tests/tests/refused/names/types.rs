use kernel_runtime::prelude::*;

#[allow(non_camel_case_types)]
type f32 = f64;

struct Range<T> {
    start: T,
}

enum Option<T> {
    Some(T),
}

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = (x[1] as f32 + 0.1) as u32;
}

#[kernel]
fn start(x: &mut [u32]) {
    let (range, option): (&[Range<u32>], &[Option<u32>]) = (&[], &[]);
    x[0] = (range.len() + option.len()) as u32;
}

fn main() {}
