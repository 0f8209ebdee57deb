//! Prints a kernel's circuit as Verilog 2005, with the ports, registers and context RAM of its HLS C. Internal to
//! `kernel-build`.
//!
//! This crate only makes text. The blocks that every core is built on are in `assets/verilog`.

mod logic;
mod ports;
mod top;
mod units;

use kernel_abi::fpga::{Shell, files};
use kernel_compiler::ir::Kernel;
use kernel_compiler::resume::{self, Options, Stopping};

macro_rules! assets {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../assets/", $path)))),*] };
}

/// The paths in the FPGA folder and the texts of the modules that cores share, and of their simulation.
pub const SHARED_FILES: &[(&str, &str)] = assets![
    "simulator/core.cpp",
    "simulator/core.h",
    "simulator/memory.h",
    "simulator/region.cpp",
    "verilog/kernel_cache.v",
    "verilog/kernel_context.v",
    "verilog/kernel_control.v",
    "verilog/kernel_divider.v",
    "verilog/kernel_read_port.v",
    "verilog/kernel_root.v",
    "verilog/kernel_write_port.v",
    "verilog/kernel_writer.v",
];

/// The core that an empty region holds, and from which the static design takes a region's ports. It is never started.
pub fn blank_core() -> String {
    let (ports, fixed) = ports::declarations(true);
    format!(
        "// The core in an empty region. Generated.\nmodule {} (\n{ports}\n);\n{fixed}endmodule\n",
        files::TOP_FUNCTION
    )
}

/// For one form of a kernel that fits the shell, the name and text of its Verilog, or else of a note of why it has none.
pub fn form_file(kernel: &Kernel, stopping: Stopping, shell: &Shell) -> (&'static str, String) {
    // A poll costs a circuit nothing, but a commit does.
    let whole =
        resume::whole(kernel, Options { stopping, poll_everywhere: stopping == Stopping::Cooperative });
    match kernel_circuit::compile(&whole, shell) {
        Ok(circuit) => (files::VERILOG, top::file(&circuit, &whole.info, shell)),
        Err(reason) => (files::VERILOG_REFUSAL, reason + "\n"),
    }
}
