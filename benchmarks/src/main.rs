//! Times kernels beside their CUDA and CubeCL peers, compares the outputs, and prints one table.

mod bench;
mod chart;
mod line;
mod peer;
mod rows;
mod table;

use anyhow::{Context, Result, bail, ensure};
use bench::Bench;
use clap::Parser;
use line::Line;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// Times kernels beside their CUDA and CubeCL peers. KERNEL_DEVICE chooses the device.
#[derive(Parser)]
struct Arguments {
    /// Run only the rows whose names contain one of these
    names: Vec<String>,
    /// Use small inputs and compare with the plain functions, to try the benchmark on a slow device
    #[arg(long)]
    small: bool,
    /// Write bench.csv and bench.svg to this folder
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// The library that benchmarks/cubecl builds
    #[arg(long, value_name = "FILE")]
    cubecl: Option<PathBuf>,
    /// Leave out the CUDA peers, which need nvcc and an NVIDIA GPU
    #[arg(long)]
    no_cuda: bool,
    /// Give up on a row after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let names = rows::ALL.iter().map(|row| row.0).collect::<Vec<_>>();
    for wanted in &arguments.names {
        ensure!(
            names.iter().any(|name| name.contains(wanted)),
            "no row is named {wanted:?}; there are {names:?}"
        );
    }
    let is_wanted =
        |name: &str| arguments.names.is_empty() || arguments.names.iter().any(|part| name.contains(part));
    if let Some(folder) = &arguments.out {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }

    let peers = Arc::new(peer::Peers::load(!arguments.no_cuda, arguments.cubecl.as_deref())?);
    let mut bench = Arc::new(Bench::new(peers.clone(), arguments.small)?);
    let device = bench.device();
    let emulated = if device.is_emulated() { ", a software device" } else { "" };
    let mut title = format!("{} ({}{emulated})", device.model(), device.name());
    if let Some(bandwidth) = peers.copy_bandwidth() {
        title += &format!(", copy bandwidth {:.0} GB/s", bandwidth / 1e3);
    }
    if arguments.small {
        title += ", small inputs";
    }
    println!("{title}\n\n{}", table::HEADING);

    let (mut lines, mut failed) = (Vec::new(), Vec::new());
    for &(name, row) in rows::ALL.iter().filter(|row| is_wanted(row.0)) {
        let started = Instant::now();
        match run_row(row, bench.clone(), Duration::from_secs(arguments.timeout)) {
            Ok(found) => {
                found.iter().for_each(|line| println!("{}", table::row(line)));
                failed.extend(found.iter().any(|line| line.is_wrong).then_some(name));
                lines.extend(found);
            }
            Err(error) => {
                println!("{}", table::failure(name, &error, started.elapsed()));
                failed.push(name);
                // The device may be lost or stuck, and dropping its runtime would wait for it.
                std::mem::forget(bench);
                bench = Arc::new(Bench::new(peers.clone(), arguments.small)?);
            }
        }
    }
    lines.extend(line::geometric_mean(&lines).inspect(|mean| println!("{}", table::row(mean))));

    if let Some(folder) = &arguments.out {
        for (name, text) in [("bench.csv", table::csv(&lines)), ("bench.svg", chart::svg(&title, &lines))] {
            let path = folder.join(name);
            std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    ensure!(failed.is_empty(), "these rows failed: {}", failed.join(", "));
    Ok(())
}

/// On a thread of its own, so that neither a panic nor a hang costs the other rows.
fn run_row(row: rows::Row, bench: Arc<Bench>, timeout: Duration) -> Result<Vec<Line>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(row(&bench)));
    match receiver.recv_timeout(timeout) {
        Ok(lines) => lines,
        Err(RecvTimeoutError::Timeout) => bail!("it did not finish in time"),
        Err(RecvTimeoutError::Disconnected) => bail!("it panicked"),
    }
}
