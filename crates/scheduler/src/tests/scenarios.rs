//! Small stories with exact answers: the policies, placement, and very long queues.

use super::workload::micros;
use crate::*;

/// A scheduler whose commands are read as text.
struct Story {
    scheduler: Scheduler,
    now: u64,
    load_time: u64,
    launches: FxHashMap<u64, LaunchId>,
}

impl Story {
    fn new(devices: &[DeviceSpec], policy: Policy) -> Self {
        Self {
            scheduler: Scheduler::new(devices, policy),
            now: 0,
            load_time: 0,
            launches: FxHashMap::default(),
        }
    }

    fn on_plain_devices(count: usize) -> Self {
        Self::new(&vec![DeviceSpec::new(1, Reconfiguration::None); count], Policy::default())
    }

    /// Loads succeed before any other event.
    fn send(&mut self, event: Event<'_>) -> String {
        let mut commands = Vec::new();
        self.scheduler.handle(micros(self.now), event, &mut commands);
        let describe = |command| match command {
            Command::Launch { task, launch, device, slot } => {
                self.launches.insert(task.0, launch);
                format!("launch {} on {device}.{slot}", task.0)
            }
            Command::Load { device, launch, .. } => {
                self.now += self.load_time;
                format!("load, {}", self.send(Event::Loaded { device, launch, succeeded: true }))
            }
            Command::Stop { task, .. } => format!("stop {}", task.0),
            Command::Finished { task, outcome } => format!("{} {outcome:?}", task.0),
            other => format!("{other:?}"),
        };
        commands.into_iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    fn submit_with(
        &mut self,
        task: u64,
        priority: u8,
        kernel: u64,
        accesses: &[Access],
        on: &[Choice],
    ) -> String {
        let (task, kernel) = (TaskId(task), KernelId(kernel));
        self.send(Event::Submit(Submission { task, priority, kernel, accesses, choices: on }))
    }

    fn submit(&mut self, task: u64, priority: u8, on: &[Choice]) -> String {
        self.submit_with(task, priority, 0, &[], on)
    }

    fn end(&mut self, task: u64, end: End) -> String {
        self.send(Event::Ended { task: TaskId(task), launch: self.launches[&task], end })
    }
}

const STOPPED: End = End::Stopped { progressed: true, was_reset: false };

fn on(device: usize) -> Choice {
    Choice { device, estimate: None }
}

fn takes(device: usize, time: u64) -> Choice {
    Choice { device, estimate: Some(micros(time)) }
}

#[test]
fn without_estimates_a_task_keeps_to_its_best_device() {
    let mut story = Story::on_plain_devices(2);
    assert_eq!(story.submit(1, 9, &[on(0), on(1)]), "launch 1 on 0.0");
    assert_eq!(story.submit(2, 9, &[on(0), on(1)]), "");
    assert_eq!(story.submit(3, 0, &[on(0), on(1)]), "stop 1");
    assert_eq!(story.send(Event::DeviceLost(0)), "1 DeviceLost(0), launch 3 on 1.0");
}

#[test]
fn a_slow_device_is_used_once_the_wait_is_longer() {
    let mut story = Story::on_plain_devices(2);
    let choices = [takes(0, 10), takes(1, 205)];
    assert_eq!(story.submit(1, 9, &choices), "launch 1 on 0.0");
    assert_eq!(story.submit(2, 9, &choices), "WakeAt(1ms)");
    for task in 3..=20 {
        assert_eq!(story.submit(task, 9, &choices), "");
    }
    assert_eq!(story.submit(21, 9, &choices), "launch 21 on 1.0");
}

#[test]
fn an_idle_twin_is_better_than_a_victim() {
    let mut story = Story::on_plain_devices(2);
    story.submit(1, 9, &[on(0)]);
    assert_eq!(story.submit(2, 0, &[takes(0, 10), takes(1, 10)]), "launch 2 on 1.0");
}

#[test]
fn a_victim_moves_only_if_it_finishes_sooner() {
    for (elsewhere, expected) in
        [(149, "launch 2 on 0.0, launch 1 on 1.0"), (151, "launch 2 on 0.0, WakeAt(1ms)")]
    {
        let mut story = Story::on_plain_devices(2);
        story.submit(1, 9, &[on(0), on(1)]);
        assert_eq!(story.submit(2, 0, &[takes(0, 100)]), "stop 1");
        story.send(Event::Place { task: TaskId(1), choices: &[takes(0, 50), takes(1, elsewhere)] });
        assert_eq!(story.end(1, STOPPED), expected);
    }
}

#[test]
fn a_load_counts_against_a_move() {
    for (kernel, load_time, expected) in
        [(1, 500, "launch 3 on 1.0"), (2, 139, "load, launch 3 on 1.0"), (2, 141, "WakeAt(1.141ms)")]
    {
        let devices = [Reconfiguration::None, Reconfiguration::Partial].map(|kind| DeviceSpec::new(1, kind));
        let mut story = Story { load_time, ..Story::new(&devices, Policy::default()) };
        story.submit_with(1, 9, 1, &[], &[on(1)]);
        story.end(1, End::Done);
        story.submit(2, 9, &[takes(0, 100)]);
        assert_eq!(story.submit_with(3, 9, kernel, &[], &[takes(0, 50), takes(1, 10)]), expected);
    }
}

#[test]
fn a_task_leaves_an_overdue_run_without_any_other_event() {
    let mut story = Story::on_plain_devices(2);
    story.submit(1, 9, &[takes(0, 1000)]);
    assert_eq!(story.submit(2, 9, &[takes(0, 1000), takes(1, 6000)]), "WakeAt(4ms)");
    story.now = 4000;
    assert_eq!(story.send(Event::Tick), "WakeAt(6ms)");
    story.now = 6000;
    assert_eq!(story.send(Event::Tick), "launch 2 on 1.0");
}

#[test]
fn the_least_urgent_task_is_the_victim() {
    let mut story = Story::new(&[DeviceSpec::new(3, Reconfiguration::None)], Policy::default());
    for (task, priority) in [(1, 5), (2, 9), (3, 7)] {
        story.submit(task, priority, &[on(0)]);
    }
    assert_eq!(story.submit(4, 0, &[on(0)]), "stop 2");
    assert_eq!(story.submit(5, 6, &[on(0)]), "stop 3");
    assert_eq!(story.submit(6, 5, &[on(0)]), "");
}

#[test]
fn a_slot_that_holds_the_kernel_is_preferred_by_choice() {
    for (prefer_loaded, expected) in [(true, "launch 3 on 0.1"), (false, "load, launch 3 on 0.0")] {
        let policy = Policy { prefer_loaded, ..Policy::default() };
        let mut story = Story::new(&[DeviceSpec::new(2, Reconfiguration::Partial)], policy);
        story.submit_with(1, 9, 10, &[], &[on(0)]);
        story.submit_with(2, 9, 20, &[], &[on(0)]);
        story.end(1, End::Done);
        story.end(2, End::Done);
        assert_eq!(story.submit_with(3, 9, 20, &[], &[on(0)]), expected);
    }
}

#[test]
fn a_task_about_to_finish_is_spared_until_it_is_overdue() {
    let policy = Policy { nearly_finished: micros(10), ..Policy::default() };
    let mut story = Story::new(&[DeviceSpec::new(1, Reconfiguration::None)], policy);
    story.submit(1, 9, &[takes(0, 100)]);
    story.now = 95;
    assert_eq!(story.submit(2, 0, &[on(0)]), "WakeAt(110µs)");
    story.now = 110;
    assert_eq!(story.send(Event::Tick), "stop 1");
}

#[test]
fn without_preemption_a_full_load_gives_evicted_tasks_their_slots_back() {
    let device = DeviceSpec { loaded: Some(KernelId(0)), ..DeviceSpec::new(2, Reconfiguration::Full) };
    let mut story = Story::new(&[device], Policy { preemption: false, ..Policy::default() });
    story.submit(1, 9, &[on(0)]);
    assert_eq!(story.submit_with(2, 0, 7, &[], &[on(0)]), "stop 1");
    assert_eq!(story.submit_with(3, 0, 7, &[], &[on(0)]), "");
    assert_eq!(story.end(1, STOPPED), "load, launch 1 on 0.0, launch 2 on 0.1");
}

/// Anything quadratic or recursive would not come back from this.
#[test]
fn very_long_lines_on_one_buffer_inherit_and_unwind() {
    const TASKS: u64 = 100_000;
    for writers_one_in in [1, 3, TASKS / 2] {
        let mut story = Story::on_plain_devices(1);
        let access = |writes| [Access { buffer: BufferId(0), writes }];
        for task in 0..TASKS {
            story.submit_with(task, 128, 0, &access(task % writers_one_in == 0), &[on(0)]);
        }
        story.submit_with(TASKS, 0, 0, &access(true), &[on(0)]);
        assert_eq!(story.scheduler.priority(TaskId(0)), Some(0));
        for task in (1..=TASKS).rev() {
            story.send(Event::Cancel(TaskId(task)));
        }
        assert_eq!(story.scheduler.priority(TaskId(0)), Some(128));
        story.end(0, End::Done);
        assert_eq!(story.scheduler.unfinished(), 0);
    }
}

#[test]
fn an_urgent_task_starts_beside_its_victim_which_keeps_its_place() {
    let device = DeviceSpec { has_spare: true, ..DeviceSpec::new(1, Reconfiguration::None) };
    let (mut story, on) = (Story::new(&[device], Policy::default()), &[Choice { device: 0, estimate: None }]);
    assert_eq!(story.submit(0, 200, on), "launch 0 on 0.0");
    assert_eq!(story.submit(1, 200, on), "");
    assert_eq!(story.submit(2, 100, on), "stop 0, launch 2 on 0.1");
    assert_eq!(story.end(2, End::Done), "2 Done");
    assert_eq!(story.submit(3, 100, on), "launch 3 on 0.1");
    assert_eq!(story.submit(4, 0, on), "stop 3");
    assert_eq!(story.end(0, STOPPED), "launch 4 on 0.0");
    assert_eq!(story.end(3, STOPPED), "");
    assert_eq!(story.end(4, End::Done), "4 Done, launch 3 on 0.1");
    assert_eq!(story.end(3, End::Done), "3 Done, launch 0 on 0.0");
}
