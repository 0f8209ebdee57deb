//! A kernel's file: `kernel_top`, and a module for each kind of operator that it has.

use crate::logic::{Logic, constant, identifier, instance, range, vector};
use crate::ports::{self, same, through};
use crate::units::{Units, operator_name};
use kernel_abi::KernelInfo;
use kernel_abi::fpga::files::TOP_FUNCTION;
use kernel_abi::fpga::{Port, Shell, Signature};
use kernel_circuit::{Circuit, Operator, Unit};
use std::collections::BTreeMap;
use std::fmt::Write;

pub(crate) fn file(circuit: &Circuit, info: &KernelInfo, shell: &Shell) -> String {
    let words = argument_words(info, shell);
    let argument = |offset| words[&offset].clone();
    let operands = circuit.instances.iter().flat_map(|instance| instance.operands.iter().copied());
    let sizes = circuit.buffers.iter().map(|buffer| buffer.bytes);
    let logic = Logic::new(
        &circuit.core,
        operands.chain(sizes).chain([circuit.finished, circuit.returned]).collect(),
        &argument,
    );

    let mut text = format!("// Kernel `{}`. Generated: change the Rust, not this.\n", identifier(&info.name));
    for own in &circuit.loops {
        let name =
            if own.name.is_empty() { String::new() } else { format!(" over `{}`", identifier(&own.name)) };
        _ = writeln!(text, "// A loop{name} has {} stages, and an interval of {}.", own.stages, own.interval);
    }
    let (ports, fixed) = ports::declarations(false);
    _ = write!(
        text,
        "//
// A register `sectionN_M` is set while stage M of that part of the kernel holds the run. Nothing moves unless `go` is high.

/* verilator lint_off DECLFILENAME */
/* verilator lint_off UNUSEDSIGNAL */
/* verilator lint_off SYMRSVDWORD */
module {TOP_FUNCTION} (
{ports}
);
    wire clock = ap_clk;
    wire reset = !ap_rst_n;
    wire go, start, running, stop, quiet;
    assign {{context_ram_Clk_A, context_ram_Rst_A}} = {{clock, reset}};
{fixed}
    wire [31:0] {arguments};
",
        arguments = words.values().cloned().collect::<Vec<_>>().join(",\n        "),
    );
    for (index, instance) in circuit.instances.iter().enumerate() {
        _ = writeln!(text, "    wire {} unit{index}_result;", range(instance.width));
    }
    text += &logic.body();

    let parameters = [
        ("ARGUMENTS", words.len().to_string()),
        ("OFFSETS", vector(words.keys().map(|&offset| constant(16, offset.into())))),
        ("RETURN", constant(16, shell.signature().offset(Port::Return).into())),
    ];
    let own = [
        ("finishes", format!("go & {}", logic.text(circuit.finished))),
        ("arguments", vector(words.values().cloned())),
        ("returned", logic.text(circuit.returned)),
        ("raised", "interrupt".into()),
    ];
    let bus = "AWVALID AWREADY AWADDR WVALID WREADY WDATA WSTRB BVALID BREADY ARVALID ARREADY ARADDR RVALID RREADY RDATA";
    let ports: Vec<_> =
        same("start running quiet").chain(own).chain(through("s_axi_control_", bus)).collect();
    text += &format!("\n{}", instance("kernel_control", &parameters, "control", &ports));
    text += &Units::print(circuit, &logic, info);
    text += "endmodule\n";
    circuit.operators.iter().for_each(|(&unit, operator)| text += &operator_module(unit, operator));
    text
}

/// The name of each word that holds an argument, by its offset. The first is there even if nothing is passed in it.
fn argument_words(info: &KernelInfo, shell: &Shell) -> BTreeMap<u32, String> {
    let mut words = BTreeMap::new();
    for port in Signature::assign(&info.parameters).concat().into_iter().chain([Port::Buffer(0)]) {
        let offset = shell.signature().offset(port);
        words.insert(offset, port.to_string());
        words.extend((port.words() == 2).then(|| (offset + 4, format!("{port}_high"))));
    }
    words
}

fn operator_module(unit: Unit, operator: &Operator) -> String {
    let no_argument = |_| unreachable!("an operator reads no argument");
    let logic = Logic::new(&operator.module, vec![operator.result], &no_argument);
    let declare =
        |(index, &width): (usize, &u32)| format!("    input wire {} operand_{index},\n", range(width));
    format!(
        "
// Its result comes {steps} steps after its operands.
module {name} (
    input wire clock,
    input wire reset,
    input wire go,
    input wire start,
{operands}    output wire {range} result
);
{body}    assign result = {result};
endmodule
",
        steps = operator.latency - 1,
        name = operator_name(unit),
        operands = operator.operands.iter().enumerate().map(declare).collect::<String>(),
        range = range(logic.width(operator.result)),
        body = logic.body(),
        result = logic.text(operator.result),
    )
}
