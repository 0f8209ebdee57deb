//! Compiling the emitted C with the host's compiler, when a kernel is first loaded and not when it is built, so
//! that only those who use the emulator wait for it. Each result lies beside its source, named by a hash of all
//! that went into it. Its checksum lies there too, and a result that no longer matches is made again.

use kernel_abi::fpga::files;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// Floats must not be fused.
const FLAGS: [&str; 5] = ["-std=c11", "-O2", "-pipe", "-ffp-contract=off", "-fno-math-errno"];

/// One output of the compiler.
struct Recipe {
    /// The compiler and its first arguments.
    compiler: Vec<String>,
    source: PathBuf,
    include: PathBuf,
    flags: &'static [&'static str],
    output: PathBuf,
}

/// Says why a form cannot be compiled, if that is plain without compiling it.
pub(super) fn check(form: &Path) -> Result<(), String> {
    let recipes = [Recipe::region(form)?, Recipe::kernel(form)?];
    let Some(recipe) = recipes.iter().find(|recipe| !recipe.is_made()) else { return Ok(()) };
    recipe.run(recipe.command().arg("--version")).map(drop)
}

/// The executable that runs the kernels of a form's shell.
pub(super) fn region(form: &Path) -> Result<PathBuf, String> {
    Recipe::region(form)?.make()
}

/// The shared library that holds a form.
pub(super) fn kernel(form: &Path) -> Result<PathBuf, String> {
    Recipe::kernel(form)?.make()
}

impl Recipe {
    fn region(form: &Path) -> Result<Self, String> {
        Self::new(form, root(form).join(files::EMULATED_REGION), &["-ldl"], "bin")
    }

    fn kernel(form: &Path) -> Result<Self, String> {
        Self::new(form, form.join(files::SOURCE), &["-shared", "-fPIC", "-lm"], "so")
    }

    fn new(
        form: &Path,
        source: PathBuf,
        flags: &'static [&'static str],
        extension: &str,
    ) -> Result<Self, String> {
        let named = std::env::var("CC").ok().filter(|name| !name.trim().is_empty());
        let compiler: Vec<String> =
            named.as_deref().unwrap_or("cc").split_whitespace().map(Into::into).collect();
        let include = root(form).join(files::INCLUDE);
        let hash = || -> io::Result<u64> {
            let mut inputs =
                fs::read_dir(&include)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            inputs.sort();
            inputs
                .extend(Some(source.with_file_name(files::CONTEXT_HEADER)).filter(|header| header.exists()));
            let mut hasher = DefaultHasher::new();
            (&compiler, FLAGS, flags, std::env::consts::ARCH).hash(&mut hasher);
            inputs
                .iter()
                .chain([&source])
                .try_for_each(|path| fs::read(path).map(|text| text.hash(&mut hasher)))?;
            Ok(hasher.finish())
        };
        let hash =
            hash().map_err(|error| format!("cannot read {} or its headers: {error}", source.display()))?;
        let output = source.with_file_name(format!("emulated-{hash:016x}.{extension}"));
        Ok(Self { compiler, source, include, flags, output })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]).stdin(Stdio::null());
        command
    }

    /// Runs the compiler to its end, and fails only if it does not start.
    fn run(&self, command: &mut Command) -> Result<Output, String> {
        let cause = match command.output() {
            // POSIX lets `posix_spawn` report a failed `exec` only so, and under qemu-user it does.
            Ok(output) if output.status.code() == Some(127) && output.stderr.is_empty() => {
                output.status.to_string()
            }
            Ok(output) => return Ok(output),
            Err(error) => error.to_string(),
        };
        let name = &self.compiler[0];
        Err(format!("fpga-emu needs a C compiler, and `{name}` did not start ({cause}); name one in CC"))
    }

    fn checksum_path(&self) -> PathBuf {
        self.output.with_extension("checksum")
    }

    fn checksum(&self) -> io::Result<String> {
        fs::read(&self.output).map(|bytes| format!("{} {:08x}\n", bytes.len(), crc32fast::hash(&bytes)))
    }

    /// Whether the output is there as the compiler left it.
    fn is_made(&self) -> bool {
        let recorded = fs::read_to_string(self.checksum_path());
        recorded.is_ok_and(|recorded| self.checksum().is_ok_and(|found| found == recorded))
    }

    fn make(self) -> Result<PathBuf, String> {
        let folder = self.source.parent().expect("a source is in a folder");
        let failed = |error: io::Error| format!("cannot compile in {}: {error}", folder.display());
        // Other threads and processes may want the same file.
        let lock = File::open(folder).map_err(failed)?;
        lock.lock().map_err(failed)?;
        if !self.is_made() {
            let unfinished = self.output.with_extension("unfinished");
            let mut command = self.command();
            command.args(FLAGS).arg("-I").arg(&self.include).arg(&self.source).args(self.flags);
            let output = self.run(command.arg("-o").arg(&unfinished).env("TMPDIR", folder))?;
            if !output.status.success() {
                let messages = String::from_utf8_lossy(&output.stderr);
                return Err(format!(
                    "`{}` failed on {}:\n{messages}",
                    self.compiler[0],
                    self.source.display()
                ));
            }
            fs::rename(&unfinished, &self.output).map_err(failed)?;
            self.checksum().and_then(|checksum| fs::write(self.checksum_path(), checksum)).map_err(failed)?;
        }
        Ok(self.output)
    }
}

/// The FPGA folder, above `kernels/KERNEL/FORM`.
fn root(form: &Path) -> &Path {
    form.ancestors().nth(3).expect("a form is three levels down")
}
