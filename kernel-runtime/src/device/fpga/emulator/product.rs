//! A file that a tool makes when it is first needed. It is named by a hash of all that went into it. Its checksum lies
//! beside it, and one that no longer matches is made again.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub(in crate::device::fpga) struct Product {
    pub path: PathBuf,
}

impl Product {
    /// The one at `stem` that `recipe` makes of `inputs` on this kind of machine.
    pub fn new(stem: &Path, extension: &str, recipe: impl Hash, inputs: &[PathBuf]) -> Result<Self, String> {
        let mut hasher = DefaultHasher::new();
        (recipe, std::env::consts::ARCH).hash(&mut hasher);
        for input in inputs {
            fs::read(input)
                .map_err(|error| format!("cannot read {}: {error}", input.display()))?
                .hash(&mut hasher);
        }
        let mut path = stem.as_os_str().to_owned();
        path.push(format!("-{:016x}.{extension}", hasher.finish()));
        Ok(Self { path: path.into() })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().expect("it is in a folder")
    }

    fn checksum_path(&self) -> PathBuf {
        self.path.with_extension("checksum")
    }

    fn checksum(&self) -> io::Result<String> {
        fs::read(&self.path).map(|bytes| format!("{} {:08x}\n", bytes.len(), crc32fast::hash(&bytes)))
    }

    /// Whether it is there as its tool left it.
    pub fn is_made(&self) -> bool {
        let recorded = fs::read_to_string(self.checksum_path());
        recorded.is_ok_and(|recorded| self.checksum().is_ok_and(|found| found == recorded))
    }

    /// Has `write` make it at another path, unless it is made.
    pub fn make(&self, write: impl FnOnce(&Path) -> Result<(), String>) -> Result<PathBuf, String> {
        let failed = |error: io::Error| format!("cannot compile in {}: {error}", self.folder().display());
        // Other threads and processes may want the same file.
        let lock = File::open(self.folder()).map_err(failed)?;
        lock.lock().map_err(failed)?;
        if !self.is_made() {
            let unfinished = self.path.with_extension("unfinished");
            write(&unfinished)?;
            fs::rename(&unfinished, &self.path).map_err(failed)?;
            self.checksum().and_then(|checksum| fs::write(self.checksum_path(), checksum)).map_err(failed)?;
        }
        Ok(self.path.clone())
    }
}

/// Runs a tool to its end, and fails only if it does not start.
pub(in crate::device::fpga) fn run(command: &mut Command) -> Result<Output, String> {
    match command.stdin(Stdio::null()).output() {
        // POSIX lets `posix_spawn` report a failed `exec` only so, and under qemu-user it does.
        Ok(output) if output.status.code() == Some(127) && output.stderr.is_empty() => {
            Err(output.status.to_string())
        }
        result => result.map_err(|error| error.to_string()),
    }
}

/// A folder's files of one kind, in order.
pub(in crate::device::fpga) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>, String> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
    let mut paths = list().map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    paths.retain(|path| path.extension() == Some(extension.as_ref()));
    paths.sort();
    Ok(paths)
}

/// The FPGA folder, above `kernels/KERNEL/FORM`.
pub(in crate::device::fpga) fn root(form: &Path) -> &Path {
    form.ancestors().nth(3).expect("a form is three levels down")
}
