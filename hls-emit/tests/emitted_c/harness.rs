//! Building and running one form of one kernel.

use kernel_abi::ParameterKind;
use kernel_abi::fpga::{Port, Shell, Signature};
use kernel_compiler::front;
use kernel_compiler::interpret::Task;
use kernel_compiler::ir::Kernel;
use kernel_compiler::resume::Whole;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;

pub const STRICT: [&str; 6] = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", "-Iinclude"];
pub const SANITIZERS: [&str; 2] =
    ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];
/// Selects the code that Vitis would see.
pub const SYNTHESIS: [&str; 2] = ["-D__SYNTHESIS__", "-Wno-unknown-pragmas"];

pub fn kernel(source: &str) -> Kernel {
    front::compile_source(source).unwrap_or_else(|error| panic!("{error} in {source}")).remove(0).kernel
}

pub fn shell() -> Shell {
    Shell { buffers: 6, integers: 16, ..Shell::default() }
}

pub fn is_installed(tool: &str) -> bool {
    let found = Command::new(tool).arg("--version").output().is_ok();
    assert!(found || std::env::var("CI").is_err(), "CI needs {tool}");
    if !found {
        println!("skipped: no {tool}");
    }
    found
}

pub fn compilers() -> impl Iterator<Item = &'static str> {
    ["gcc", "clang"].into_iter().filter(|compiler| is_installed(compiler))
}

pub fn write(files: impl IntoIterator<Item = hls_emit::File>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in files {
        let path = folder.path().join(file.path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, file.text).unwrap();
    }
    folder
}

/// A folder with the shell's files, one form's, and `harness.c`.
pub fn folder(whole: &Whole) -> TempDir {
    let harness = hls_emit::File { path: "harness.c".into(), text: include_str!("harness.c").into() };
    write(
        hls_emit::shell_files(&shell())
            .into_iter()
            .chain(hls_emit::form_files(whole, &shell()))
            .chain([harness]),
    )
}

/// Runs a program that must succeed and complain of nothing, and gives its output.
pub fn run(folder: &Path, program: impl AsRef<Path>, arguments: &[&str], input: Stdio) -> Vec<u8> {
    let mut command = Command::new(program.as_ref());
    command.args(arguments).current_dir(folder).stdin(input).env("ASAN_OPTIONS", "detect_leaks=0");
    let output = command.output().unwrap();
    let source = || fs::read_to_string(folder.join("kernel.c")).unwrap_or_default();
    let [said, complaints] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(
        output.status.success() && complaints.is_empty(),
        "{}\n{command:?}: {said:.200}\n{complaints}",
        source()
    );
    output.stdout
}

pub fn compile(folder: &Path, compiler: &str, arguments: &[&str]) {
    run(folder, compiler, &[&STRICT, arguments, &["-lm", "-o", "program"]].concat(), Stdio::null());
}

/// Runs the compiled harness on a task's input.
pub fn launch(folder: &Path, whole: &Whole, task: &Task) -> Vec<u8> {
    let (signature, parameters) = (shell().signature(), &whole.info.parameters);
    let mut registers = vec![0u32; signature.register_bytes() as usize / 4];
    for (ports, &argument) in Signature::assign(parameters).iter().zip(&task.arguments) {
        for (half, &port) in ports.iter().enumerate() {
            registers[signature.offset(port) as usize / 4] = match port {
                Port::Buffer(index) => index,
                Port::Length(_) => argument as u32,
                _ => (argument >> (32 * half)) as u32,
            };
        }
    }
    let mut input: Vec<u8> = registers.iter().flat_map(|word| word.to_le_bytes()).collect();
    let mut buffers = padded_buffers(whole, task);
    buffers.resize(signature.buffers as usize, vec![0; 4]);
    for buffer in buffers {
        input.extend((buffer.len() as u32 / 4).to_le_bytes().into_iter().chain(buffer));
    }
    fs::write(folder.join("input"), input).unwrap();
    run(folder, folder.join("program"), &[], fs::File::open(folder.join("input")).unwrap().into())
}

/// The task's buffers as the shell holds them: in whole words, and at least one.
pub fn padded_buffers(whole: &Whole, task: &Task) -> Vec<Vec<u8>> {
    let parameters = whole.info.parameters.iter().zip(task.buffers.clone());
    let buffers = parameters.filter(|(parameter, _)| matches!(parameter.kind, ParameterKind::Buffer { .. }));
    let pad = |(_, mut buffer): (_, Vec<u8>)| {
        buffer.resize(buffer.len().max(1).next_multiple_of(4), 0xee);
        buffer
    };
    buffers.map(pad).collect()
}

/// A task whose buffers have `length` elements of small, varied bytes, and whose scalars are these.
pub fn task(kernel: &Kernel, length: usize, scalars: &[u64]) -> Task {
    let mut scalars = scalars.iter();
    let arguments = kernel.parameters.iter().enumerate().map(|(index, parameter)| match parameter.kind {
        ParameterKind::Scalar { .. } => (*scalars.next().unwrap(), Vec::new()),
        ParameterKind::Buffer { element_bytes, .. } => {
            let bytes =
                (0..length * element_bytes as usize).map(|byte| ((byte * 37 + index * 11) % 67) as u8);
            (length as u64, bytes.collect())
        }
    });
    let (arguments, buffers) = arguments.unzip();
    Task::new(arguments, buffers)
}
