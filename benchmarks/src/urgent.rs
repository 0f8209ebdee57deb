//! Urgent tasks beside any kernel.

use crate::bench::{Bench, elapsed, microseconds, percentile};
use crate::line::{Line, Table};
use anyhow::{Context, Result};
use kernel_runtime::Error;
use kernel_runtime::prelude::*;
use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

#[kernel]
fn tick(count: &mut [u32]) {
    #[parallel]
    for count in count {
        *count += 1;
    }
}

pub type Trials = (usize, Range<u64>);

/// What came of some urgent tasks.
pub struct Interrupted {
    /// Of each, from `submit` to `wait`, in microseconds.
    pub latencies: Vec<f64>,
    /// The microseconds for each of the other tasks, apart from the urgent ones' time on the device.
    pub each: f64,
}

impl Bench {
    /// How many urgent tasks give a latency, and the microseconds between them.
    pub fn trials(&self) -> Trials {
        (self.size(300, 3), 200..500)
    }

    /// Their latencies, and their time on the device. Unless they `are_real`, it only waits as long.
    pub fn urgent_tasks(
        &self,
        (trials, apart): Trials,
        are_real: bool,
    ) -> Result<(Vec<f64>, Duration), Error> {
        let (mut count, mut generator) = (self.rt.zeros(1)?, fastrand::Rng::with_seed(1));
        self.rt.submit(tick_task(&mut count).priority(0))?.wait()?;
        let (mut latencies, mut busy) = (Vec::new(), Duration::ZERO);
        for _ in 0..trials {
            std::thread::sleep(Duration::from_micros(generator.u64(apart.clone())));
            let run = || {
                let task = self.rt.submit(tick_task(&mut count).priority(0))?;
                task.wait().map(|()| busy += task.stats().device_time)
            };
            latencies.extend(are_real.then(|| elapsed(run)).transpose()?);
        }
        Ok((latencies, busy))
    }

    /// Keeps the device busy with what `submit` gives, for as long as [`Self::urgent_tasks`] takes.
    pub fn interrupted<R>(
        &self,
        trials: Trials,
        are_real: bool,
        mut submit: impl FnMut() -> Result<Task<R>, Error>,
    ) -> Result<Interrupted> {
        let (started, mut queued, mut submitted) = (Instant::now(), VecDeque::new(), 0);
        std::thread::scope(|scope| {
            let urgent = scope.spawn(|| self.urgent_tasks(trials, are_real));
            while !urgent.is_finished() {
                if queued.len() < 3 {
                    queued.push_back(submit()?);
                    submitted += 1;
                } else {
                    queued.pop_front().map(|task: Task<R>| task.wait()).transpose()?;
                }
            }
            let (latencies, busy) = urgent.join().ok().context("the urgent thread panicked")??;
            queued.iter().try_for_each(|task| task.wait().map(drop))?;
            Ok(Interrupted { latencies, each: microseconds(started.elapsed() - busy) / f64::from(submitted) })
        })
    }

    /// The latencies of urgent tasks at random moments.
    pub fn beside<R>(&self, submit: impl FnMut() -> Result<Task<R>, Error>) -> Result<Vec<f64>> {
        Ok(self.interrupted(self.trials(), true, submit)?.latencies)
    }
}

/// The line for the worst of a row's kernels, if it has any.
pub fn line(row: &str, kernels: Vec<Vec<f64>>) -> Option<Line> {
    let tail = |latencies: &Vec<f64>| percentile(latencies.clone(), 99);
    let worst = kernels.into_iter().max_by(|a, b| tail(a).total_cmp(&tail(b)))?;
    let line = Line::new(Table::Beside, &format!("beside {row}"), "us", tail(&worst));
    Some(line.note(format!("p50 {:.0}", percentile(worst, 50))))
}
