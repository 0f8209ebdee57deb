//! Writes kernels as Vitis HLS C, and writes the Tcl for the shell that they run in. Internal to `kernel-build`.
//!
//! Everything follows from a [`Shell`]. This crate only makes text: it reads no file and runs no tool.

mod c;
mod lines;
mod register_header;
mod shell_files;
mod shell_toml;

pub use register_header::{REGISTER_HEADER, check_register_header};
pub use shell_files::{BLANK_CORE, shell_files};
pub use shell_toml::{ShellError, parse_shell};

use kernel_abi::fpga::{Shell, StopMethod, files};
use kernel_compiler::ir::Kernel;
use kernel_compiler::optimize::fit_widths;
use kernel_compiler::resume::{self, Options, Stopping, Whole};
use std::path::{Path, PathBuf};

/// The form of a kernel that has no checkpoints. It is never loaded.
pub const BASELINE: &str = "baseline";

/// A file to write.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// Relative to the folder that the function which gave it names.
    pub path: PathBuf,
    /// Its contents.
    pub text: String,
}

impl File {
    fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }
}

/// Each form of a kernel, or else a note of what it needs of the shell, relative to the kernel's folder.
pub fn kernel_files(kernel: &Kernel, shell: &Shell) -> Vec<File> {
    let whole = |stopping| resume::whole(kernel, Options { stopping, ..Options::default() });
    let cooperative = whole(Stopping::Cooperative);
    if let Err(reason) = shell.fits(&cooperative.info) {
        return vec![File::new(files::REFUSAL, reason + "\n")];
    }
    // The driver takes the presence of this form as leave to reset the kernel.
    let reset = Some(whole(Stopping::Reset)).filter(|whole| whole.safe_to_replay);
    let forms = [
        (files::form(StopMethod::Cooperative), Some(cooperative)),
        (files::form(StopMethod::Reset), reset),
        (BASELINE, shell.baseline.then(|| whole(Stopping::Never))),
    ];
    let mut files = Vec::new();
    for (form, whole) in forms {
        let own = whole.into_iter().flat_map(|whole| form_files(&whole, shell));
        files.extend(own.map(|file| File { path: Path::new(form).join(file.path), ..file }));
    }
    files
}

/// The C, the context header and the test bench of one form of a kernel that fits, relative to the form's folder.
pub fn form_files(whole: &Whole, shell: &Shell) -> [File; 3] {
    let (context, mut with_lines) = (c::Context::new(&whole.info), whole.clone());
    let mut lines = lines::add(&mut with_lines);
    let spans = lines.strips.values_mut().flatten().flat_map(|transfer| transfer.spans.as_flattened_mut());
    fit_widths(&mut with_lines.function, &whole.info.parameters, spans);
    [
        File::new(files::SOURCE, c::kernel_source(&with_lines, &lines, &context, shell)),
        File::new(files::CONTEXT_HEADER, context.header()),
        File::new("test_bench.c", c::test_bench(whole)),
    ]
}
