//! Devices and users in virtual time, who obey commands late and interfere at random.

use super::checker::{Violation, require};
use super::model::Model;
use super::workload::{self, Workload, micros};
use crate::rule::Rule;
use crate::{Choice, Command, End, Event, LaunchId, Scheduler, Submission, TaskId};
use fastrand::Rng;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// No workload that makes progress needs nearly as many events.
const EVENT_LIMIT: usize = 5000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    Arrival(usize),
    RunEnds { task: usize, launch: LaunchId, by_reset: bool },
    LoadEnds { device: usize, launch: LaunchId, succeeded: bool },
    Mishap,
    Tick,
}

struct Simulation<'a> {
    workload: &'a Workload,
    random: Rng,
    scheduler: Scheduler,
    model: Model<'a>,
    now: u64,
    agenda: BinaryHeap<Reverse<(u64, Happening)>>,
    work_left: Vec<u64>,
    /// Each task's run in progress, and when it began.
    runs: Vec<Option<(LaunchId, u64)>>,
    /// Each task's devices, as its owner last gave them.
    wanted: Vec<Vec<Choice>>,
    /// The device of each task's last launch, and whether it has paused there since.
    homes: Vec<(usize, bool)>,
    /// Answers already given, to be repeated out of turn.
    answers: Vec<Event<'static>>,
    commands: Vec<Command>,
    verbose: bool,
}

pub(super) fn run(seed: u64, removed_rule: Option<Rule>, verbose: bool) -> Result<(), Violation> {
    let mut random = Rng::with_seed(seed);
    let workload = &Workload::new(&mut random);
    if verbose {
        println!("{workload:?}");
    }
    let arrivals =
        workload.tasks.iter().enumerate().map(|(index, task)| (task.arrival, Happening::Arrival(index)));
    let mishaps = (0..workload.mishaps).map(|_| (random.u64(..200), Happening::Mishap));
    let mut simulation = Simulation {
        workload,
        agenda: arrivals.chain(mishaps).map(Reverse).collect(),
        random,
        scheduler: Scheduler { removed_rule, ..Scheduler::new(&workload.devices, workload.policy) },
        model: Model::new(workload),
        now: 0,
        work_left: workload.tasks.iter().map(|task| task.work).collect(),
        runs: vec![None; workload.tasks.len()],
        wanted: workload.tasks.iter().map(|task| task.choices.clone()).collect(),
        homes: vec![(0, false); workload.tasks.len()],
        answers: Vec::new(),
        commands: Vec::new(),
        verbose,
    };
    simulation.run_agenda()?;
    while let Some(task) = simulation.model.tasks.iter().position(|task| task.suspended && !task.finished) {
        simulation.send(Event::Resume(TaskId(task as u64)))?;
        simulation.run_agenda()?;
    }
    require(simulation.model.tasks.iter().all(|task| task.finished), 8, "a task never finished")?;
    let scheduler = &simulation.scheduler;
    let left = scheduler.unfinished() + scheduler.task_indices.len() + scheduler.buffer_indices.len();
    require(left + scheduler.buffers.len() == 0, 1, "a finished task left something behind")
}

impl Simulation<'_> {
    fn run_agenda(&mut self) -> Result<(), Violation> {
        for _ in 0..EVENT_LIMIT {
            let Some(Reverse((time, happening))) = self.agenda.pop() else { return Ok(()) };
            self.now = time;
            match happening {
                Happening::Arrival(index) => {
                    let task = &self.workload.tasks[index];
                    self.send(Event::Submit(Submission {
                        task: TaskId(index as u64),
                        priority: task.priority,
                        kernel: task.kernel,
                        accesses: &task.accesses,
                        choices: &task.choices,
                    }))?;
                }
                Happening::RunEnds { task, launch, by_reset } => self.end_run(task, launch, by_reset)?,
                Happening::LoadEnds { device, launch, succeeded } => {
                    self.answer(Event::Loaded { device, launch, succeeded })?;
                }
                Happening::Mishap => self.mishap()?,
                Happening::Tick => self.send(Event::Tick)?,
            }
        }
        require(false, 10, "the events never end")
    }

    fn end_run(&mut self, task: usize, launch: LaunchId, was_reset: bool) -> Result<(), Violation> {
        let Some((_, started)) = self.runs[task].take_if(|run| run.0 == launch) else { return Ok(()) };
        let mut done = (self.now - started).saturating_sub(self.workload.start_up);
        let end = if done >= self.work_left[task] {
            if self.workload.tasks[task].fails { End::Failed } else { End::Done }
        } else {
            if was_reset {
                done -= done % 16;
            }
            self.work_left[task] -= done;
            if !self.workload.tasks[task].choices.is_empty() {
                self.homes[task].1 = !was_reset && self.random.u8(..3) == 0;
                self.place(task)?;
            }
            End::Stopped { progressed: done > 0, was_reset }
        };
        self.answer(Event::Ended { task: TaskId(task as u64), launch, end })
    }

    fn mishap(&mut self) -> Result<(), Violation> {
        let index = self.random.usize(..self.workload.tasks.len());
        let (task, devices) = (TaskId(index as u64), self.workload.devices.len());
        match self.random.u8(..20) {
            0..4 => self.send(Event::Suspend(task)),
            4..7 => self.send(Event::Resume(task)),
            7..10 => self.send(Event::Cancel(task)),
            10..13 => {
                self.wanted[index] = workload::choices(&mut self.random, devices, self.work_left[index]);
                self.place(index)
            }
            13 => self.send(Event::DeviceLost(index % devices)),
            14 => self.runs[index].map_or(Ok(()), |(launch, _)| self.end_run(index, launch, false)),
            _ => self.random.choice(&self.answers).copied().map_or(Ok(()), |stale| self.send(stale)),
        }
    }

    /// A task that has paused can go on only where it is.
    fn place(&mut self, task: usize) -> Result<(), Violation> {
        let choices = match self.homes[task] {
            (device, true) => vec![Choice { device, estimate: None }],
            _ => self.wanted[task].clone(),
        };
        let is_settling =
            self.homes[task].1 && self.wanted[task].iter().all(|choice| choice.device != self.homes[task].0);
        self.send(Event::Settle { task: TaskId(task as u64), is_settling })?;
        self.send(Event::Place { task: TaskId(task as u64), choices: &choices })
    }

    fn answer(&mut self, event: Event<'static>) -> Result<(), Violation> {
        self.answers.push(event);
        self.send(event)
    }

    fn send(&mut self, event: Event<'_>) -> Result<(), Violation> {
        let mut commands = std::mem::take(&mut self.commands);
        self.scheduler.handle(micros(self.now), event, &mut commands);
        if self.verbose {
            println!("{} {event:?}\n    {commands:?}", self.now);
        }
        self.model.check(micros(self.now), event, &commands, |task| self.scheduler.priority(task))?;
        for command in &commands {
            if let Command::Launch { task, device, .. } = *command {
                let (home, is_paused) = std::mem::replace(&mut self.homes[task.0 as usize], (device, false));
                require(!is_paused || home == device, 3, "a paused task was launched elsewhere")?;
            }
        }
        commands.drain(..).for_each(|command| self.obey(command));
        self.commands = commands;
        Ok(())
    }

    fn obey(&mut self, command: Command) {
        let (delay, happening) = match command {
            Command::Launch { task, launch, .. } | Command::RunOnHost { task, launch } => {
                let task = task.0 as usize;
                self.runs[task] = Some((launch, self.now));
                (
                    self.workload.start_up + self.work_left[task],
                    Happening::RunEnds { task, launch, by_reset: false },
                )
            }
            Command::Stop { task, launch, may_reset, .. } => {
                let by_reset = may_reset && self.random.bool();
                let latency = if self.random.bool() { 0 } else { self.random.u64(..12) };
                (latency, Happening::RunEnds { task: task.0 as usize, launch, by_reset })
            }
            Command::Load { device, launch, kernels } => {
                let bad = kernels.iter().any(|&(_, kernel)| Some(kernel) == self.workload.bad_kernel);
                let succeeded = !(bad || self.workload.flaky_loads && self.random.u8(..4) == 0);
                (self.random.u64(..15), Happening::LoadEnds { device, launch, succeeded })
            }
            Command::WakeAt(time) => (time.as_micros() as u64 - self.now, Happening::Tick),
            Command::Suspended { .. } | Command::Cancelled { .. } | Command::Finished { .. } => return,
        };
        self.agenda.push(Reverse((self.now + delay, happening)));
    }
}
