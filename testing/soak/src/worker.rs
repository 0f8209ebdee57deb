//! One thread's random use of a runtime, checked against the plain functions.

use crate::faults::INJECTED;
use crate::kernels::*;
use kernel_runtime::Error;
use kernel_runtime::prelude::*;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// What all workers have seen.
#[derive(Debug, Default)]
pub struct Counts {
    pub submitted: AtomicU64,
    pub right_returns: AtomicU64,
    pub right_buffers: AtomicU64,
    pub cancelled: AtomicU64,
    pub faulted: AtomicU64,
    pub injected: AtomicU64,
    pub dropped: AtomicU64,
    pub preemptions: AtomicU64,
    pub migrations: AtomicU64,
    pub restored: AtomicU64,
    /// The tasks that were seen to succeed, by their last device.
    pub finished_on: Mutex<BTreeMap<String, u64>>,
}

/// A buffer, and what it holds unless it is poisoned.
struct Modelled {
    buffer: Buffer<u32>,
    values: Vec<u32>,
    /// Whether a task that must fail has written it, or has written something that it was made from.
    must_be_poisoned: bool,
}

enum Handle {
    Unit(Task<()>),
    /// With what it must return.
    Value(Task<u32>, u32),
}

macro_rules! either {
    ($handle:expr, $task:ident => $action:expr) => {
        match $handle {
            Handle::Unit($task) => $action,
            Handle::Value($task, _) => $action,
        }
    };
}

pub struct Worker<'a> {
    pub rt: &'a Runtime,
    pub random: fastrand::Rng,
    pub counts: &'a Counts,
    /// An input that all workers read, with its contents.
    pub shared: (&'a Buffer<u32>, &'a [u32]),
    pub snapshot: PathBuf,
}

/// What a round has done that can make a task fail.
#[derive(Clone, Copy, Default)]
struct Excuses {
    has_cancelled: bool,
    has_overrun: bool,
}

impl Worker<'_> {
    /// Submits `tasks` tasks in rounds, each of which ends with every buffer checked.
    pub fn run(&mut self, mut tasks: u64) {
        let mut buffers = [(); 3].map(|()| self.new_buffer());
        while tasks != 0 {
            let count = self.random.u64(1..=tasks.min(12));
            tasks -= count;
            let (mut handles, mut excuses) = (Vec::new(), Excuses::default());
            for _ in 0..count {
                self.random.shuffle(&mut buffers);
                self.counts.submitted.fetch_add(1, Relaxed);
                match self.submit(&mut buffers, &mut excuses) {
                    Ok(handle) => handles.push(handle),
                    Err(error) => self.excuse(&error, excuses),
                }
                self.meddle(&mut handles, &mut excuses);
            }
            handles.iter().for_each(|handle| either!(handle, task => task.resume()).unwrap());
            handles.iter().for_each(|handle| self.check_task(handle, excuses));
            buffers.iter_mut().for_each(|modelled| self.check_buffer(modelled, excuses));
            if self.random.u8(..20) == 0 {
                self.counts.submitted.fetch_add(1, Relaxed);
                self.save_and_restore().unwrap_or_else(|error| self.excuse(&error, Excuses::default()));
            }
        }
    }

    fn new_buffer(&mut self) -> Modelled {
        let length = [0, 1, 100, 1000, 1000, 20_000, 60_000][self.random.usize(..7)];
        let (buffer, values) = if self.random.bool() {
            (self.rt.zeros(length), vec![0; length])
        } else {
            let values = self.noise(length);
            (self.rt.buffer(&values), values)
        };
        Modelled { buffer: buffer.unwrap(), values, must_be_poisoned: false }
    }

    fn noise(&mut self, length: usize) -> Vec<u32> {
        (0..length).map(|_| self.random.u32(..)).collect()
    }

    fn any_device(&mut self) -> Device {
        self.random.choice(self.rt.devices()).unwrap().clone()
    }

    fn send<R>(&mut self, launch: Launch<'_, R>) -> Result<Task<R>, Error> {
        let launch = launch.priority(self.random.u8(..4) * 80);
        let launch = if self.random.u8(..4) == 0 { launch } else { launch.on(&self.any_device()) };
        self.rt.submit(launch)
    }

    /// Submits one task and, if it is accepted, does the same to the model.
    fn submit(
        &mut self,
        [first, second, _]: &mut [Modelled; 3],
        excuses: &mut Excuses,
    ) -> Result<Handle, Error> {
        let rounds = self.random.u32(..=(100_000 / (first.values.len() as u32 + 3000)));
        Ok(match self.random.u8(..20) {
            0..2 => {
                let task = self.send(wind_task(&mut first.buffer, 200 * rounds))?;
                wind(&mut first.values, 200 * rounds);
                Handle::Unit(task)
            }
            2..6 => {
                let task = self.send(churn_task(&mut first.buffer, rounds))?;
                churn(&mut first.values, rounds);
                Handle::Unit(task)
            }
            6..8 => {
                let task = self.send(mix_task(self.shared.0, &mut first.buffer))?;
                mix(self.shared.1, &mut first.values);
                Handle::Unit(task)
            }
            8..12 => {
                let overruns = self.random.u8(..10) == 0;
                let is_shorter = second.values.len() < first.values.len();
                let (from, to) = if is_shorter == overruns { (second, first) } else { (first, second) };
                let task = self.send(mix_task(&from.buffer, &mut to.buffer))?;
                if from.values.len() < to.values.len() {
                    (excuses.has_overrun, to.must_be_poisoned) = (true, true);
                } else {
                    mix(&from.values, &mut to.values);
                    to.must_be_poisoned |= from.must_be_poisoned;
                }
                Handle::Unit(task)
            }
            12 => {
                let mut graph = Graph::new();
                (0..3).try_for_each(|step| graph.add(churn_task(&mut first.buffer, step)))?;
                let task = self.send(graph.launch())?;
                (0..3).for_each(|step| churn(&mut first.values, step));
                Handle::Unit(task)
            }
            13..16 if first.values.len() <= 20_000 => {
                Handle::Value(self.send(running_sum_task(&mut first.buffer))?, running_sum(&mut first.values))
            }
            _ => Handle::Value(self.send(total_task(&first.buffer))?, total(&first.values)),
        })
    }

    /// Does something, or nothing, to one of the round's tasks.
    fn meddle(&mut self, handles: &mut Vec<Handle>, excuses: &mut Excuses) {
        let Some(index) = self.random.choice(0..handles.len()) else { return };
        let (handle, device) = (&handles[index], self.any_device());
        let result = match self.random.u8(..40) {
            0 => {
                excuses.has_cancelled = true;
                either!(handle, task => task.cancel());
                Ok(())
            }
            1..8 => either!(handle, task => task.suspend()),
            8..12 => either!(handle, task => task.resume()),
            12..22 => either!(handle, task => task.resume_on(&device)),
            22..26 => {
                self.counts.dropped.fetch_add(1, Relaxed);
                handles.swap_remove(index);
                Ok(())
            }
            26..32 => {
                std::thread::sleep(Duration::from_micros(self.random.u64(..2000)));
                let progress = either!(handle, task => task.progress());
                assert!(progress.finished <= progress.total);
                Ok(())
            }
            _ => Ok(()),
        };
        result.unwrap_or_else(|error| self.excuse(&error, Excuses::default()));
    }

    fn check_task(&self, handle: &Handle, excuses: Excuses) {
        let result = match handle {
            Handle::Unit(task) => task.wait(),
            Handle::Value(task, expected) => task.wait().map(|value| {
                assert_eq!(
                    value,
                    *expected,
                    "a wrong return value from {:?}, {:?}",
                    task.device(),
                    task.stats()
                );
                self.counts.right_returns.fetch_add(1, Relaxed);
            }),
        };
        if let (Ok(()), Some(device)) = (&result, either!(handle, task => task.device())) {
            *self.counts.finished_on.lock().unwrap().entry(device.to_string()).or_default() += 1;
        }
        result.unwrap_or_else(|error| self.excuse(&error, excuses));
        let stats = either!(handle, task => task.stats());
        self.counts.preemptions.fetch_add(stats.preemptions.into(), Relaxed);
        self.counts.migrations.fetch_add(stats.migrations.into(), Relaxed);
    }

    /// Checks a buffer, and leaves it or another in its place sound for the next round.
    fn check_buffer(&mut self, modelled: &mut Modelled, excuses: Excuses) {
        let read = modelled.buffer.to_vec();
        match &read {
            Ok(values) => {
                assert!(!modelled.must_be_poisoned, "a failed task's output could be read");
                assert!(*values == modelled.values, "a buffer of {} elements is wrong", values.len());
                self.counts.right_buffers.fetch_add(1, Relaxed);
            }
            Err(error) => self.excuse(error, excuses),
        }
        if self.random.u8(..8) == 0 {
            *modelled = self.new_buffer();
        } else if read.is_err() || self.random.u8(..4) == 0 {
            (modelled.values, modelled.must_be_poisoned) = (self.noise(modelled.values.len()), false);
            if let Err(error) = modelled.buffer.write(&modelled.values) {
                self.excuse(&error, Excuses::default());
                *modelled = self.new_buffer();
            }
        }
    }

    /// Carries a task to any device through a file.
    fn save_and_restore(&mut self) -> Result<(), Error> {
        let Modelled { mut buffer, mut values, .. } = self.new_buffer();
        type Launcher = for<'b> fn(&'b mut Buffer<u32>, u32) -> Launch<'b, ()>;
        let (launch, plain, rounds): (Launcher, fn(&mut [u32], u32), _) =
            if self.random.bool() { (churn_task, churn, 10) } else { (wind_task, wind, 10_000) };
        let task = self.send(launch(&mut buffer, rounds))?;
        std::thread::sleep(Duration::from_micros(self.random.u64(..2000)));
        match task.snapshot(&self.snapshot) {
            Err(Error::Snapshot { .. }) if task.is_finished() => return task.wait(),
            saved => saved?,
        }
        task.cancel();
        let path = self.snapshot.clone();
        self.send(launch(&mut buffer, 0).restore(path)?)?;
        plain(&mut values, rounds);
        assert!(buffer.to_vec()? == values, "a restored task is wrong");
        self.counts.restored.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Counts an error that something explains, and panics on any other.
    fn excuse(&self, error: &Error, excuses: Excuses) {
        let count = match error {
            Error::Cancelled { .. } if excuses.has_cancelled => &self.counts.cancelled,
            Error::Fault { message, .. } if excuses.has_overrun && message.contains("index") => {
                &self.counts.faulted
            }
            _ if error.to_string().contains(INJECTED) => &self.counts.injected,
            _ => panic!("an unexplained error: {error}"),
        };
        count.fetch_add(1, Relaxed);
    }
}
