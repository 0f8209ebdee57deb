//! The top function, whose signature and interface pragmas are the same for all kernels of a shell.

use super::text::wrapped;
use kernel_abi::context::DONE;
use kernel_abi::fpga::context_ram::{self, status};
use kernel_abi::fpga::files::TOP_FUNCTION;
use kernel_abi::fpga::{Port, Shell};

/// The size of each buffer in a test bench, which co-simulation must be told.
pub(super) const SIMULATED_WORDS: u32 = 4096;

/// The top function's arguments, with the context RAM before the last.
fn arguments(shell: &Shell, port: impl Fn(Port, u32) -> String, context_ram: &str) -> Vec<String> {
    let mut arguments: Vec<_> = shell.signature().ports().map(|(own, offset)| port(own, offset)).collect();
    arguments.insert(arguments.len() - 1, context_ram.into());
    arguments
}

fn prototype(shell: &Shell) -> String {
    let declare = |port, _| match port {
        Port::Buffer(_) => format!("uint32_t *{port}"),
        Port::Length(_) | Port::Integer(_) => format!("uint32_t {port}"),
        Port::Float(_) => format!("float {port}"),
        Port::Return => format!("uint64_t *{port}"),
    };
    let parameters = arguments(shell, declare, "volatile uint32_t context_ram[SHELL_CONTEXT_WORDS]");
    format!("void {TOP_FUNCTION}(\n{})", wrapped(parameters, "    "))
}

/// The top function around `body`, which uses these ports and `return_var`.
pub(super) fn top_function(shell: &Shell, used: &[Port], body: &str) -> String {
    let (mut pragmas, mut padding) = (Vec::new(), Vec::new());
    for (port, offset) in shell.signature().ports() {
        if let Port::Buffer(_) = port {
            pragmas.push(format!("m_axi port={port} offset=slave bundle=gmem depth={SIMULATED_WORDS}"));
        }
        pragmas.push(format!("s_axilite port={port} bundle=control offset={offset:#x}"));
        padding.extend((port != Port::Return && !used.contains(&port)).then(|| format!("(void){port}")));
    }
    pragmas.push("s_axilite port=return bundle=control".into());
    pragmas.push("bram port=context_ram storage_type=ram_1p".into());
    let pragmas: String = pragmas.iter().map(|pragma| format!("#pragma HLS INTERFACE {pragma}\n")).collect();
    let padding = if padding.is_empty() { String::new() } else { wrapped(padding, "    ") + ";\n" };
    format!("{} {{\n{pragmas}{padding}{body}}}\n", prototype(shell))
}

/// The core that an empty region holds, and from which the static design takes a region's ports.
pub(crate) fn blank_source(shell: &Shell) -> String {
    let body = "    /* It is never started. It reads and writes both memories so that no part of a port is trimmed. */
    context_ram[RAM_FENCE] = buffer_0[context_ram[RAM_STOP]];
    buffer_0[0] = length_0;
    *return_var = 0;
";
    let top = top_function(shell, &[Port::Buffer(0), Port::Length(0)], body);
    format!("/* The core in an empty region. Generated from shell.toml. */\n#include \"shell.h\"\n\n{top}")
}

/// `shell.h`: all that a core must conform to.
pub(crate) fn shell_header(shell: &Shell) -> String {
    let defines = |values: &[(&str, u32)]| -> String {
        values.iter().map(|(name, value)| format!("#define {name} {value}u\n")).collect()
    };
    let sizes = defines(&[
        ("SHELL_BUFFERS", shell.buffers),
        ("SHELL_CONTEXT_WORDS", shell.context_bytes / 4),
        ("SHELL_REGISTER_WORDS", shell.signature().register_bytes() / 4),
        ("SHELL_SIMULATED_WORDS", SIMULATED_WORDS),
    ]);
    let ram = defines(&[
        ("RAM_STOP", context_ram::STOP),
        ("RAM_STATUS", context_ram::STATUS),
        ("RAM_COMMIT", context_ram::COMMIT),
        ("RAM_ALIVE", context_ram::ALIVE),
        ("RAM_FENCE", context_ram::FENCE),
        ("RAM_FINISHED", context_ram::FINISHED),
        ("RAM_TOTAL", context_ram::TOTAL),
        ("RAM_FAULT_SITE", context_ram::FAULT_SITE),
        ("RAM_FAULT_OPERANDS", context_ram::FAULT_OPERANDS),
        ("RAM_HEADER_WORDS", context_ram::HEADER_WORDS),
    ]);
    let statuses = defines(&[
        ("STATUS_RUNNING", status::RUNNING),
        ("STATUS_STOPPED", status::STOPPED),
        ("STATUS_DONE", status::DONE),
        ("STATUS_FAULTED", status::FAULTED),
        ("POSITION_DONE", DONE),
    ]);
    let register = |(port, offset): (Port, u32)| {
        format!("#define REGISTER_{} {offset:#x}u\n", port.to_string().to_uppercase())
    };
    let from_registers = |port, offset: u32| {
        let word = offset / 4;
        match port {
            Port::Buffer(_) => format!("locate(registers[{word}] | (uint64_t)registers[{}] << 32)", word + 1),
            Port::Length(_) | Port::Integer(_) => format!("registers[{word}]"),
            Port::Float(_) => {
                format!("((union {{ uint32_t bits; float value; }}){{registers[{word}]}}).value")
            }
            Port::Return => "return_var".into(),
        }
    };
    format!(
        "/* The interface of every core in this shell. Generated from shell.toml. */
#ifndef SHELL_H
#define SHELL_H

#include <stdint.h>

#ifndef __SYNTHESIS__
#pragma GCC diagnostic ignored \"-Wunknown-pragmas\"
#endif

{sizes}
/* The words of the context RAM's header. Two copies of the context follow it. */
{ram}
{statuses}
/* The byte offset of each argument among the core's registers. */
{registers}
{prototype};

/* Calls a top function with the arguments in an array of its registers. `locate` turns an address into a pointer. */
#define SHELL_CALL(top, registers, locate, context_ram, return_var) top( \\
{call})

#endif
",
        registers = shell.signature().ports().map(register).collect::<String>(),
        prototype = prototype(shell),
        call = wrapped(arguments(shell, from_registers, "context_ram"), "    ").replace('\n', " \\\n"),
    )
}
