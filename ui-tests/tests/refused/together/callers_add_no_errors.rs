use kernel_runtime::prelude::*;

#[kernel]
fn k(x: &mut [u32]) -> f32 {
    let v = vec![1];
    x[0] = v[0];
    1.0
}

fn main() {
    let rt = Runtime::new().unwrap();
    let mut x = rt.zeros::<u32>(1).unwrap();
    let _: f32 = rt.submit(k_task(&mut x)).unwrap().wait().unwrap();
    k(&mut [0]);
}
