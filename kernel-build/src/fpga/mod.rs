//! The FPGA folder: the shell's files and each kernel's HLS C, and, when asked, what Vitis and Vivado make of them.

mod routed;
mod sources;
#[cfg(all(test, unix))]
mod tests;
mod vendor;
#[cfg(feature = "verilog")]
mod verilog;

use crate::Error;
use crate::discover::Found;
use crate::output::remove;
use kernel_abi::fpga::{Language, Shell, files};
use routed::RoutedShell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use vendor::{Goal, Tools};

/// Names a description that replaces the package's `shell.toml`, so that several packages can share one.
const SHELL_VARIABLE: &str = "KERNEL_FPGA_SHELL";
/// Asks for the vendor's tools to be run.
const BUILD_VARIABLE: &str = "KERNEL_FPGA_BUILD";

/// Gives the paths that it depends on, which need not exist.
pub(crate) fn write(package: &Path, artefacts: &Path, found: &Found) -> Result<[PathBuf; 2], Error> {
    let [named, goal] = [SHELL_VARIABLE, BUILD_VARIABLE].map(|variable| {
        println!("cargo::rerun-if-env-changed={variable}");
        env::var_os(variable).filter(|value| !value.is_empty())
    });
    let goal = goal.map(|goal| Goal::parse(&goal.to_string_lossy())).transpose()?;
    let description = package.join(named.as_deref().unwrap_or(files::SHELL.as_ref()));
    let shell = match read_shell(&description)? {
        None if named.is_some() => {
            return Err(Error::new(format!(
                "{SHELL_VARIABLE} names {}, which is missing",
                description.display()
            )));
        }
        shell => shell.unwrap_or_default(),
    };
    if shell.language == Language::Verilog && !cfg!(feature = "verilog") {
        return Err(Error::new(format!(
            "{}: `language = \"verilog\"` needs the `verilog` feature of kernel-build",
            description.display()
        )));
    }
    let folder = artefacts.join(files::FOLDER);
    let kernel_folders = sources::write(&folder, &shell, &found.kernels)?;
    check_own_bitstreams(&folder, &description, &shell, found, named.is_some())?;
    let routed = RoutedShell::beside(&description, &shell);
    routed.restore(&folder.join(files::SHELL_FOLDER))?;
    if let Some(goal) = goal {
        vendor::build(&Tools::default(), &folder, &shell, &routed, &kernel_folders, goal)?;
        println!("cargo::warning=the FPGA build is in {}", folder.display());
    }
    Ok([description, routed.folder])
}

/// Refuses a name under `[bitstreams]` that is no kernel's, where the generated core would run in place of the user's.
///
/// A shared description may name another package's kernel, and a kernel with errors is for the macro to report. The
/// build then goes on, and it is a board that refuses the folder, which must hold all of the board's kernels.
fn check_own_bitstreams(
    folder: &Path,
    description: &Path,
    shell: &Shell,
    found: &Found,
    is_shared: bool,
) -> Result<(), Error> {
    let note = folder.join(files::UNKNOWN_KERNEL);
    let known: BTreeSet<_> = found.kernels.values().map(|kernel| kernel.name.as_str()).collect();
    let Some(name) = shell.bitstreams.keys().find(|name| !known.contains(name.as_str())) else {
        return remove(&note).map_err(Error::cannot("remove", &note));
    };
    let mistake = format!(
        "{}: `[bitstreams]` names {name:?}, but the package has no such kernel; it has {known:?}",
        description.display()
    );
    if !is_shared && !found.passed_over {
        return Err(Error::new(mistake));
    }
    println!("cargo::warning={mistake}");
    fs::write(&note, mistake).map_err(Error::cannot("write", &note))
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
