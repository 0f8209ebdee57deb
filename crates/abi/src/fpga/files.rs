//! The folder that `kernel_build::compile` writes for FPGAs and that the driver reads. All its paths are relative,
//! so it can be copied to a board.

use super::StopMethod;
use crate::{Digest, KernelInfo};
use std::path::{Path, PathBuf};

/// Its name among a package's artefacts.
pub const FOLDER: &str = "fpga";
/// The shell's description, with every key filled in.
pub const SHELL: &str = "shell.toml";
/// The headers that every kernel includes.
pub const INCLUDE: &str = "include";
/// The program that stands for an emulated region.
pub const EMULATED_REGION: &str = "emulator/region.c";
/// Holds the modules that every kernel's Verilog is built on.
pub const VERILOG_LIBRARY: &str = "verilog";
/// Holds the program that stands for a simulated region.
pub const SIMULATOR: &str = "simulator";
/// Holds what is built of the static design.
pub const SHELL_FOLDER: &str = "shell";
/// The full bitstream of the shell with empty regions.
pub const SHELL_BITSTREAM: &str = "shell/shell.bit";
/// Is there if `[bitstreams]` names a kernel that the build did not find, and says which. A board then does not open.
pub const UNKNOWN_KERNEL: &str = "unknown-kernel.txt";
/// Holds a folder for each kernel.
pub const KERNELS: &str = "kernels";
/// Holds the full bitstreams, named by [`full_bitstream`].
pub const FULL: &str = "full";

/// In a kernel's folder, instead of all else: why there is no C.
pub const REFUSAL: &str = "not-built.txt";
/// In a form's folder: `struct context`.
pub const CONTEXT_HEADER: &str = "context.h";
/// In a kernel's folder: the form that holds the user's own bitstreams.
pub const OWN: &str = "own";
/// In a form's folder: the C.
pub const SOURCE: &str = "kernel.c";
/// In a form's folder: the Verilog.
pub const VERILOG: &str = "kernel.v";
/// In a form's folder, instead of the Verilog: why there is none.
pub const VERILOG_REFUSAL: &str = "no-verilog.txt";
/// The top function of every kernel, and its top module.
pub const TOP_FUNCTION: &str = "kernel_top";

/// Why a kernel has no folder to look in.
pub const NO_BUILD_SCRIPT: &str = "its package has no build.rs that calls `kernel_build::compile()`";

/// The name of a kernel's folder. It is plain ASCII, for the vendor's tools.
pub fn kernel_name(name: &str, fingerprint: &Digest) -> String {
    let name: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(64).collect();
    format!("{name}_{}", &fingerprint.to_string()[..24])
}

/// The folder, in a kernel's, of its form for this way of stopping.
pub fn form(stop: StopMethod) -> &'static str {
    match stop {
        StopMethod::Cooperative => "cooperative",
        StopMethod::Reset => "reset",
    }
}

/// The folder of the form that is loaded where `wanted` is the way of stopping, and the way that it really stops.
/// Only a kernel that is safe to replay has a form for reset.
pub fn generated_form(kernel_folder: &Path, wanted: StopMethod) -> (PathBuf, StopMethod) {
    let stop = if kernel_folder.join(form(wanted)).is_dir() { wanted } else { StopMethod::Cooperative };
    (kernel_folder.join(form(stop)), stop)
}

/// In a form's folder: its partial bitstream for a region.
pub fn partial_bitstream(region: usize) -> String {
    format!("region_{region}.bit")
}

/// The full bitstream that has in each region this form's folder, or nothing. It lies in a folder for each region.
pub fn full_bitstream(forms: &[Option<&Path>]) -> PathBuf {
    let name = |form: &Path| {
        let mut parts = form.iter().rev().map(|part| part.to_string_lossy());
        let form = parts.next().unwrap_or_default();
        format!("{}.{form}", parts.next().unwrap_or_default())
    };
    let regions: PathBuf = forms.iter().map(|form| form.map_or("empty".into(), name)).collect();
    Path::new(FULL).join(regions).join("full.bit")
}

/// A kernel's folder in the FPGA folder, or why it was not built.
pub fn find_kernel(folder: &Path, kernel: &KernelInfo) -> Result<PathBuf, String> {
    let own = folder.join(KERNELS).join(kernel_name(&kernel.name, &kernel.fingerprint));
    if let Ok(reason) = std::fs::read_to_string(own.join(REFUSAL)) {
        Err(reason.trim_end().into())
    } else if own.is_dir() {
        Ok(own)
    } else if folder.is_dir() {
        Err(format!(
            "{} does not hold it; build.rs cannot see a kernel in a doctest or one that a macro writes",
            folder.display()
        ))
    } else {
        Err(format!(
            "{} is missing; copy it to this machine and name it in KERNEL_FPGA_DIR",
            folder.display()
        ))
    }
}

/// A kernel's C, given its package's artefacts, or why there is none.
pub fn read_source(artefacts: Option<&str>, kernel: &KernelInfo) -> Result<String, String> {
    let folder = Path::new(artefacts.ok_or(NO_BUILD_SCRIPT)?).join(FOLDER);
    let path = find_kernel(&folder, kernel)?.join(form(StopMethod::Cooperative)).join(SOURCE);
    std::fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))
}
