//! Runs the small programs of `examples::programs`, checking each against its plain function.

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};
use examples::programs::{ALL, Program};
use kernel_runtime::Runtime;

/// Runs small programs and checks each against its plain function. KERNEL_DEVICE chooses the device.
#[derive(Parser)]
struct Options {
    /// The programs, with what --size means to each [default: all]
    #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(ALL.iter().map(describe)))]
    names: Vec<String>,
    /// Replaces their sizes
    #[arg(long, requires = "names")]
    size: Option<usize>,
}

fn describe(program: &Program) -> PossibleValue {
    PossibleValue::new(program.name).help(format!("{} ({})", program.unit, program.size))
}

fn main() -> Result<()> {
    examples::show_warnings();
    let options = Options::parse();
    let rt = Runtime::new()?;
    let device = &rt.devices()[0];
    println!("On {} ({}):", device.name(), device.model());
    let is_named =
        |program: &&Program| options.names.iter().any(|name| name.eq_ignore_ascii_case(program.name));
    for program in ALL.iter().filter(|program| options.names.is_empty() || is_named(program)) {
        let size = options.size.unwrap_or(program.size);
        let report = program.run(&rt, size).with_context(|| format!("{} failed", program.name))?;
        println!("{:20}{:>10.2?}  {}", program.name, report.device_time, report.summary);
    }
    println!("Every result agrees with the plain function's.");
    Ok(())
}
