//! Builds the kernels for the emulated FPGA.

fn main() -> Result<(), kernel_build::Error> {
    kernel_build::compile()
}
