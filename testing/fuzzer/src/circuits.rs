//! Writes what `build.rs` would for `fpga-sim`, for kernels that are generated as the program runs.

use kernel_abi::KernelInfo;
use kernel_abi::fpga::{StopMethod, files};
use kernel_compiler::ir::Kernel;
use kernel_compiler::resume::{self, Options, Stopping};
use std::path::Path;

pub const DEVICE: &str = "fpga-sim";
pub const ARTEFACTS: &str = concat!(env!("OUT_DIR"), "/circuits");

fn shell() -> kernel_abi::fpga::Shell {
    hls_emit::parse_shell(include_str!("../shell.toml")).expect("the fuzzer's shell is valid")
}

fn put(path: impl AsRef<Path>, text: &str) {
    let path = Path::new(ARTEFACTS).join(files::FOLDER).join(path);
    let write = || std::fs::create_dir_all(path.parent()?).and_then(|()| std::fs::write(&path, text)).ok();
    write().unwrap_or_else(|| panic!("cannot write {}", path.display()));
}

/// Must come before the device opens.
pub fn write_shell() {
    hls_emit::shell_files(&shell()).iter().for_each(|file| put(&file.path, &file.text));
    verilog_emit::SHARED_FILES.iter().for_each(|(path, text)| put(path, text));
    kernel_runtime::__private::register_folder(Some(ARTEFACTS));
}

pub fn write(kernel: &Kernel, info: &KernelInfo) {
    let folder = Path::new(files::KERNELS).join(files::kernel_name(&info.name, &info.fingerprint));
    let resets =
        resume::whole(kernel, Options { stopping: Stopping::Reset, ..Options::default() }).safe_to_replay;
    let forms = [(StopMethod::Cooperative, Stopping::Cooperative), (StopMethod::Reset, Stopping::Reset)];
    for (method, stopping) in &forms[..1 + usize::from(resets)] {
        let (name, text) = verilog_emit::form_file(kernel, *stopping, &shell());
        put(folder.join(files::form(*method)).join(name), &text);
    }
}
