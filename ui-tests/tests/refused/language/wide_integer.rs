use kernel_runtime::prelude::*;

#[kernel]
fn signed(x: &mut [i32]) {
    x[0] = ((x[1] as i128 * 3) >> 64) as i32;
}

#[kernel]
fn to_a_float(x: u128) -> f64 {
    x as f64 + size_of::<(u8, u32)>() as f64
}

fn main() {}
