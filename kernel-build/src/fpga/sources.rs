//! Keeping the generated files current. What has not changed is left alone, with all that was built from it.

use super::vendor::has_run_in;
use crate::Error;
use crate::output::{remove, script_built};
use hls_emit::File;
use kernel_abi::Digest;
use kernel_abi::fpga::{Shell, files};
use kernel_compiler::ir::Kernel;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// In a kernel's folder, written last: the build script and the shell that its files came from.
const ORIGIN: &str = "origin.txt";

/// Writes the folder, and gives the folder of each kernel.
pub(super) fn write(
    folder: &Path,
    shell: &Shell,
    kernels: &BTreeMap<Digest, Kernel>,
) -> Result<Vec<PathBuf>, Error> {
    let write = || {
        // The driver has no use for the paths on this machine.
        let portable = Shell { bitstreams: BTreeMap::new(), ..shell.clone() };
        let shell_files = hls_emit::shell_files(&portable);
        #[cfg(feature = "verilog")]
        let shell_files = super::verilog::with_shared_files(shell_files);
        shell_files.iter().filter(|file| !is_there(folder, file)).try_for_each(|file| put(folder, file))?;

        let origin = format!("{:?}\n{portable:?}\n", script_built()?);
        let origin = File { path: ORIGIN.into(), text: origin };
        let mut kernel_folders = Vec::new();
        for (fingerprint, kernel) in kernels {
            let own = folder.join(files::KERNELS).join(files::kernel_name(&kernel.name, fingerprint));
            if !is_there(&own, &origin) {
                // The macro reports a failure of the compiler, at the kernel. One of the emitter is reported here.
                let emitted = catch_unwind(|| hls_emit::kernel_files(kernel, shell)).unwrap_or_else(|_| {
                    vec![File {
                        path: files::REFUSAL.into(),
                        text: "writing its C failed, which is a bug".into(),
                    }]
                });
                #[cfg(feature = "verilog")]
                let emitted = super::verilog::with_each_form(emitted, kernel, shell);
                if replace_forms(&own, &emitted)? {
                    remove(&folder.join(files::FULL))?;
                }
                put(&own, &origin)?;
            }
            copy_own_bitstreams(&own, shell, shell.bitstreams.get(&kernel.name))?;
            kernel_folders.push(own);
        }
        prune(&folder.join(files::KERNELS), &kernel_folders).map(|()| kernel_folders)
    };
    write().map_err(Error::cannot("write", folder))
}

fn is_there(folder: &Path, file: &File) -> bool {
    fs::read(folder.join(&file.path)).is_ok_and(|bytes| bytes == file.text.as_bytes())
}

fn put(folder: &Path, file: &File) -> io::Result<()> {
    let path = folder.join(&file.path);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    fs::write(path, &file.text)
}

/// Makes a kernel's folder hold these files. A form that has changed loses its bitstreams, which the result tells.
fn replace_forms(folder: &Path, files: &[File]) -> io::Result<bool> {
    fs::create_dir_all(folder)?;
    let mut lost = false;
    for entry in folder.read_dir()? {
        let entry = entry?;
        let mut inside = files.iter().filter(|file| file.path.starts_with(entry.file_name())).peekable();
        if inside.peek().is_none() || !inside.all(|file| is_there(folder, file)) {
            lost |= has_run_in(&entry.path());
            remove(&entry.path())?;
        }
    }
    files.iter().filter(|file| !is_there(folder, file)).try_for_each(|file| put(folder, file))?;
    Ok(lost)
}

fn copy_own_bitstreams(kernel_folder: &Path, shell: &Shell, from: Option<&PathBuf>) -> io::Result<()> {
    let to = kernel_folder.join(files::OWN);
    remove(&to)?;
    let Some(from) = from else { return Ok(()) };
    fs::create_dir(&to)?;
    for name in (0..shell.regions as usize).map(files::partial_bitstream) {
        let path = from.join(&name);
        println!("cargo::rerun-if-changed={}", path.display());
        // It can only be made once the shell is built, so its absence must not stop that.
        if let Err(error) = fs::copy(&path, to.join(name)) {
            println!("cargo::warning=cannot copy {}, which shell.toml names: {error}", path.display());
        }
    }
    Ok(())
}

/// Removes the folders of kernels that are gone, except those that took Vitis to build: an edit may be undone.
fn prune(kernels: &Path, wanted: &[PathBuf]) -> io::Result<()> {
    fs::create_dir_all(kernels)?;
    let wanted: BTreeSet<_> = wanted.iter().collect();
    for entry in kernels.read_dir()? {
        let path = entry?.path();
        let is_dear = || path.read_dir().into_iter().flatten().flatten().any(|form| has_run_in(&form.path()));
        if !wanted.contains(&path) && !is_dear() {
            remove(&path)?;
        }
    }
    Ok(())
}
