//! Compiling the emitted C with the host's compiler, when a kernel is first loaded and not when it is built, so
//! that only those who use the emulator wait for it. Each result lies beside its source.

use super::images::{Program, Toolchain};
use super::product::{Product, files_in, root, run};
use kernel_abi::fpga::files;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// Floats must not be fused. A higher level would mostly lengthen the wait for the compiler.
const FLAGS: [&str; 5] = ["-std=c11", "-O1", "-pipe", "-ffp-contract=off", "-fno-math-errno"];

/// One output of the compiler.
struct Recipe {
    /// The compiler and its first arguments.
    compiler: Vec<String>,
    source: PathBuf,
    include: PathBuf,
    flags: &'static [&'static str],
    output: Product,
}

pub(super) struct HostC;

impl Toolchain for HostC {
    fn check(&self, form: &Path) -> Result<(), String> {
        let recipes = [Recipe::region(form)?, Recipe::kernel(form)?];
        let Some(recipe) = recipes.iter().find(|recipe| !recipe.output.is_made()) else { return Ok(()) };
        recipe.run(recipe.command().arg("--version")).map(drop)
    }

    fn compile(&self, form: &Path) -> Result<Program, String> {
        Ok(Program { region: Recipe::region(form)?.make()?, kernel: Recipe::kernel(form)?.make()? })
    }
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
        let mut inputs = files_in(&include, "h")?;
        inputs.extend(Some(source.with_file_name(files::CONTEXT_HEADER)).filter(|header| header.exists()));
        inputs.push(source.clone());
        let output =
            Product::new(&source.with_file_name("emulated"), extension, (&compiler, FLAGS, flags), &inputs)?;
        Ok(Self { compiler, source, include, flags, output })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]);
        command
    }

    /// Runs the compiler to its end, and fails only if it does not start.
    fn run(&self, command: &mut Command) -> Result<Output, String> {
        let name = &self.compiler[0];
        run(command).map_err(|cause| {
            format!("fpga-emu needs a C compiler, and `{name}` did not start ({cause}); name one in CC")
        })
    }

    fn make(self) -> Result<PathBuf, String> {
        self.output.make(|unfinished| {
            let mut command = self.command();
            command.args(FLAGS).arg("-I").arg(&self.include).arg(&self.source).args(self.flags);
            let output = self.run(command.arg("-o").arg(unfinished).env("TMPDIR", self.output.folder()))?;
            let messages = String::from_utf8_lossy(&output.stderr);
            let failure =
                || format!("`{}` failed on {}:\n{messages}", self.compiler[0], self.source.display());
            output.status.success().then_some(()).ok_or_else(failure)
        })
    }
}
