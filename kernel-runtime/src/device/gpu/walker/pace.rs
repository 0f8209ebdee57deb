//! Sizes dispatches so that a batch takes about a target time, going by how long earlier batches took.

use std::collections::HashMap;
use std::time::Duration;

/// What is paced: a job's sequential code, or its parallel loop with an index.
pub(super) type Subject = (usize, Option<usize>);

/// A batch that ran fast may have met only cheap iterations, so the next is at most this much larger.
const MOST_GROWTH: f64 = 4.0;

/// Work is counted in *units*: checkpoints for sequential code, and claims for each workgroup in a parallel loop.
/// A dispatch's *load* is the part of the target time that it should take.
pub(super) struct Pace {
    target: Duration,
    /// The units that fill the target time.
    allowances: HashMap<Subject, f64>,
}

/// The paced dispatches of one batch.
#[derive(Default)]
pub(super) struct Forecast {
    /// Each with its allowance at the time.
    subjects: Vec<(Subject, f64)>,
    load: f64,
}

impl Forecast {
    pub fn is_full(&self) -> bool {
        self.load > 0.5
    }
}

impl Pace {
    pub fn new(target: Duration) -> Self {
        Self { target, allowances: HashMap::new() }
    }

    /// The units that one dispatch may have; `first` if nothing has been measured.
    pub fn allowance(&mut self, subject: Subject, first: u32) -> u32 {
        (*self.allowances.entry(subject).or_insert(first.into()) as u32).max(1)
    }

    /// Adds a dispatch that took some of its allowance to a batch.
    pub fn expect(&self, forecast: &mut Forecast, subject: Subject, units: u32) {
        let allowance = self.allowances[&subject];
        forecast.subjects.push((subject, allowance));
        forecast.load += f64::from(units) / allowance;
    }

    /// The units that would fill the target time, if so many took this long.
    pub fn rescaled(&self, units: u32, time: Duration) -> u32 {
        let factor = (self.target.as_secs_f64() / time.as_secs_f64().max(1e-9)).min(MOST_GROWTH);
        ((f64::from(units) * factor) as u32).max(1)
    }

    /// Learns from a batch that did all the work in its forecast.
    pub fn measured(&mut self, forecast: &Forecast, time: Duration) {
        let factor =
            (forecast.load * self.target.as_secs_f64() / time.as_secs_f64().max(1e-9)).min(MOST_GROWTH);
        for &(subject, allowance) in &forecast.subjects {
            self.allowances.insert(subject, (allowance * factor).clamp(1.0, u32::MAX.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dispatches_approach_the_target_from_below_and_follow_a_change_of_cost() {
        let mut pace = Pace::new(Duration::from_micros(200));
        let mut run = |micros_each: u32| {
            let (units, mut forecast) = (pace.allowance((0, Some(0)), 1), Forecast::default());
            pace.expect(&mut forecast, (0, Some(0)), units);
            assert!(forecast.is_full());
            pace.measured(&forecast, Duration::from_micros((units * micros_each).into()));
            units
        };
        let units = [3, 3, 3, 3, 3, 30, 30, 3000, 3000].map(&mut run);
        assert_eq!(units, [1, 4, 16, 64, 66, 66, 6, 6, 1]);
    }
}
