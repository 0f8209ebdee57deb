//! A runtime with stand-in devices whose operations a test can see, hold up and fail.

use crate::device::backend::Description;
use crate::device::faults::{self, Fault, Hook, Operation};
use crate::engine::Threads;
use crate::sync::Watched;
use crate::{Device, Runtime};
use kernel_scheduler::Policy;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub const FOR_EVER: u64 = u64::MAX;
/// The `u32` elements in one chunk of a transfer.
pub const CHUNK: usize = 1 << 18;

type Filter = fn(Operation) -> bool;

#[derive(Default)]
pub struct State {
    pub log: Vec<(String, Operation)>,
    /// The bytes that the stand-ins hold together, and the most that they may.
    pub held: usize,
    pub capacity: Option<usize>,
    /// The next operation that matches waits until `is_blocked` is cleared.
    block: Option<Filter>,
    is_blocked: bool,
    /// The next operation that matches fails, or with `None` panics.
    pub fail: Option<(Filter, Option<Fault>)>,
}

pub struct Bench {
    pub rt: Runtime,
    pub state: Arc<Watched<State>>,
    /// Two stand-ins, `vulkan` and `level-zero`, and the CPU, in order of preference.
    pub first: Device,
    pub second: Device,
    pub cpu: Device,
}

impl Bench {
    pub fn new() -> Self {
        Self::with(Policy { migration: false, ..Policy::default() })
    }

    pub fn with(policy: Policy) -> Self {
        let state = Arc::new(Watched::<State>::default());
        let hook: Hook = {
            let state = state.clone();
            Arc::new(move |device, operation| obey(&state, device, operation))
        };
        let backend = |kind| {
            let cpu = crate::device::cpu::open(0).unwrap();
            faults::wrap(Description { kind, ..cpu.description().clone() }, cpu, hook.clone())
        };
        let rt = Runtime::over(
            Threads::start(["vulkan", "level-zero", "cpu"].map(backend).into(), policy, None).unwrap(),
        );
        let [first, second, cpu] = [0, 1, 2].map(|index| rt.devices()[index].clone());
        Self { rt, state, first, second, cpu }
    }

    /// Starts something, and returns once it is held up at the first operation that matches.
    pub fn block<R>(&self, filter: Filter, start: impl FnOnce() -> R) -> R {
        self.state.lock().block = Some(filter);
        let started = start();
        eventually(|| self.state.lock().is_blocked);
        started
    }

    /// Lets the operation that is held up go, and returns once the next that matches is.
    pub fn advance_to(&self, filter: Filter) {
        self.state.lock().block = Some(filter);
        self.unblock();
        eventually(|| self.state.lock().is_blocked);
    }

    pub fn unblock(&self) {
        unblock(&self.state);
    }

    pub fn fail(&self, filter: Filter, fault: Option<Fault>) {
        self.state.lock().fail = Some((filter, fault));
    }

    /// The operations since the last call.
    pub fn take_log(&self) -> Vec<Operation> {
        self.state.lock().log.drain(..).map(|(_, operation)| operation).collect()
    }

    /// The bytes written to and read from devices since the last call.
    pub fn take_traffic(&self) -> (usize, usize) {
        self.take_log().into_iter().fold((0, 0), |(written, read), operation| match operation {
            Operation::Write(bytes) => (written + bytes, read),
            Operation::Read(bytes) => (written, read + bytes),
            _ => (written, read),
        })
    }
}

pub fn unblock(state: &Watched<State>) {
    state.lock().is_blocked = false;
    state.notify();
}

fn obey(watched: &Watched<State>, device: &str, operation: Operation) -> Result<(), Fault> {
    let mut state = watched.lock();
    state.log.push((device.into(), operation));
    if state.block.take_if(|filter| filter(operation)).is_some() {
        state.is_blocked = true;
        // A test that fails while it holds an operation up must still be able to drop its runtime.
        let began = Instant::now();
        while state.is_blocked && began.elapsed() < PATIENCE {
            state = watched.sleep(state, Some(PATIENCE));
        }
    }
    if let Some((_, fault)) = state.fail.take_if(|(filter, _)| filter(operation)) {
        drop(state);
        return Err(fault.expect("an injected panic"));
    }
    match operation {
        Operation::Allocate(bytes) if state.capacity.is_some_and(|most| state.held + bytes > most) => {
            return Err(Fault::OutOfMemory);
        }
        Operation::Allocate(bytes) => state.held += bytes,
        Operation::Free(bytes) => state.held -= bytes,
        _ => {}
    }
    Ok(())
}

const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_micros(200));
    }
}

pub fn is_run(operation: Operation) -> bool {
    operation == Operation::Run
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T, crate::Error>, text: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(text), "`{text}` is not in: {message}");
}
