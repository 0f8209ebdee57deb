//! The production scheduler over a simulated FPGA.

use crate::scenario::{Activity, Reconfiguration, Results, Scenario, Served, Span, Timeline};
use crate::workload::Filter;
use kernel_scheduler::{
    Choice, Command, DeviceSpec, End, Event, KernelId, LaunchId, Scheduler, Submission, TaskId,
};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

// These five were fitted to the paper's Tables 2 to 6, in a model of its authors' scheduler.
const GAUSSIAN_PER_PIXEL: Duration = Duration::from_nanos(3410);
const MEDIAN_PASS_PER_PIXEL: Duration = Duration::from_nanos(1835);
pub const PARTIAL_LOAD: Duration = Duration::from_millis(130);
pub const LAUNCH: Duration = Duration::from_millis(59);
const EVICTION: Duration = Duration::from_micros(8500);
/// As the authors measured it on their board.
const FULL_LOAD: Duration = Duration::from_millis(216);

/// The three medians share a bitstream.
const MEDIAN: KernelId = KernelId(0);
const GAUSSIAN: KernelId = KernelId(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    RunEnds { task: usize, launch: LaunchId },
    LoadEnds(LaunchId),
    Arrival(usize),
    Tick,
}

#[derive(Clone, Copy)]
struct Run {
    launch: LaunchId,
    slot: usize,
    launched: Duration,
    halted: Option<Duration>,
}

struct Simulation {
    scheduler: Scheduler,
    load_time: Duration,
    /// Whether a load occupies every region.
    loads_all: bool,
    now: Duration,
    agenda: BinaryHeap<Reverse<(Duration, Happening)>>,
    work_left: Vec<Duration>,
    runs: Vec<Option<Run>>,
    timeline: Timeline,
}

pub fn run_seeds(scenario: Scenario, seeds: impl Iterator<Item = u32>) -> Results {
    Results { scenario, timelines: seeds.map(|seed| run(&scenario, seed)).collect() }
}

pub fn run(scenario: &Scenario, seed: u32) -> Timeline {
    let (regions, reconfiguration) = scenario.setup.fabric.expect("the simulated device has regions");
    let (kind, load_time) = match reconfiguration {
        Reconfiguration::Partial => (kernel_scheduler::Reconfiguration::Partial, PARTIAL_LOAD),
        Reconfiguration::Full => (kernel_scheduler::Reconfiguration::Full, FULL_LOAD),
    };
    let mut device = DeviceSpec { loaded: Some(GAUSSIAN), ..DeviceSpec::new(regions, kind) };
    device.minimum_run += LAUNCH;

    let tasks = scenario.tasks(seed);
    let per_pixel = |filter| match filter {
        Filter::Median { passes } => MEDIAN_PASS_PER_PIXEL * passes,
        Filter::Gaussian => GAUSSIAN_PER_PIXEL,
    };
    let arrivals =
        tasks.iter().enumerate().map(|(index, task)| Reverse((task.arrival, Happening::Arrival(index))));
    let mut simulation = Simulation {
        scheduler: Scheduler::new(&[device], scenario.setup.policy),
        load_time,
        loads_all: reconfiguration == Reconfiguration::Full,
        now: Duration::ZERO,
        agenda: arrivals.collect(),
        work_left: tasks
            .iter()
            .map(|task| per_pixel(task.filter).mul_f64(scenario.size.pow(2) as f64))
            .collect(),
        runs: vec![None; tasks.len()],
        timeline: Timeline {
            seed,
            tasks: tasks
                .iter()
                .map(|&task| Served { task, started: Duration::MAX, finished: Duration::MAX })
                .collect(),
            spans: Vec::new(),
            slots: (0..regions).map(|region| format!("region {region}")).collect(),
            loads: 0,
        },
    };
    while let Some(Reverse((time, happening))) = simulation.agenda.pop() {
        simulation.now = time;
        simulation.happen(happening);
    }
    assert_eq!(simulation.scheduler.unfinished(), 0, "the scheduler left tasks unfinished");
    simulation.timeline
}

impl Simulation {
    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Arrival(index) => {
                let task = self.timeline.tasks[index].task;
                self.send(Event::Submit(Submission {
                    task: TaskId(index as u64),
                    priority: task.priority,
                    kernel: if task.filter == Filter::Gaussian { GAUSSIAN } else { MEDIAN },
                    accesses: &[],
                    choices: &self.choices(index),
                }));
            }
            Happening::RunEnds { task, launch } => self.end_run(task, launch),
            Happening::LoadEnds(launch) => self.send(Event::Loaded { device: 0, launch, succeeded: true }),
            Happening::Tick => self.send(Event::Tick),
        }
    }

    fn choices(&self, task: usize) -> [Choice; 1] {
        [Choice { device: 0, estimate: Some(LAUNCH + self.work_left[task]) }]
    }

    /// A kernel halts as soon as it is asked to and loses nothing, but its slot is busy until the eviction ends.
    fn end_run(&mut self, index: usize, launch: LaunchId) {
        let Some(run) = self.runs[index].take_if(|run| run.launch == launch) else { return };
        let (task, executing) = (TaskId(index as u64), run.launched + LAUNCH);
        let done = run.halted.unwrap_or(self.now).saturating_sub(executing).min(self.work_left[index]);
        self.work_left[index] -= done;
        let preempted = !self.work_left[index].is_zero();
        let activity = Activity::Run { task: index, preempted };
        self.timeline.spans.push(Span { slot: run.slot, start: run.launched, end: self.now, activity });

        let served = &mut self.timeline.tasks[index];
        served.finished = self.now;
        if !done.is_zero() {
            served.started = served.started.min(executing);
        }
        self.send(Event::Place { task, choices: &self.choices(index) });
        let end = if preempted {
            End::Stopped { progressed: !done.is_zero(), was_reset: false }
        } else {
            End::Done
        };
        self.send(Event::Ended { task, launch, end });
    }

    fn send(&mut self, event: Event<'_>) {
        let mut commands = Vec::new();
        self.scheduler.handle(self.now, event, &mut commands);
        let now = self.now;
        for command in commands {
            let next = match command {
                Command::Launch { task, launch, slot, .. } => {
                    let task = task.0 as usize;
                    self.runs[task] = Some(Run { launch, slot, launched: now, halted: None });
                    (now + LAUNCH + self.work_left[task], Happening::RunEnds { task, launch })
                }
                Command::Stop { task, launch, .. } => {
                    let task = task.0 as usize;
                    let Some(run) = &mut self.runs[task] else { continue };
                    run.halted.get_or_insert(now);
                    (now + EVICTION, Happening::RunEnds { task, launch })
                }
                Command::Load { launch, kernels, .. } => {
                    let (end, first) = (now + self.load_time, kernels[0].0);
                    let slots = if self.loads_all { 0..self.timeline.slots.len() } else { first..first + 1 };
                    self.timeline.spans.extend(slots.map(|slot| Span {
                        slot,
                        start: now,
                        end,
                        activity: Activity::Load,
                    }));
                    self.timeline.loads += 1;
                    (end, Happening::LoadEnds(launch))
                }
                Command::WakeAt(time) => (time, Happening::Tick),
                _ => continue,
            };
            self.agenda.push(Reverse(next));
        }
    }
}
