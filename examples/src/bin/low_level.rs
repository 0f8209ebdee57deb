//! One kernel through the low-level layer: compiled form, install, allocate, copy in, launch, copy out.
//!
//! `KERNEL_PRINT=spirv,launch` shows the module and the dispatch.

use examples::{scale, scale_task};
use kernel_runtime::prelude::*;

fn main() -> anyhow::Result<()> {
    examples::show_warnings();
    const N: usize = 128;
    let (host_a, host_b): (Vec<i32>, Vec<i32>) = (0..N as i32).map(|i| (i, 1000 - i)).unzip();
    let rt = Runtime::new()?;
    let device = &rt.devices()[0];

    let (mut a, mut b, mut c) = (device.allocate(N)?, device.allocate(N)?, device.allocate(N)?);
    let compiled = scale_task(&a, &b, &mut c).compiled()?;
    println!(
        "`{}` has {} bytes of SPIR-V for Level Zero",
        compiled.name(),
        compiled.level_zero_spirv().len()
    );
    let installed = device.install(&compiled)?;

    a.write(&host_a)?;
    b.write(&host_b)?;
    installed.launch(scale_task(&a, &b, &mut c))?;
    let mut result = [0.0; N];
    c.read_into(&mut result)?;

    let mut expected = [0.0; N];
    scale(&host_a, &host_b, &mut expected);
    anyhow::ensure!(result == expected, "{device} differs from the plain function");
    println!("{device} ({}) gave the plain function's {N} results; c[127] = {}", device.model(), result[127]);
    Ok(())
}
