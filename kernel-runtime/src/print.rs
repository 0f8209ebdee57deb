//! `KERNEL_PRINT`: a kernel's compiled forms and its launches, on standard error.

use crate::kernel::Kernel;
use crate::loop_times::LoopTime;
use crate::print_topics::{Topic, topics, wanted};
use crate::sync::lock;
use crate::work::{Step, Work};
use kernel_abi::order::Order;
use kernel_abi::{KernelInfo, LaunchValues, ParameterKind};
use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;

const NOT_BUILT: &str = "not built: the device's cargo feature is off";

/// Prints a line. Unlike `eprintln!`, it does not panic once standard error is closed.
pub(crate) fn line(text: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr().lock(), "{text}");
}

/// Prints each wanted form of each kernel, once in a process. `kind` is the device's, and chooses the SPIR-V flavour.
pub(crate) fn code(work: &Work, kind: &str) {
    static PRINTED: Mutex<BTreeSet<(u64, &str)>> = Mutex::new(BTreeSet::new());
    for (&topic, step) in topics().iter().flat_map(|topic| work.steps.iter().map(move |step| (topic, step))) {
        let (title, text): (_, fn(&'static Kernel) -> String) = match topic {
            Topic::Ir => ("IR", |kernel| kernel.code.ir.into()),
            Topic::Ptx => ("PTX", |kernel| match kernel.ptx() {
                "" => NOT_BUILT.into(),
                text => text.into(),
            }),
            Topic::Spirv if kind == "level-zero" => {
                ("SPIR-V for Level Zero", |kernel| spirv(kernel.code.level_zero.module))
            }
            Topic::Spirv => ("SPIR-V for Vulkan", |kernel| spirv(kernel.code.vulkan.module)),
            Topic::Hls => ("HLS C", hls),
            Topic::Launch => continue,
        };
        if lock(&PRINTED).insert((step.kernel.key(), title)) {
            line(format_args!(
                "== {title} of `{}` ==\n{}",
                step.kernel.info().name,
                text(step.kernel).trim_end()
            ));
        }
    }
}

fn spirv(module: &[u8]) -> String {
    use rspirv::binary::Disassemble;
    if module.is_empty() {
        return NOT_BUILT.into();
    }
    // The parser reads the bytes as words, so they must be aligned.
    let words: Vec<u32> = module.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    rspirv::dr::load_words(words)
        .map_or_else(|error| format!("unreadable: {error}"), |module| module.disassemble())
}

fn hls(kernel: &Kernel) -> String {
    kernel_abi::fpga::files::read_source(kernel.artefacts(), kernel.info())
        .unwrap_or_else(|reason| format!("not built: {reason}"))
}

/// Prints a launch with its arguments, if launches are wanted.
pub(crate) fn launch(steps: &[Step], device: &str, slot: usize, priority: u8, is_resumed: bool) {
    if wanted(Topic::Launch) {
        let verb = if is_resumed { "resume" } else { "launch" };
        for step in steps {
            let call = call(step, |_, length| format!("[{length} elements]"));
            line(format_args!("{verb} {call} on {device}, slot {slot}, priority {priority}"));
        }
    }
}

pub(crate) fn is_launch_wanted() -> bool {
    wanted(Topic::Launch)
}

/// Prints how a launch that has ended ran its loops, if launches are wanted.
pub(crate) fn loop_times(times: &[LoopTime]) {
    times.iter().filter(|_| is_launch_wanted()).for_each(|time| line(format_args!("{time}")));
}

/// Prints why a parallel loop is checked or runs in order, if it does and launches are wanted.
pub(crate) fn order(info: &KernelInfo, index: usize, order: &Order, values: LaunchValues<'_>) {
    if wanted(Topic::Launch) {
        order
            .explain(values)
            .for_each(|why| line(format_args!("parallel loop {index} of `{}` {why}", info.name)));
    }
}

/// A step as a call with named arguments. `buffer` shows a buffer, given its index in the work and its length.
pub(crate) fn call(step: &Step, buffer: impl Fn(usize, u64) -> String) -> String {
    let info = step.kernel.info();
    let argument = |(index, parameter): (usize, &kernel_abi::Parameter)| {
        let value = match (parameter.kind, step.buffers[index]) {
            (ParameterKind::Scalar { ty, .. }, _) => ty.format(step.arguments[index]),
            (ParameterKind::Buffer { .. }, None) => "None".into(),
            (ParameterKind::Buffer { mutable, .. }, Some(used)) => {
                let mut text = buffer(used, step.arguments[index]);
                if step.starts[index] != 0 {
                    text += &format!(" from byte {}", step.starts[index]);
                }
                format!("{}{text}", if mutable { "&mut " } else { "&" })
            }
        };
        format!("{}: {value}", parameter.name)
    };
    let arguments: Vec<String> = info.parameters
        [..info.log().unwrap_or(info.parameters.len() - info.scratch.len())]
        .iter()
        .enumerate()
        .map(argument)
        .collect();
    format!("{}({})", info.name, arguments.join(", "))
}
