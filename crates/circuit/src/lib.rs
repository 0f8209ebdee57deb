//! Turns a resumable kernel into a circuit: registers, the logic between them, and the units that they drive. Internal to
//! `kernel-build`.
//!
//! 1. `flow` makes blocks of the kernel and of its side of the context RAM's protocol.
//! 2. `partition` groups them into *sections*, each with one entry and no cycle but to that entry.
//! 3. `lower` makes each section one [`graph`] of operations on bits, in which branches are selections.
//! 4. `hoist` moves out of a loop what no iteration changes.
//! 5. `schedule` gives each operation a *stage*, and overlaps a loop's iterations as far as `dependence` allows.
//! 6. `netlist` adds the registers between the stages.
//!
//! A run is a token that moves through a section, one stage in each cycle, and at the last passes to another section. A
//! pipelined loop holds several. Every [`Unit`] has a fixed latency: one that needs longer stalls the whole circuit.

mod dependence;
mod flow;
pub mod graph;
mod hoist;
mod logic;
mod lower;
mod netlist;
mod operators;
mod partition;
mod schedule;
mod section;
mod unit;

pub use netlist::{Buffer, Circuit, Instance, Loop, Module, Register};
pub use operators::Operator;
pub use unit::{Format, Unit};

use kernel_abi::fpga::Shell;
use kernel_compiler::resume::Whole;
use kernel_compiler::{legalize, optimize};

/// The circuit of a kernel that fits the shell, or what in the kernel no circuit can do.
pub fn compile(whole: &Whole, shell: &Shell) -> Result<Circuit, String> {
    let mut function = whole.function.clone();
    legalize::inline_float_library(&mut function);
    optimize::simplify(&mut function);
    let flow = flow::Flow::new(function, whole)?;
    let mut design = lower::design(&flow, &partition::Partition::new(&flow), &whole.info, shell)?;
    hoist::run(&mut design);
    Ok(netlist::build(design, flow, schedule::period(shell.clock_mhz)))
}
