//! Prints the time that one event takes, with short and long queues.

use kernel_scheduler::*;
use std::time::{Duration, Instant};

const TASKS: u64 = 1_000_000;

/// Keeps `queued` tasks unfinished, submitting one as each ends.
fn nanoseconds_per_event(queued: u64, access: impl Fn(u64) -> Access) -> f64 {
    let mut scheduler = Scheduler::new(&[DeviceSpec::new(1, Reconfiguration::None); 2], Policy::default());
    let choices = [Choice { device: 0, estimate: None }, Choice { device: 1, estimate: None }];
    let (mut commands, mut running) = (Vec::new(), None);
    let mut start = Instant::now();
    for index in 0..queued + TASKS {
        if index == queued {
            start = Instant::now();
        }
        if index >= queued {
            let (task, launch) = running.take().expect("a task is always running");
            scheduler.handle(Duration::ZERO, Event::Ended { task, launch, end: End::Done }, &mut commands);
        }
        let (task, kernel, accesses) = (TaskId(index), KernelId(0), &[access(index)]);
        let submission = Submission { task, priority: 128, kernel, accesses, choices: &choices };
        scheduler.handle(Duration::ZERO, Event::Submit(submission), &mut commands);
        for command in commands.drain(..) {
            if let Command::Launch { task, launch, .. } = command {
                running = Some((task, launch));
            }
        }
    }
    start.elapsed().as_nanos() as f64 / (2 * TASKS) as f64
}

fn main() {
    println!(
        "ns an event\n{:>8} {:>12} {:>12} {:>12}",
        "queued", "own buffers", "all readers", "all writers"
    );
    for queued in [1, 1000, 100_000] {
        let own = nanoseconds_per_event(queued, |task| Access { buffer: BufferId(task), writes: true });
        let [readers, writers] = [false, true]
            .map(|writes| nanoseconds_per_event(queued, |_| Access { buffer: BufferId(0), writes }));
        println!("{queued:>8} {own:>12.0} {readers:>12.0} {writers:>12.0}");
    }
}
