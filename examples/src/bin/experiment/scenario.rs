//! One cell of the experiment's grid, and what happened in it.

use crate::workload::{self, Task};
use clap::ValueEnum;
use kernel_scheduler::Policy;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Reconfiguration {
    Partial,
    Full,
}

/// The machine and its policy: what the figures compare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setup {
    /// `None` for a live device that has no regions.
    pub fabric: Option<(usize, Reconfiguration)>,
    pub policy: Policy,
}

impl std::fmt::Display for Setup {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some((regions, reconfiguration)) = self.fabric {
            let plural = if regions == 1 { "" } else { "s" };
            let kind = if reconfiguration == Reconfiguration::Full { "full" } else { "partial" };
            write!(formatter, "{regions} region{plural}, {kind}, ")?;
        }
        formatter.write_str(if self.policy.preemption { "preemptive" } else { "not preemptive" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scenario {
    pub setup: Setup,
    pub task_count: usize,
    pub window: Duration,
    /// The images' height and width.
    pub size: usize,
    /// Whether the workload has the two faults of the authors' program.
    pub as_published: bool,
}

impl Scenario {
    pub fn tasks(&self, seed: u32) -> Vec<Task> {
        let generate = if self.as_published { workload::generate_as_published } else { workload::generate };
        generate(seed, self.task_count, self.window)
    }
}

/// What happened with one seed. Times count from the start of the arrival window.
pub struct Timeline {
    pub seed: u32,
    pub tasks: Vec<Served>,
    pub spans: Vec<Span>,
    pub slots: Vec<String>,
    pub loads: usize,
}

#[derive(Clone, Copy)]
pub struct Served {
    pub task: Task,
    /// When its kernel first executed.
    pub started: Duration,
    pub finished: Duration,
}

/// A stretch of one slot's time.
pub struct Span {
    pub slot: usize,
    pub start: Duration,
    pub end: Duration,
    pub activity: Activity,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Load,
    Run { task: usize, preempted: bool },
}

impl Timeline {
    pub fn length(&self) -> Duration {
        self.tasks.iter().map(|served| served.finished).max().unwrap_or_default()
    }

    /// Tasks a second.
    pub fn throughput(&self) -> f64 {
        self.tasks.len() as f64 / self.length().as_secs_f64()
    }

    /// The paper's service time: seconds from arrival to first execution. `None` if no task has this priority.
    pub fn mean_wait(&self, priority: u8) -> Option<f64> {
        let tasks = self.tasks.iter().filter(|served| served.task.priority == priority);
        mean(tasks.map(|served| served.started.saturating_sub(served.task.arrival).as_secs_f64()))
    }

    /// Seconds from arrival to finish.
    pub fn mean_turnaround(&self) -> Option<f64> {
        mean(
            self.tasks.iter().map(|served| served.finished.saturating_sub(served.task.arrival).as_secs_f64()),
        )
    }

    pub fn preemptions(&self) -> usize {
        self.spans
            .iter()
            .filter(|span| matches!(span.activity, Activity::Run { preempted: true, .. }))
            .count()
    }
}

/// A scenario with a timeline for each seed.
pub struct Results {
    pub scenario: Scenario,
    pub timelines: Vec<Timeline>,
}

impl Results {
    /// The mean over the seeds that have the measure, or NaN.
    pub fn mean<T: Into<Option<f64>>>(&self, measure: impl Fn(&Timeline) -> T) -> f64 {
        mean(self.timelines.iter().filter_map(|timeline| measure(timeline).into())).unwrap_or(f64::NAN)
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0u32), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
