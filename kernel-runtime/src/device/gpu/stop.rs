//! The stop flag that kernels poll, and the ways to raise it under a running dispatch.

use super::block::{Block, Location};
use super::driver::{Command, Driver, Pause, Purpose, Queue};
use crate::Error;
use crate::sync::lock;
use std::sync::Mutex;
use std::time::Duration;

/// No specification promises that the first two work, so a self-test picks the first that does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StopMethod {
    /// The host stores to the flag through a mapping.
    MappedFlag,
    /// A second queue fills the flag.
    TransferQueue,
    /// The flag stays down, and no dispatch is long.
    ShortDispatches,
}

impl StopMethod {
    pub fn describe(self) -> &'static str {
        match self {
            Self::MappedFlag => "a flag in mapped device memory",
            Self::TransferQueue => "a flag written by a transfer queue",
            Self::ShortDispatches => "short dispatches",
        }
    }
}

pub(super) struct StopFlag {
    pub method: StopMethod,
    /// Before `word`, so that its queue finishes before the memory is freed.
    state: Mutex<State>,
    word: Block,
}

struct State {
    raised: bool,
    /// Only for [`StopMethod::TransferQueue`]. While the flag is raised, it holds the unfinished batch that did so.
    queue: Option<Box<dyn Queue>>,
}

const SPIN: Duration = Duration::from_micros(200);

impl StopFlag {
    pub fn new(driver: &dyn Driver, method: StopMethod) -> Result<Self, Error> {
        if method == StopMethod::MappedFlag {
            let word = driver.allocate(4, Location::Flag)?;
            word.publish(0);
            return Ok(Self { method, state: Mutex::new(State { raised: false, queue: None }), word });
        }
        let word = driver.allocate(4, Location::Device)?;
        let mut queue = driver.queue(Purpose::Stop, 2)?;
        fill(queue.as_mut(), &word, false)?;
        queue.finish(SPIN)?;
        let queue = (method == StopMethod::TransferQueue).then_some(queue);
        Ok(Self { method, state: Mutex::new(State { raised: false, queue }), word })
    }

    pub fn address(&self) -> u64 {
        self.word.place.address
    }

    /// Asks running dispatches to stop, and does not wait.
    pub fn raise(&self) {
        let mut state = lock(&self.state);
        if state.raised || self.method == StopMethod::ShortDispatches {
            return;
        }
        state.raised = match &mut state.queue {
            // Should this fail, the run still stops after the batches in flight, or learns that the device is lost.
            Some(queue) => fill(queue.as_mut(), &self.word, true).is_ok(),
            None => {
                self.word.publish(1);
                true
            }
        };
    }

    /// Returns once later dispatches will find the flag down.
    pub fn lower(&self) -> Result<(), Error> {
        let mut state = lock(&self.state);
        if !state.raised {
            return Ok(());
        }
        match &mut state.queue {
            Some(queue) => {
                fill(queue.as_mut(), &self.word, false)?;
                queue.finish(SPIN)?;
                queue.finish(SPIN)?;
            }
            None => self.word.publish(0),
        }
        state.raised = false;
        Ok(())
    }
}

impl Pause for StopFlag {
    fn pause(&self) {
        self.raise();
    }
}

fn fill(queue: &mut dyn Queue, word: &Block, value: bool) -> Result<(), Error> {
    // SAFETY: the word is the whole block, and its queue is always dropped first.
    unsafe { queue.submit(&[Command::Fill { to: word.place, bytes: 4, value }]) }
}
