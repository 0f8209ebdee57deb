//! Lists the open devices, their features, and how each is stopped.

use clap::Parser;
use kernel_runtime::Runtime;
use std::io::Write;

/// Lists the devices that a runtime opens, best first. Emulated and software devices open only when KERNEL_DEVICE
/// names them, as in KERNEL_DEVICE=vulkan,fpga-emu,cpu.
#[derive(Parser)]
struct Options {}

fn main() -> anyhow::Result<()> {
    examples::show_warnings();
    Options::parse();
    let (rt, mut out) = (Runtime::new()?, std::io::stdout().lock());
    for device in rt.devices() {
        writeln!(
            out,
            "{device}: {}{}",
            device.model(),
            if device.is_emulated() { " (emulated)" } else { "" }
        )?;
        let slots = device.slots().to_string();
        for (name, value) in
            [("slots", &*slots), ("stopped by", device.stop_method())].into_iter().chain(device.features())
        {
            writeln!(out, "  {name:<24} {value}")?;
        }
    }
    Ok(())
}
