//! The faults that devices are made to have.

use kernel_runtime::__private::faults::{Fault, Hook, Operation};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// What each device holds at most: less than the workers' buffers together, so that evictions never cease.
const CAPACITY: usize = 1 << 20;

/// Is in the message of every injected error and panic.
pub const INJECTED: &str = "an injected";

pub struct Faults {
    random: fastrand::Rng,
    /// The bytes allocated on each device.
    pub held: BTreeMap<String, usize>,
    /// A device to lose, and after how many more of its operations.
    loss: Option<(String, u32)>,
}

impl Faults {
    pub fn new(seed: u64, loss: Option<(String, u32)>) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { random: fastrand::Rng::with_seed(seed), held: BTreeMap::new(), loss }))
    }

    pub fn hook(faults: &Arc<Mutex<Self>>) -> Hook {
        let faults = faults.clone();
        Arc::new(move |device, operation| {
            let verdict = faults.lock().unwrap().decide(device, operation);
            // Unlike `panic!`, this prints nothing.
            verdict.unwrap_or_else(|| std::panic::resume_unwind(Box::new("an injected panic")))
        })
    }

    /// How an operation goes; `None` for a panic.
    fn decide(&mut self, device: &str, operation: Operation) -> Option<Result<(), Fault>> {
        let held = self.held.entry(device.into()).or_default();
        if let Operation::Free(bytes) = operation {
            *held -= bytes;
            return Some(Ok(()));
        }
        if let Some((_, left)) = self.loss.as_mut().filter(|(doomed, _)| doomed == device) {
            *left = left.saturating_sub(1);
            if *left == 0 {
                return Some(Err(Fault::DeviceLost));
            }
        }
        Some(match (self.random.u32(..2000), operation) {
            (0, _) => return None,
            (1..=2, _) => Err(Fault::Device),
            (_, Operation::Allocate(bytes)) if *held + bytes > CAPACITY => Err(Fault::OutOfMemory),
            (_, Operation::Allocate(bytes)) => {
                *held += bytes;
                Ok(())
            }
            _ => Ok(()),
        })
    }
}
