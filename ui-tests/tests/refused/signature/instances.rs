use kernel_runtime::prelude::*;

#[kernel(instances(u32))]
fn too_few<T: Copy, const N: usize>(x: &mut [[T; N]]) {
    x[0] = x[1];
}

#[kernel(instances(u32))]
fn not_generic(x: &mut [u32]) {
    x[0] = x[1];
}

#[kernel]
fn anonymous(v: impl Into<u32>) -> u32 {
    v.into()
}

#[kernel(instances((u32, 2), (f32, 4)))]
fn listed<T: Copy, const N: usize>(x: &mut [[T; N]]) {
    x[0] = x[1];
}

fn main() {
    let mut x = Runtime::new().unwrap().zeros::<[u8; 2]>(2).unwrap();
    let _ = listed_task(&mut x);
}
