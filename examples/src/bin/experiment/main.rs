//! The scheduling experiment of Rodriguez-Canal et al., in virtual time or live. See `docs/guide/experiment.md`.

mod figures;
mod live;
mod options;
mod policies;
mod published;
mod reproduce;
mod scenario;
mod virtual_time;
mod workload;

use anyhow::{Context, Result};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use options::Options;
use scenario::{Results, Timeline};

const SIMULATED: &str = "simulated FPGA, virtual time";

fn main() -> Result<()> {
    examples::show_warnings();
    let options = Options::parse();
    if let Some(folder) = &options.figures {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    if options.policies {
        policies::print(&options.scenarios(), &options.seeds());
        return Ok(());
    }
    let (results, source) = if options.reproduce {
        let cells = reproduce::cells();
        if let Some(path) = &options.csv {
            std::fs::write(path, reproduce::csv(&cells))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        reproduce::print(&cells);
        (reproduce::two_region_results(), SIMULATED.to_owned())
    } else {
        let (results, source) = run_grid(&options)?;
        print(&results, &source);
        if options.live {
            println!("Every image equals the plain function's.");
        }
        (results, source)
    };
    options.figures.map_or(Ok(()), |folder| figures::write(&folder, &results, &source))
}

/// Also says where the results were measured.
fn run_grid(options: &Options) -> Result<(Vec<Results>, String)> {
    let (scenarios, seeds) = (options.scenarios(), options.seeds());
    let progress = ProgressBar::new(scenarios.iter().map(|it| (it.task_count * seeds.len()) as u64).sum());
    progress.set_style(ProgressStyle::with_template("{bar:40} {pos}/{len} tasks, about {eta} left")?);
    let mut source = SIMULATED.to_owned();
    let mut results = Vec::new();
    for scenario in scenarios {
        let mut timelines = Vec::new();
        for &seed in &seeds {
            if options.live {
                let (timeline, device) = live::run(&scenario, seed, &progress)?;
                timelines.push(timeline);
                source = device;
            } else {
                timelines.push(virtual_time::run(&scenario, seed));
                progress.inc(scenario.task_count as u64);
            }
        }
        results.push(Results { scenario, timelines });
    }
    progress.finish_and_clear();
    Ok((results, source))
}

fn print(results: &[Results], source: &str) {
    let (task_count, seeds) = (results[0].scenario.task_count, results[0].timelines.len());
    println!("{task_count} tasks; seeds averaged: {seeds}; {source}. Waits are in seconds, by priority.");
    let waits = (0..workload::PRIORITIES).map(|priority| format!("{:>9}", format!("wait {priority}")));
    let waits: String = waits.collect();
    println!(
        "{:>5}{:>8}  {:34}{:>9}{waits}{:>7}{:>10}",
        "size", "window", "setup", "tasks/s", "loads", "preempted"
    );
    for results in results {
        let waits =
            (0..workload::PRIORITIES).map(|priority| results.mean(|timeline| timeline.mean_wait(priority)));
        let waits =
            waits.map(|wait| if wait.is_nan() { format!("{:>9}", "-") } else { format!("{wait:>9.4}") });
        println!(
            "{:>5}{:>8.1?}  {:34}{:>9.3}{}{:>7.1}{:>10.1}",
            results.scenario.size,
            results.scenario.window,
            results.scenario.setup.to_string(),
            results.mean(Timeline::throughput),
            waits.collect::<String>(),
            results.mean(|timeline| timeline.loads as f64),
            results.mean(|timeline| timeline.preemptions() as f64),
        );
    }
}
