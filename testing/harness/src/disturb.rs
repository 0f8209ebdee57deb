//! Stopping and moving a running task at random times.

use kernel_runtime::{Device, Progress, Stats, Task};
use std::time::{Duration, Instant};

/// After this many stops the task is left to finish.
const MOST_STOPS: u32 = 8;

/// A [`Task`] without its result's type.
pub(crate) trait Steerable {
    /// Gives `None` once the task has finished.
    fn stop(&self) -> Option<(Stats, Progress, Option<Device>)>;
    fn go_on(&self, device: &Device);
    fn is_over(&self) -> bool;
}

impl<R> Steerable for Task<R> {
    fn stop(&self) -> Option<(Stats, Progress, Option<Device>)> {
        self.suspend().expect("a task can be suspended");
        (!self.is_finished()).then(|| (self.stats(), self.progress(), self.device()))
    }

    fn go_on(&self, device: &Device) {
        self.resume_on(device).expect("a task can be resumed");
    }

    fn is_over(&self) -> bool {
        self.is_finished()
    }
}

/// Moves the task along `route`, round and round, and counts its stops on the first device that came with some of
/// its work done and some left. The pause grows for as long as stops find that the task has not run.
pub(crate) fn disturb(task: &dyn Steerable, route: &[Device], seed: u64) -> u32 {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut pause, mut place, mut preemptions) = (Duration::from_micros(10), 0, 0);
    let (mut stops, mut stops_on_first) = (0, 0);
    while stops < MOST_STOPS {
        wait(task, pause.mul_f64(0.5 + random.f64()));
        let Some((stats, progress, device)) = task.stop() else { break };
        let has_run = std::mem::replace(&mut preemptions, stats.preemptions) < stats.preemptions;
        // A task that has paused runs on to a stop point before it moves.
        let is_leaving = route.len() > 1
            && stops > 0
            && device.as_ref() == Some(&route[(place + route.len() - 1) % route.len()]);
        if has_run && !is_leaving && (progress.total == 0 || progress.finished < progress.total) {
            assert_eq!(device.as_ref(), Some(&route[place]), "the task ran where it was not sent");
            stops += 1;
            stops_on_first += u32::from(place == 0);
            place = (place + 1) % route.len();
        } else {
            pause = pause.mul_f64(1.3);
        }
        task.go_on(&route[place]);
    }
    stops_on_first
}

/// A sleep overshoots by more than a GPU's whole task may take, so the last stretch is spent yielding.
fn wait(task: &dyn Steerable, time: Duration) {
    const SHORTEST_SLEEP: Duration = Duration::from_micros(200);
    let start = Instant::now();
    while let Some(left) = time.checked_sub(start.elapsed()).filter(|_| !task.is_over()) {
        if left > SHORTEST_SLEEP {
            std::thread::sleep(left.min(20 * SHORTEST_SLEEP))
        } else {
            std::thread::yield_now()
        }
    }
}
