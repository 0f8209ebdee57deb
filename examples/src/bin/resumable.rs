//! A long computation that saves itself on SIGTERM and goes on when started again. See `slurm/resumable.sbatch`.

use clap::{Parser, value_parser};
use kernel_runtime::prelude::*;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// `EX_TEMPFAIL`: the work is saved, and the program should be run again.
const SAVED: u8 = 75;

/// Walks each walker along a line, and returns the sum of their squared distances from the start.
#[kernel]
fn random_walks(states: &mut [u64], places: &mut [i64], rounds: u64) -> u64 {
    for_save!(_round, 0..rounds, {
        #[parallel]
        for walker in 0..places.len() {
            let (mut state, mut place) = (states[walker], places[walker]);
            for _step in 0..64 {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(2 * walker as u64 + 1);
                place += (state >> 63) as i64 * 2 - 1;
            }
            states[walker] = state;
            places[walker] = place;
        }
    });
    let mut sum = 0u64;
    #[parallel]
    for walker in 0..places.len() {
        sum += (places[walker] * places[walker]) as u64;
    }
    sum
}

/// Simulates random walks for a long time. On SIGTERM or SIGINT it writes a snapshot and exits with status 75;
/// started again with the same file, on any device, it goes on from there.
#[derive(Parser)]
struct Options {
    /// The snapshot. It is removed once the result is printed.
    snapshot: PathBuf,
    /// The number of walkers, which must be the snapshot's.
    #[arg(long, default_value_t = 65536, value_parser = value_parser!(u32).range(1..))]
    walkers: u32,
    /// The number of rounds of 64 steps. A resumed run keeps its own.
    #[arg(long, default_value_t = 100_000)]
    rounds: u64,
    /// The seconds between saves that no signal asked for, which bounds what `kill -9` loses.
    #[arg(long, default_value_t = 600)]
    save_every: u64,
}

fn main() -> anyhow::Result<ExitCode> {
    examples::show_warnings();
    let Options { snapshot, walkers, rounds, save_every } = Options::parse();
    let must_exit = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register(signal, must_exit.clone())?;
    }

    let rt = Runtime::new()?;
    let (mut states, mut places) = (rt.zeros(walkers as usize)?, rt.zeros(walkers as usize)?);
    let mut launch = random_walks_task(&mut states, &mut places, rounds);
    if snapshot.try_exists()? {
        launch = launch.restore(&snapshot)?;
        println!("resuming from {}", snapshot.display());
    } else {
        println!("starting afresh");
    }
    let task = rt.submit(launch)?;

    let mut last_save = Instant::now();
    while !task.is_finished() {
        std::thread::sleep(Duration::from_millis(20));
        let is_last = must_exit.load(Ordering::Relaxed);
        if is_last || last_save.elapsed().as_secs() >= save_every {
            task.suspend()?;
            if task.is_finished() {
                break;
            }
            task.snapshot(&snapshot)?;
            println!("saved to {}", snapshot.display());
            if is_last {
                return Ok(SAVED.into());
            }
            task.resume()?;
            last_save = Instant::now();
        }
    }
    println!("mean squared distance: {}", task.wait()? as f64 / f64::from(walkers));
    if snapshot.try_exists()? {
        std::fs::remove_file(&snapshot)?;
    }
    Ok(ExitCode::SUCCESS)
}
