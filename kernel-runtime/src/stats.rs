//! What a task reports about itself.

use std::time::Duration;

/// Where a task's time has gone. A run is counted when it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// How often it was stopped in mid-run: for a more urgent task, a reconfiguration, a suspension or a move.
    pub preemptions: u32,
    /// How often it went on running on another device.
    pub migrations: u32,
    /// The time from submission until it first had a slot; `None` until then.
    pub first_wait: Option<Duration>,
    /// All the time without a slot: behind other tasks, during loads, and while suspended.
    pub waiting: Duration,
    /// The time spent allocating its buffers and bringing them to its devices.
    pub transfer: Duration,
    /// The size of those transfers.
    pub transferred_bytes: u64,
    /// The time spent running, by the host's clock.
    pub run: Duration,
    /// The time spent running, by the device's own clock where it has one.
    pub device_time: Duration,
    /// The time from the latest request to stop until it had stopped in mid-run.
    pub last_stop_latency: Option<Duration>,
    /// The clock cycles that it has run for on `fpga-sim`.
    pub cycles: u64,
    /// The cycles from the latest request to stop there until it had stopped in mid-run.
    pub last_stop_cycles: Option<u64>,
}

/// How far a task has come in the parallel loop that it is in.
///
/// A kernel with several parallel loops, or with one inside a sequential loop, counts from zero in each. In a long
/// sequential `for` loop the numbers are its counter and its end. They are zero until it has come to a loop, and
/// they are equal and not zero once the task has succeeded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The iterations known to have finished.
    pub finished: u64,
    /// The loop's iterations.
    pub total: u64,
}

impl Progress {
    /// The finished share, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        self.finished as f64 / self.total.max(1) as f64
    }
}
