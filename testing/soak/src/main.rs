//! The soak test: threads that submit, cancel, suspend, move, save and drop tasks while devices fail.

mod faults;
mod heap;
mod kernels;
mod usage;
mod worker;

use clap::{Parser, value_parser};
use faults::Faults;
use kernel_runtime::{Error, Runtime};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use usage::Usage;
use worker::{Counts, Worker};

/// With no task submitted for this long, something hangs.
const PATIENCE: Duration = Duration::from_secs(120);
/// The most that a runtime without tasks or buffers may hold, however many it has had.
const MOST_KEPT_KIB: usize = 1024;

/// Abuses a series of runtimes, on the devices of KERNEL_DEVICE. It fails on a wrong result, an unexplained error, a
/// hang, or memory, threads, descriptors or processes that grow from one runtime to the next.
#[derive(Parser)]
struct Options {
    /// The tasks to submit in all.
    #[arg(long, default_value_t = 100_000)]
    tasks: u64,
    /// The threads that submit them.
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u64).range(1..=1024))]
    threads: u64,
    /// The runtimes to share them among, one after another. Every second one loses a device.
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u64).range(1..))]
    runtimes: u64,
    /// Fixes what each thread does, but not how the threads interleave.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Exits at the end with tasks in flight, dropping nothing.
    #[arg(long)]
    exit_abruptly: bool,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (options, counts, began) = (Options::parse(), Counts::default(), Instant::now());
    // A worker that panics may leave tasks suspended, which would hang the others.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(1);
    }));
    let devices: Vec<String> = Runtime::new()?.devices().iter().map(ToString::to_string).collect();
    println!("devices: {}", devices.join(", "));
    let losable: Vec<&String> = devices.iter().filter(|device| *device != "cpu").collect();

    std::thread::scope(|scope| {
        let (_alive, ended) = mpsc::channel::<()>();
        let counts = &counts;
        scope.spawn(move || watch(counts, &ended));
        let (mut random, mut baseline) = (fastrand::Rng::with_seed(options.seed), None);
        let mut doomed = losable.iter().cycle();
        for index in 0..options.runtimes {
            let doomed = if index % 2 == 1 { doomed.next().copied() } else { None };
            let kept = abuse_one_runtime(&options, counts, &mut random, doomed)?;
            assert!(kept <= MOST_KEPT_KIB, "the idle runtime held {kept} KiB");
            let Some(usage) = Usage::now() else { continue };
            let tasks = counts.submitted.load(Relaxed);
            println!("{tasks:>7} tasks: the idle runtime held {kept} KiB, and left {usage:?}");
            let baseline = baseline.get_or_insert(usage);
            assert!(usage.is_within(baseline), "it has grown from {baseline:?}");
        }
        Ok::<(), Error>(())
    })?;
    println!("passed in {:.0?}: {counts:#?}", began.elapsed());
    if options.exit_abruptly {
        let rt = Runtime::new()?;
        let _tasks = keep_busy(&rt)?;
        std::process::exit(0);
    }
    Ok(())
}

fn watch(counts: &Counts, ended: &mpsc::Receiver<()>) {
    let mut before = 0;
    while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
        let now = counts.submitted.load(Relaxed);
        assert!(now != before, "it hangs after {now} tasks");
        before = now;
    }
}

/// Gives the KiB that the runtime held once its tasks and buffers were gone.
fn abuse_one_runtime(
    options: &Options,
    counts: &Counts,
    random: &mut fastrand::Rng,
    doomed: Option<&String>,
) -> Result<usize, Error> {
    let held_before = heap::held_kib();
    let tasks = options.tasks.div_ceil(options.runtimes * options.threads);
    let operations = (tasks * options.threads / 4).clamp(1, u32::MAX.into()) as u32;
    let faults = Faults::new(
        random.u64(..),
        doomed.map(|device| (device.clone(), random.u32(operations / 2..=operations))),
    );
    let nearly_finished = Duration::from_micros(if random.bool() { 0 } else { 500 });
    let builder = Runtime::builder().preemption(random.u8(..4) != 0).nearly_finished(nearly_finished);
    let rt = kernel_runtime::__private::faults::build(builder, Faults::hook(&faults))?;

    let folder = tempfile::tempdir().expect("a temporary folder");
    let contents: Vec<u32> = (0..60_000).map(|_| random.u32(..)).collect();
    let shared = rt.buffer(&contents)?;
    std::thread::scope(|scope| {
        for thread in 0..options.threads {
            let snapshot = folder.path().join(thread.to_string());
            let mut worker =
                Worker { rt: &rt, random: random.fork(), counts, shared: (&shared, &contents), snapshot };
            scope.spawn(move || worker.run(tasks));
        }
    });
    assert!(
        rt.devices()
            .iter()
            .all(|device| !device.is_lost() || doomed.is_some_and(|name| name == device.name()))
    );

    drop((shared, contents));
    let kept = heap::held_kib().saturating_sub(held_before);
    let unfinished = keep_busy(&rt)?;
    drop(rt);
    assert!(unfinished.iter().all(|task| task.is_finished()), "dropping the runtime left a task behind");
    let held = &faults.lock().unwrap().held;
    assert!(held.values().all(|&bytes| bytes == 0), "device memory has leaked: {held:?}");
    Ok(kept)
}

/// Starts a very long task on each working device.
fn keep_busy(rt: &Runtime) -> Result<Vec<kernel_runtime::Task<()>>, Error> {
    let mut tasks = Vec::new();
    for device in rt.devices().iter().filter(|device| !device.is_lost()) {
        let task = rt.submit(kernels::churn_task(&mut rt.zeros(1000)?, u32::MAX).on(device))?;
        while task.stats().first_wait.is_none() && !task.is_finished() {
            std::thread::sleep(Duration::from_millis(1));
        }
        tasks.push(task);
    }
    std::thread::sleep(Duration::from_millis(20));
    Ok(tasks)
}
