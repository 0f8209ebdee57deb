//! The FPGA folder: the shell's files and each kernel's HLS C, and, when asked, what Vitis and Vivado make of them.

mod sources;
#[cfg(all(test, unix))]
mod tests;
mod vendor;

use crate::Error;
use kernel_abi::Digest;
use kernel_abi::fpga::{Shell, files};
use kernel_compiler::ir::Kernel;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use vendor::{Goal, Tools};

/// Names a description that replaces the package's `shell.toml`, so that several packages can share one.
const SHELL_VARIABLE: &str = "KERNEL_FPGA_SHELL";
/// Asks for the vendor's tools to be run.
const BUILD_VARIABLE: &str = "KERNEL_FPGA_BUILD";

pub(crate) fn write(
    package: &Path,
    artefacts: &Path,
    kernels: &BTreeMap<Digest, Kernel>,
) -> Result<(), Error> {
    let [named, goal] = [SHELL_VARIABLE, BUILD_VARIABLE].map(|variable| {
        println!("cargo::rerun-if-env-changed={variable}");
        env::var_os(variable).filter(|value| !value.is_empty())
    });
    let goal = goal.map(|goal| Goal::parse(&goal.to_string_lossy())).transpose()?;
    let shell = match named.map(|name| package.join(name)) {
        Some(path) => {
            println!("cargo::rerun-if-changed={}", path.display());
            read_shell(&path)?
                .ok_or(Error::new(format!("{SHELL_VARIABLE} names {}, which is missing", path.display())))?
        }
        None => read_shell(&package.join(files::SHELL))?.unwrap_or_default(),
    };
    let folder = artefacts.join(files::FOLDER);
    let kernel_folders = sources::write(&folder, &shell, kernels)?;
    if let Some(goal) = goal {
        vendor::build(&Tools::default(), &folder, &shell, &kernel_folders, goal)?;
        println!("cargo::warning=the FPGA build is in {}", folder.display());
    }
    Ok(())
}

/// The description at `path`, with the folders that it names made relative to here; `None` if there is no file.
fn read_shell(path: &Path) -> Result<Option<Shell>, Error> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(Error::cannot("read", path))?,
    };
    let mut shell = hls_emit::parse_shell(&text)
        .map_err(|error| Error::new(format!("{}:{}: {}", path.display(), error.line, error.message)))?;
    let beside = |own: &PathBuf| path.parent().unwrap_or(path).join(own);
    shell.bitstreams.values_mut().for_each(|own| *own = beside(own));
    Ok(Some(shell))
}
