//! The Verilog that goes beside the HLS C.

use hls_emit::{BASELINE, BLANK_CORE, File};
use kernel_abi::fpga::{Shell, StopMethod, files};
use kernel_compiler::ir::Kernel;
use kernel_compiler::resume::Stopping;
use std::panic::catch_unwind;
use std::path::Path;

pub(super) fn with_shared_files(mut written: Vec<File>) -> Vec<File> {
    written.extend(
        verilog_emit::SHARED_FILES.iter().map(|&(path, text)| File { path: path.into(), text: text.into() }),
    );
    written.push(File { path: Path::new(BLANK_CORE).join(files::VERILOG), text: verilog_emit::blank_core() });
    written
}

/// Adds to a kernel's files the Verilog of each form that they hold.
pub(super) fn with_each_form(mut written: Vec<File>, kernel: &Kernel, shell: &Shell) -> Vec<File> {
    let forms = [
        (files::form(StopMethod::Cooperative), Stopping::Cooperative),
        (files::form(StopMethod::Reset), Stopping::Reset),
        (BASELINE, Stopping::Never),
    ];
    for (form, stopping) in forms {
        if written.iter().any(|file| file.path.starts_with(form)) {
            let (name, text) = catch_unwind(|| verilog_emit::form_file(kernel, stopping, shell))
                .unwrap_or_else(|_| {
                    (files::VERILOG_REFUSAL, "writing its Verilog failed, which is a bug".into())
                });
            written.push(File { path: Path::new(form).join(name), text });
        }
    }
    written
}
