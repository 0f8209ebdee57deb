//! Ten times the tasks or buffers may take at most fifteen times the steps.

use crate::*;
use std::time::Duration;

#[derive(Default)]
struct Bench {
    scheduler: Scheduler,
    submitted: u64,
    running: Option<(TaskId, LaunchId)>,
}

impl Bench {
    fn send(&mut self, event: Event<'_>) {
        let mut commands = Vec::new();
        self.scheduler.handle(Duration::ZERO, event, &mut commands);
        for command in commands {
            if let Command::Launch { task, launch, .. } = command {
                self.running = Some((task, launch));
            }
        }
    }

    fn submit(&mut self, priority: u8, reads: &[u64], writes: &[u64]) -> TaskId {
        let access = |writes| move |&buffer: &u64| Access { buffer: BufferId(buffer), writes };
        let accesses: Vec<_> =
            reads.iter().map(access(false)).chain(writes.iter().map(access(true))).collect();
        let (task, choices) = (TaskId(self.submitted), &[Choice { device: 0, estimate: None }]);
        self.submitted += 1;
        self.send(Event::Submit(Submission {
            task,
            priority,
            kernel: KernelId(0),
            accesses: &accesses,
            choices,
        }));
        task
    }

    fn finish_one(&mut self) {
        let (task, launch) = self.running.take().expect("a task is running");
        self.send(Event::Ended { task, launch, end: End::Done });
    }

    fn running_priority(&self) -> Option<u8> {
        self.scheduler.priority(self.running?.0)
    }
}

#[track_caller]
fn assert_linear(name: &str, story: impl Fn(&mut Bench, u64)) {
    let [small, large] = [200, 2000].map(|size| {
        let scheduler = Scheduler::new(&[DeviceSpec::new(1, Reconfiguration::None)], Policy::default());
        let mut bench = Bench { scheduler, ..Bench::default() };
        story(&mut bench, size);
        while bench.scheduler.unfinished() > 0 {
            bench.finish_one();
        }
        assert!(bench.scheduler.chains.is_empty());
        bench.scheduler.steps.get()
    });
    assert!(large <= 15 * small, "{name}: {small} steps, and then {large}");
}

/// Submits one link of a line of tasks, and gives the buffer with its result. All begin from buffers 0 and 1.
type Link = fn(&mut Bench, u64) -> u64;

fn link(bench: &mut Bench, reads: &[u64], write: u64) -> u64 {
    bench.submit(128, reads, &[write]);
    write
}

const SHAPES: [(&str, Link); 6] = [
    ("one buffer", |bench, _| link(bench, &[], 0)),
    ("two in turn", |bench, index| link(bench, &[index % 2], 1 - index % 2)),
    ("a new buffer each", |bench, index| link(bench, &[index + 1], index + 2)),
    ("two shared inputs", |bench, index| link(bench, &[0, 1, index + 1], index + 2)),
    ("readers between writers", |bench, _| {
        (0..20).for_each(|_| _ = bench.submit(128, &[0], &[]));
        link(bench, &[], 0)
    }),
    ("forks that join", |bench, index| {
        let [left, right] = [2, 3].map(|side| link(bench, &[0], 2 * index + side));
        link(bench, &[left, right], 0)
    }),
];

#[test]
fn urgent_tasks_come_and_go_behind_a_long_line() {
    for (name, add_link) in SHAPES {
        for writes in [false, true] {
            assert_linear(name, |bench, size| {
                (0..2).for_each(|buffer| _ = link(bench, &[], buffer));
                let result = [(0..size).map(|index| add_link(bench, index)).last().unwrap()];
                let (read, written) = result.split_at(usize::from(!writes));
                for round in 0..size {
                    let urgent = [7, 3].map(|priority| bench.submit(priority, read, written));
                    // The first task may be one that the line does not wait for.
                    assert!(round < 4 || bench.running_priority() == Some(3), "{name}");
                    urgent.into_iter().for_each(|task| bench.send(Event::Cancel(task)));
                    assert_eq!(bench.running_priority(), Some(128), "{name}");
                    if round % 2 == 0 {
                        bench.finish_one();
                    }
                }
            });
        }
    }
}

#[test]
fn tasks_with_many_buffers_share_and_inherit() {
    assert_linear("many buffers", |bench, size| {
        let buffers: Vec<u64> = (0..size).collect();
        (0..2).for_each(|_| _ = bench.submit(128, &buffers, &[size]));
        bench.submit(0, &[], &buffers);
        assert_eq!(bench.running_priority(), Some(0));
    });
    assert_linear("behind many buffers", |bench, size| {
        bench.submit(128, &[], &Vec::from_iter(0..size));
        for buffer in 0..size {
            let urgent = bench.submit(0, &[], &[buffer]);
            assert_eq!(bench.running_priority(), Some(0));
            bench.send(Event::Cancel(urgent));
        }
    });
}
