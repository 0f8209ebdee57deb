//! Measured run times, from which the scheduler is told where a task would finish soonest.

use super::open_device::OpenDevice;
use crate::work::Work;
use kernel_abi::ParameterKind;
use kernel_scheduler::Choice;
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::Hasher;
use std::time::Duration;

/// When there are this many exact measurements, they are forgotten and gathered afresh.
const MAX_SHAPES: usize = 4096;
/// The most buffers of a task whose transfers are looked at.
const SAMPLED_BUFFERS: usize = 64;
/// Given to identical devices before anything is measured, so that tasks spread over them.
const TWIN_ESTIMATE: Duration = Duration::from_millis(10);

/// What a run time is taken to depend on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct JobSize {
    kernels: u64,
    /// A hash of the kernels, lengths and integer arguments.
    exact: u64,
    bytes: u64,
}

impl JobSize {
    pub(super) fn of(work: &Work) -> Self {
        let (mut kernels, mut exact) = (FxHasher::default(), FxHasher::default());
        for step in &work.steps {
            kernels.write_u64(step.kernel.key());
            for (parameter, &argument) in step.kernel.info().parameters.iter().zip(&step.arguments) {
                if !matches!(parameter.kind, ParameterKind::Scalar { ty, .. } if ty.is_float()) {
                    exact.write_u64(argument);
                }
            }
        }
        exact.write_u64(kernels.finish());
        let bytes = work.buffers.iter().fold(1u64, |sum, used| sum.saturating_add(used.storage.bytes as u64));
        Self { kernels: kernels.finish(), exact: exact.finish(), bytes }
    }
}

/// What a task has run so far: a time for each class of device.
#[derive(Debug, Default)]
pub(super) struct Spent(Vec<(usize, Duration)>);

impl Spent {
    pub(super) fn add(&mut self, class: usize, time: Duration) {
        match self.0.iter_mut().find(|(known, _)| *known == class) {
            Some((_, total)) => *total += time,
            None => self.0.push((class, time)),
        }
    }
}

/// Whole-run times in seconds, keyed by a hash and a class of device.
#[derive(Debug, Default)]
pub(super) struct Speeds {
    exact: FxHashMap<(u64, usize), f64>,
    /// The size and time of the largest run of these kernels, from which other sizes are scaled.
    largest: FxHashMap<(u64, usize), (u64, f64)>,
}

impl Speeds {
    /// Learns from a task that ran from its start to its end, if it did so on one class of device.
    pub(super) fn record(&mut self, shape: JobSize, spent: &Spent) {
        let [(class, time)] = spent.0[..] else { return };
        if self.exact.len() + self.largest.len() >= MAX_SHAPES {
            *self = Self::default();
        }
        let seconds = time.as_secs_f64();
        // A slow run may have waited for a driver's compiler, so a faster one replaces it at once.
        let known = self.exact.entry((shape.exact, class)).or_insert(seconds);
        *known = seconds.min(0.75 * *known + 0.25 * seconds);
        let largest = self.largest.entry((shape.kernels, class)).or_default();
        if shape.bytes >= largest.0 {
            *largest = (shape.bytes, *known);
        }
    }

    fn whole_run(&self, shape: JobSize, class: usize) -> Option<f64> {
        self.exact.get(&(shape.exact, class)).copied().or_else(|| {
            let (bytes, seconds) = self.largest.get(&(shape.kernels, class))?;
            Some(seconds * shape.bytes as f64 / *bytes as f64)
        })
    }

    /// How much of a whole run is left. A task that has outrun its estimate is taken to be half way.
    fn share_left(&self, shape: JobSize, spent: &Spent) -> f64 {
        let share =
            |&(class, time): &(usize, Duration)| Some(time.as_secs_f64() / self.whole_run(shape, class)?);
        let done: f64 = spent.0.iter().filter_map(share).sum();
        if done < 1.0 { 1.0 - done } else { done }
    }

    /// Fills in how long the rest of the task would take on each of its devices, transfers included.
    pub(super) fn estimate(
        &self,
        devices: &[OpenDevice],
        (work, shape, spent): (&Work, JobSize, &Spent),
        choices: &mut [Choice],
    ) {
        let left = self.share_left(shape, spent);
        let best_class = devices[choices[0].device].class;
        let twins = choices.iter().filter(|choice| devices[choice.device].class == best_class).count() > 1;
        let unmeasured = self.whole_run(shape, best_class).is_none();
        for choice in choices {
            let device = &devices[choice.device];
            let run = if twins && unmeasured {
                (device.class == best_class).then_some(TWIN_ESTIMATE)
            } else {
                let whole = self.whole_run(shape, device.class);
                whole.and_then(|seconds| Duration::try_from_secs_f64((seconds * left).min(1e9)).ok())
            };
            choice.estimate = run.map(|run| run.saturating_add(transfer_cost(work, shape, device.place)));
        }
    }
}

/// How long bringing the buffers to `place` is expected to take. Each stop asks anew, so many are judged by a few.
fn transfer_cost(work: &Work, shape: JobSize, place: usize) -> Duration {
    let sample = work.buffers.iter().step_by(work.buffers.len().div_ceil(SAMPLED_BUFFERS).max(1));
    let (seconds, bytes) = sample.fold((0.0, 1.0), |(seconds, bytes), used| {
        (seconds + used.storage.transfer_cost(place).as_secs_f64(), bytes + used.storage.bytes as f64)
    });
    Duration::from_secs_f64((seconds * shape.bytes as f64 / bytes).min(1e9))
}
