use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) {
    x[0] = "abc".to_string().len() as u32;
    let text = if x[1] > 0 { "yes" } else { "no" };
    x[2] = text.as_bytes()[0] as u32;
}

#[kernel]
fn takes(text: &str) -> usize {
    text.len()
}

fn main() {}
