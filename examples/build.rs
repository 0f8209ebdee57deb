//! Writes every kernel's SPIR-V and HLS C. The CPU and GPUs do not need this; FPGAs do.

fn main() -> Result<(), kernel_build::Error> {
    kernel_build::compile()?;
    Ok(())
}
