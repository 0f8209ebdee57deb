use kernel_runtime::prelude::*;

#[kernel]
pub struct Point;

fn main() {}
