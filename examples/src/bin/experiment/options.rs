//! The command line, and the grid of scenarios that it describes.

use crate::scenario::{Reconfiguration, Scenario, Setup};
use crate::workload;
use clap::builder::RangedU64ValueParser as Ranged;
use clap::{Parser, ValueEnum};
use kernel_scheduler::Policy;
use std::path::PathBuf;
use std::time::Duration;

/// Schedules random blur tasks by priority, as in section 5 of Rodriguez-Canal et al.
///
/// It simulates an FPGA in virtual time unless --live is given. Options that take comma lists form a grid.
#[derive(Parser)]
pub struct Options {
    /// The workloads' seeds [default: the paper's ten]
    #[arg(long, alias = "seed", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(..i64::from(u32::MAX)))]
    seeds: Vec<u32>,
    /// Take this many seeds from the sequence that starts with the paper's ten
    #[arg(long, default_value_t = 10, conflicts_with = "seeds", value_parser = Ranged::<usize>::from(1..=10_000))]
    seed_count: usize,
    /// The number of tasks in a workload
    #[arg(long, default_value_t = 30, value_parser = Ranged::<usize>::from(1..=1_000_000))]
    tasks: usize,
    /// The seconds over which tasks arrive; the paper's busy, medium and idle are 6,30,48
    #[arg(long, value_delimiter = ',', default_value = "6", value_parser = seconds)]
    window: Vec<Duration>,
    /// The images' height and width
    #[arg(long, value_delimiter = ',', default_value = "600", value_parser = Ranged::<usize>::from(1..=16_384))]
    size: Vec<usize>,
    /// The number of reconfigurable regions [default: 2]
    #[arg(long, value_delimiter = ',', value_parser = Ranged::<usize>::from(1..=64))]
    regions: Vec<usize>,
    /// How a region gets another kernel [default: partial]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    reconfiguration: Vec<Reconfiguration>,
    /// Whether an urgent task stops a less urgent one
    #[arg(long, value_delimiter = ',', default_value = "off,on", ignore_case = true)]
    preemption: Vec<Switch>,
    /// Whether to prefer a region that holds the kernel
    #[arg(long, default_value = "on", ignore_case = true)]
    prefer_loaded: Switch,
    /// Do not preempt a task within this many seconds of its end
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    nearly_finished: Duration,
    /// Give the workloads the two faults of the authors' program: clipped seeds and shortened gaps
    #[arg(long)]
    as_published: bool,

    /// Run the real kernels in real time, on the device that KERNEL_DEVICE names or else the best, and check every image
    #[arg(long)]
    pub live: bool,
    /// Measure each policy against using neither
    #[arg(long, conflicts_with_all = ["live", "figures", "preemption", "prefer_loaded", "nearly_finished"])]
    pub policies: bool,
    /// Run the paper's whole grid, and print its Tables 2 to 7 beside ours
    #[arg(long, conflicts_with_all = [
        "seeds", "seed_count", "tasks", "window", "size", "regions", "reconfiguration", "preemption", "prefer_loaded",
        "nearly_finished", "live", "policies",
    ])]
    pub reproduce: bool,
    /// Write those tables as table,row,column,paper,ours
    #[arg(long, value_name = "FILE", requires = "reproduce")]
    pub csv: Option<PathBuf>,
    /// Draw gantt.svg, service-time.svg and throughput.svg in this folder
    #[arg(long, value_name = "FOLDER")]
    pub figures: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Switch {
    On,
    Off,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.0..=1e7).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, from 0 to 10000000".into())
}

impl Options {
    pub fn seeds(&self) -> Vec<u32> {
        if self.seeds.is_empty() {
            workload::seeds().take(self.seed_count).collect()
        } else {
            self.seeds.clone()
        }
    }

    pub fn scenarios(&self) -> Vec<Scenario> {
        let regions = if self.regions.is_empty() { &[2][..] } else { &self.regions };
        let kinds = if self.reconfiguration.is_empty() {
            &[Reconfiguration::Partial][..]
        } else {
            &self.reconfiguration
        };
        let mut fabrics: Vec<_> = regions
            .iter()
            .flat_map(|&regions| kinds.iter().map(move |&kind| Some((regions, kind))))
            .collect();
        if self.live && self.regions.is_empty() && self.reconfiguration.is_empty() {
            fabrics = vec![None];
        }
        let preemption = if self.policies { &[Switch::On][..] } else { &self.preemption };
        let policies = preemption.iter().map(|&preemption| Policy {
            preemption: preemption == Switch::On,
            prefer_loaded: self.prefer_loaded == Switch::On,
            nearly_finished: self.nearly_finished,
            ..Policy::default()
        });
        let setups =
            fabrics.iter().flat_map(|&fabric| policies.clone().map(move |policy| Setup { fabric, policy }));

        let (task_count, as_published) = (self.tasks, self.as_published);
        let mut scenarios = Vec::new();
        for &size in &self.size {
            for &window in &self.window {
                scenarios.extend(setups.clone().map(|setup| Scenario {
                    setup,
                    task_count,
                    window,
                    size,
                    as_published,
                }));
            }
        }
        scenarios
    }
}
