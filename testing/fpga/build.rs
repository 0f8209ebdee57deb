//! Writes the tests' kernels for the default shell.

fn main() -> Result<(), kernel_build::Error> {
    kernel_build::compile()
}
