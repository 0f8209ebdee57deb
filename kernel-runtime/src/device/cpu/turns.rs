//! Decides whether one thread runs a loop or all do, where that makes its updates atomic. Threads that fight over a few cache
//! lines are many times slower than one alone, and nothing but a trial tells.
//!
//! The two take turns. The slower gets only brief ones, in case the data or the machine's load has changed.

use std::time::{Duration, Instant};

/// The brief turns of one thread, and of all. The latter leaves time to wake them.
const BRIEF: [Duration; 2] = [Duration::from_micros(25), Duration::from_micros(300)];
/// Later brief turns grow with the long ones. A thread must first win its cache lines back from the others.
const BRIEF_SHARE: u32 = 128;
const FIRST_LONG: Duration = Duration::from_millis(3);
const GROWTH: u32 = 4;
/// One thread must be this much faster, since it has more to lose by a wrong guess.
const MARGIN: f64 = 1.2;
/// With fewer iterations for each thread, even a brief turn alone could take a large share of the time.
pub(super) const FEWEST_ITERATIONS: u64 = 64;

/// Calls `run` with whether all threads work, and for how long, until it gives `None` in place of the iterations that it ran.
pub(super) fn take(mut run: impl FnMut(bool, Duration) -> Option<u64>) {
    take_by(|together, length| {
        let began = Instant::now();
        run(together, length).map(|iterations| iterations as f64 / began.elapsed().as_secs_f64())
    });
}

/// The same, where `speed` gives the iterations in a second.
fn take_by(mut speed: impl FnMut(bool, Duration) -> Option<f64>) -> Option<()> {
    let (mut speeds, mut long, mut on_trial) = ([speed(false, BRIEF[0])?, 0.0], FIRST_LONG, 1);
    loop {
        speeds[on_trial] = speed(on_trial == 1, BRIEF[on_trial].max(long / BRIEF_SHARE))?;
        let faster = usize::from(MARGIN * speeds[1] >= speeds[0]);
        long = if faster == on_trial { FIRST_LONG } else { long };
        speeds[faster] = speed(faster == 1, long)?;
        (long, on_trial) = (long.saturating_mul(GROWTH), 1 - faster);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of a simulated second in which all threads work. `together` gives their speed at a time, and one's is 1.
    fn share(together: impl Fn(f64) -> f64) -> f64 {
        let mut times = [0.0; 2];
        take_by(|is_together, length| {
            let now = times[0] + times[1];
            times[usize::from(is_together)] += length.as_secs_f64().min(1.0 - now);
            (now < 1.0).then(|| if is_together { together(now) } else { 1.0 })
        });
        times[1]
    }

    #[test]
    fn the_faster_gets_nearly_all_the_time() {
        assert!(share(|_| 8.0) > 0.96);
        assert!(share(|_| 0.1) < 0.04);
    }

    #[test]
    fn a_slow_start_of_the_workers_is_soon_made_good() {
        assert!(share(|now| if now < 0.001 { 0.1 } else { 8.0 }) > 0.95);
    }
}
