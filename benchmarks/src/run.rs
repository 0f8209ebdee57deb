//! One run of the benchmark: the chosen rows on the chosen devices.

use crate::bench::Bench;
use crate::line::{Line, Table};
use crate::peer::Peers;
use crate::report::{chart, console, csv_file};
use crate::results::Results;
use crate::rows::{self, Row};
use anyhow::{Context, Result, bail, ensure};
use kernel_runtime::{Device, Runtime};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the rows whose names contain one of these
    names: Vec<String>,
    /// The devices to measure, each in a column of its own [default: the best of KERNEL_DEVICE, or of the machine]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    devices: Vec<String>,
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
    /// Leave out PyTorch and Triton, which also need a python3 that has them
    #[arg(long)]
    no_python: bool,
    /// Give up on a row after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let names: Vec<_> = rows::ON_DEVICE.iter().chain(rows::ON_CPU).map(|row| row.0).collect();
    for wanted in &options.names {
        ensure!(
            names.iter().any(|name| name.contains(wanted)),
            "no row is named {wanted:?}; there are {names:?}"
        );
    }
    let is_wanted = |row: &&(&str, Row)| {
        options.names.is_empty() || options.names.iter().any(|part| row.0.contains(part))
    };
    if let Some(folder) = &options.out {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }

    let peers = Arc::new(Peers::load(!options.no_cuda, !options.no_python, options.cubecl.as_deref())?);
    let mut benches = open(options, &peers)?;
    let devices: Vec<String> = benches.iter().map(|bench| bench.device().name().to_owned()).collect();
    let mut columns: Vec<&str> = devices.iter().map(String::as_str).collect();
    if rows::ON_CPU.iter().any(|row| is_wanted(&row)) && !columns.contains(&"cpu") {
        columns.push("cpu");
    }
    let mut results = Results::new(hardware(options, &benches, &peers)?, &columns);
    println!("{}", console::heading(&results));

    let mut printed = 0;
    let mut print = |results: &Results| {
        results.entries[printed..].iter().for_each(|entry| println!("{}", console::row(results, entry)));
        printed = results.entries.len();
    };
    for row in rows::ON_DEVICE.iter().filter(is_wanted) {
        for (bench, device) in benches.iter_mut().zip(&devices) {
            measure(options, row, bench, device, &mut results)?;
        }
        peers.end_row();
        print(&results);
    }
    for row in rows::ON_CPU.iter().filter(is_wanted) {
        measure(options, row, &mut benches[0], "cpu", &mut results)?;
        print(&results);
    }
    results.add_mean();
    results.add_latencies();
    print(&results);

    if let Some(folder) = &options.out {
        for (name, text) in [("bench.csv", csv_file::write(&results)?), ("bench.svg", chart::svg(&results))] {
            let path = folder.join(name);
            std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    let failed: Vec<&str> = results.of(Table::Failed).map(|entry| entry.work.as_str()).collect();
    ensure!(failed.is_empty(), "these rows failed: {}", failed.join("; "));
    Ok(())
}

/// A runtime for each device, so that no task moves to another.
fn open(options: &Options, peers: &Arc<Peers>) -> Result<Vec<Arc<Bench>>> {
    let mut names = options.devices.clone();
    if names.is_empty() {
        names.push(Runtime::new()?.devices()[0].name().to_owned());
    }
    let mut benches: Vec<Arc<Bench>> = Vec::new();
    for name in names {
        let bench = Bench::new(&name, peers.clone(), options.small)?;
        let name = bench.device().name();
        ensure!(benches.iter().all(|other| other.device().name() != name), "--devices names {name} twice");
        benches.push(Arc::new(bench));
    }
    Ok(benches)
}

fn hardware(options: &Options, benches: &[Arc<Bench>], peers: &Peers) -> Result<String> {
    let mut parts: Vec<String> = benches.iter().map(|bench| describe(bench.device())).collect();
    parts.push(format!("{} host threads", std::thread::available_parallelism()?));
    parts.extend(
        peers.copy_bandwidth().map(|bandwidth| format!("copy bandwidth {:.0} GB/s", bandwidth / 1e3)),
    );
    parts.extend(options.small.then(|| "small inputs".to_owned()));
    Ok(parts.join(", "))
}

fn describe(device: &Device) -> String {
    let driver = device.features().find(|feature| feature.0 == "driver");
    let driver = driver.map(|(_, driver)| format!(", driver {}", driver.trim())).unwrap_or_default();
    let emulated = if device.is_emulated() { ", a software device" } else { "" };
    format!("{} ({}{driver}{emulated}, stopped by {})", device.model(), device.name(), device.stop_method())
}

/// Adds a row's lines to the column of `device`, or else its failure.
fn measure(
    options: &Options,
    &(name, row): &(&str, Row),
    bench: &mut Arc<Bench>,
    device: &str,
    results: &mut Results,
) -> Result<()> {
    let started = Instant::now();
    match run_row(row, bench.clone(), Duration::from_secs(options.timeout)) {
        Ok(lines) => {
            let latencies = std::mem::take(&mut *bench.latencies.lock().expect("no row panics there"));
            lines
                .into_iter()
                .chain(crate::urgent::line(name, latencies))
                .for_each(|line| results.add(device, line));
        }
        Err(error) => {
            let reason = format!("{error:#} (after {:.1?})", started.elapsed());
            results.add_failure(device, name, &reason);
            let fresh = Bench::new(bench.device().name(), bench.peers.clone(), options.small)
                .with_context(|| format!("cannot go on after {name} failed: {reason}"));
            // The device may be lost or stuck, and dropping its runtime would wait for it.
            std::mem::forget(bench.clone());
            *bench = Arc::new(fresh?);
        }
    }
    Ok(())
}

/// On a thread of its own, so that neither a panic nor a hang costs the other rows.
fn run_row(row: Row, bench: Arc<Bench>, timeout: Duration) -> Result<Vec<Line>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(row(&bench)));
    match receiver.recv_timeout(timeout) {
        Ok(lines) => lines,
        Err(RecvTimeoutError::Timeout) => bail!("it did not finish in time"),
        Err(RecvTimeoutError::Disconnected) => bail!("it panicked"),
    }
}
