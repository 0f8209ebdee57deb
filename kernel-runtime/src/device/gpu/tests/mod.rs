//! The shared GPU code on both drivers, with each path forced that a test machine would not take by itself.

mod code;
mod failures;
mod memory;
mod overlap;
mod portability;
mod running;

use super::Gpu;
use super::block::{Block, Location};
use super::driver::{Command, Driver, Facts, Pipelines, Purpose, Queue, Source};
use super::switches::Switches;
use crate::Error;
use crate::device::backend::Backend;
use crate::device::{level_zero, vulkan};
use crate::kernel::Kernel;
use crate::prelude::*;
use crate::sync::lock;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Whether `scripts/test` has set up the driver for this device.
pub(crate) fn is_set_up(device: &str) -> bool {
    let variable = if device == "vulkan" { "VK_LAYER_PATH" } else { "ZE_ENABLE_ALT_DRIVERS" };
    std::env::var_os(variable).is_some() || skip(&format!("{device} is not set up; run scripts/test"))
}

fn skip(why: &str) -> bool {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{why}");
    eprintln!("skipped: {why}");
    false
}

/// Opens `vulkan` or `level-zero:INDEX` with a list of switches, behind a [`DriverSpy`].
fn open(device: &str, switches: &str) -> Option<(Gpu, Arc<Mutex<Seen>>)> {
    open_with(device, &Switches::parse(switches).unwrap())
}

fn open_with(device: &str, switches: &Switches) -> Option<(Gpu, Arc<Mutex<Seen>>)> {
    is_set_up(device).then(|| {
        let spy = spy_on(device, switches);
        let seen = spy.seen.clone();
        let gpu = Gpu::open(Arc::new(spy), switches).unwrap();
        *lock(&seen) = Seen::default();
        (gpu, seen)
    })
}

fn spy_on(device: &str, switches: &Switches) -> DriverSpy {
    let driver = match device.strip_prefix("level-zero:") {
        Some(index) => level_zero::driver(index.parse().unwrap(), switches),
        None => vulkan::driver(0, switches),
    };
    let driver = driver.unwrap();
    DriverSpy { facts: driver.facts().clone(), driver, seen: Arc::default(), spoil: |_| {} }
}

/// A runtime whose only device is `gpu`.
fn runtime(gpu: Gpu) -> Runtime {
    let mut gpu = Some(Box::new(gpu) as Box<dyn Backend>);
    Runtime::builder().devices("cpu").build_with(|_| gpu.take().unwrap()).unwrap()
}

/// Runs the calling test again, alone in a new process, where `is_child` holds.
pub(crate) fn in_child(variables: &[(&str, &str)]) -> std::process::Output {
    let test = std::thread::current().name().unwrap().to_string();
    // `scripts/test-armv7` names the emulator that must start it.
    let runner = std::env::var("TEST_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().map(Into::into).chain([std::env::current_exe().unwrap()]);
    let mut command = std::process::Command::new(words.next().unwrap());
    command.args(words);
    command.args([&test, "--exact", "--nocapture"]).env("IS_CHILD_TEST", "1");
    command.envs(variables.iter().copied()).output().unwrap()
}

pub(crate) fn assert_passed(child: &std::process::Output) {
    let (out, errors) = (String::from_utf8_lossy(&child.stdout), String::from_utf8_lossy(&child.stderr));
    assert!(child.status.success() && out.contains("1 passed"), "{out}{errors}");
}

pub(crate) fn is_child() -> bool {
    std::env::var_os("IS_CHILD_TEST").is_some()
}

/// What a spy has seen since its device was opened, and what it should do.
#[derive(Default)]
struct Seen {
    /// The commands of each batch on the compute queue.
    batches: Vec<Vec<Command>>,
    allocations: usize,
    /// The key of each of those that may come again.
    keys: Vec<u64>,
    /// The one that submitted the last.
    thread: Option<std::thread::ThreadId>,
    /// For each compilation, whether it came from saved code.
    compilations: Vec<bool>,
    /// What every submit to the compute queue gives once there are this many batches.
    failure: Option<(usize, Error)>,
    /// The same for one submit only.
    refusal: Option<(usize, Error)>,
    /// Whether the batches of the first slot seem not to end.
    is_stuck: bool,
}

/// Passes everything on to a driver.
struct DriverSpy {
    driver: Arc<dyn Driver>,
    seen: Arc<Mutex<Seen>>,
    facts: Facts,
    /// Changes each instruction on its way to the driver's compiler.
    spoil: fn(&mut [u32]),
}

struct QueueSpy {
    queue: Box<dyn Queue>,
    purpose: Purpose,
    seen: Arc<Mutex<Seen>>,
}

impl Driver for DriverSpy {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn module(&self, kernel: &'static Kernel) -> crate::kernel::GpuCode {
        self.driver.module(kernel)
    }

    fn allocate(&self, bytes: u64, location: Location) -> Result<Block, Error> {
        lock(&self.seen).allocations += 1;
        self.driver.allocate(bytes, location)
    }

    fn compile(&self, source: &Source<'_>, saved: Option<&[u8]>) -> Result<Box<dyn Pipelines>, Error> {
        lock(&self.seen).compilations.push(saved.is_some());
        let mut words =
            source.module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect::<Vec<_>>();
        let mut rest = &mut words[5..];
        while let Some(&first) = rest.first() {
            (self.spoil)(rest.split_off_mut(..(first >> 16) as usize).unwrap());
        }
        self.driver.compile(&Source { module: bytemuck::cast_slice(&words), ..*source }, saved)
    }

    fn queue(&self, purpose: Purpose, depth: usize) -> Result<Box<dyn Queue>, Error> {
        let queue = self.driver.queue(purpose, depth)?;
        Ok(if purpose.has_dispatches() {
            Box::new(QueueSpy { queue, purpose, seen: self.seen.clone() })
        } else {
            queue
        })
    }
}

impl QueueSpy {
    fn note(&self, commands: &[Command], key: Option<u64>) -> Result<(), Error> {
        let mut seen = lock(&self.seen);
        if let Some((_, error)) = seen.failure.as_ref().filter(|(after, _)| seen.batches.len() >= *after) {
            return Err(error.clone());
        }
        let batches = seen.batches.len();
        if let Some((_, error)) = seen.refusal.take_if(|(after, _)| batches >= *after) {
            return Err(error);
        }
        seen.batches.push(commands.to_vec());
        seen.keys.extend(key);
        seen.thread = Some(std::thread::current().id());
        Ok(())
    }
}

impl Queue for QueueSpy {
    unsafe fn submit(&mut self, commands: &[Command]) -> Result<(), Error> {
        self.note(commands, None)?;
        // SAFETY: as the caller promises.
        unsafe { self.queue.submit(commands) }
    }

    unsafe fn submit_again(&mut self, commands: &[Command], key: u64) -> Result<(), Error> {
        self.note(commands, Some(key))?;
        // SAFETY: as the caller promises.
        unsafe { self.queue.submit_again(commands, key) }
    }

    fn wait(&mut self, timeout: Duration) -> Result<Option<Duration>, Error> {
        if self.purpose == Purpose::Compute && lock(&self.seen).is_stuck {
            std::thread::sleep(Duration::from_micros(200));
            return Ok(None);
        }
        self.queue.wait(timeout)
    }
}

/// One dispatch for each step, and any that is lost or repeated shows.
#[kernel]
fn stir(values: &mut [u32], steps: u32) {
    for step in 0..steps {
        #[parallel]
        for i in 0..values.len() {
            values[i] = values[i].wrapping_mul(31).wrapping_add(step);
        }
    }
}

/// Runs [`stir`] and checks its result.
fn check_stir(rt: &Runtime, length: u32, steps: u32) -> Result<(), Error> {
    let mut expected: Vec<u32> = (0..length).collect();
    let mut values = rt.buffer(&expected)?;
    rt.submit(stir_task(&mut values, steps))?.wait()?;
    stir(&mut expected, steps);
    assert!(values.to_vec()? == expected);
    Ok(())
}
