//! Builds a package's kernels ahead of time. Only FPGAs need it: `#[kernel]` embeds the code for CPUs and GPUs.
//!
//! ```no_run
//! // build.rs
//! fn main() -> Result<(), kernel_build::Error> {
//!     kernel_build::compile()?;
//!     Ok(())
//! }
//! ```

mod dependencies;
mod discover;
mod error;
#[cfg(feature = "export")]
mod export;
mod files;
mod fpga;
mod output;
mod targets;
#[cfg(test)]
mod tests;
mod watch;

pub use error::Error;

use kernel_abi::PointerWidth;
use std::path::PathBuf;

/// Finds the kernels in all of the package's targets, and in the libraries that it uses and that have no such
/// `build.rs`. Writes their SPIR-V, shader source, HLS C and Tcl, and with the `verilog` feature their Verilog.
///
/// Call it from `build.rs`. The files go to `kernels` in Cargo's `OUT_DIR`, and a Cargo warning gives that path
/// when a kernel is new or has changed. A kernel with errors is left for `#[kernel]` to report. Kernels in
/// doctests and in macros are not seen, so an FPGA reports them as not built.
///
/// # Errors
///
/// If a file cannot be written, the shell's description is wrong, or a vendor tool that was asked for fails.
pub fn compile() -> Result<(), Error> {
    let thread = std::thread::Builder::new().stack_size(kernel_compiler::front::STACK_BYTES).spawn(build);
    let thread =
        thread.map_err(|cause| Error::new(format!("cannot start the compiler's thread: {cause}")))?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn build() -> Result<(), Error> {
    let package = PathBuf::from(from_cargo("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(from_cargo("OUT_DIR")?);
    let is_narrow = from_cargo("CARGO_CFG_TARGET_POINTER_WIDTH")? == "32";
    let width = if is_narrow { PointerWidth::Bits32 } else { PointerWidth::Bits64 };
    let artefacts = out.join("kernels");

    let targets = targets::find(&package)?;
    let metadata = targets.has_dependencies.then(|| dependencies::metadata(&package)).transpose().unwrap_or_else(|cause| {
        println!("cargo::warning=kernels that need code of other crates are not built for FPGAs, as `cargo metadata` failed: {cause}");
        None
    });
    let mut inputs = targets.inputs.clone();
    let found = discover::kernels(&dependencies::crates(&targets, metadata.as_ref(), &mut inputs), width);
    let written = files::write(&artefacts, &found.kernels)?;
    let fpga_inputs = fpga::write(&package, &artefacts, &found)?;
    watch::paths(&out, inputs.iter().chain(&found.inputs).chain(&fpga_inputs))?;

    println!("cargo::rustc-env=KERNEL_BUILD_ARTEFACTS={}", artefacts.display());
    if written > 0 {
        let kernels = if written == 1 { "kernel" } else { "kernels" };
        println!("cargo::warning=wrote the files of {written} {kernels} to {}", artefacts.display());
    }
    Ok(())
}

fn from_cargo(variable: &str) -> Result<String, Error> {
    std::env::var(variable).map_err(|cause| {
        Error::new(format!("cannot read {variable} ({cause}): call kernel_build::compile from build.rs"))
    })
}
