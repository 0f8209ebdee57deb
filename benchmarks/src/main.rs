//! Times kernels beside their CUDA, CubeCL, PyTorch and Triton peers, compares the outputs, and prints one table.

mod bench;
mod line;
mod peer;
mod report;
mod results;
mod rows;
mod run;
mod script;
mod urgent;

use anyhow::Result;
use clap::{Parser, Subcommand};
use report::pages;
use std::path::{Path, PathBuf};

/// Times kernels beside their CUDA, CubeCL, PyTorch and Triton peers.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: run::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Rewrite the manual's tables and chart from benchmarks/results.csv, without running anything
    Pages {
        /// The bench.csv of another run, which then replaces benchmarks/results.csv
        csv: Option<PathBuf>,
    },
    /// Print the device time of the background job, for the row that compares two processes
    #[command(hide = true)]
    TimeRounds {
        device: String,
        rounds: u32,
        #[arg(long)]
        small: bool,
    },
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let repository = Path::new(pages::REPOSITORY);
    match arguments.command {
        Some(Command::Pages { csv }) => {
            pages::record(repository, &csv.unwrap_or_else(|| repository.join(pages::RECORD)))
        }
        Some(Command::TimeRounds { device, rounds, small }) => {
            let bench = bench::Bench::new(&device, Default::default(), small)?;
            println!("{}", rows::time_rounds(&bench, rounds)?);
            Ok(())
        }
        None => run::run(&arguments.options),
    }
}
