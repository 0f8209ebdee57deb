//! For this project's own tests: a device that asks a hook before each operation of the real one inside it.

use super::backend::{Backend, Description, Job, Memory, RunControl, RunReport};
use crate::Error;
use crate::kernel::Kernel;
use std::any::Any;
use std::sync::Arc;

/// What a device is about to do. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the backend's call of that name")]
pub enum Operation {
    Allocate(usize),
    /// Reported for each allocation that the hook allowed. It cannot fail.
    Free(usize),
    Write(usize),
    Read(usize),
    Clear,
    Install,
    Load,
    Run,
}

/// How an operation fails.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each is the error of that name")]
pub enum Fault {
    OutOfMemory,
    Device,
    DeviceLost,
}

/// Is given a device's name and its next operation. It may block or panic.
pub type Hook = Arc<dyn Fn(&str, Operation) -> Result<(), Fault> + Send + Sync>;

pub(crate) fn wrap(description: Description, inner: Box<dyn Backend>, hook: Hook) -> Box<dyn Backend> {
    Box::new(Faulty { asker: Asker { device: description.name(), hook }, description, inner })
}

#[derive(Clone)]
struct Asker {
    device: String,
    hook: Hook,
}

impl Asker {
    fn ask(&self, operation: Operation) -> Result<(), Error> {
        (self.hook)(&self.device, operation).map_err(|fault| {
            let (device, reason) = (self.device.clone(), "an injected fault".into());
            let bytes = if let Operation::Allocate(bytes) = operation { bytes as u64 } else { 0 };
            match fault {
                Fault::OutOfMemory => Error::OutOfMemory { device, bytes, reason },
                Fault::Device => Error::Device { device, reason },
                Fault::DeviceLost => Error::DeviceLost { device, reason },
            }
        })
    }
}

struct Faulty {
    description: Description,
    inner: Box<dyn Backend>,
    asker: Asker,
}

impl Backend for Faulty {
    fn description(&self) -> &Description {
        &self.description
    }

    fn has_spare_slot(&self) -> bool {
        self.inner.has_spare_slot()
    }

    fn check(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.inner.check(kernel)
    }

    fn needs_whole_words(&self, kernel: &'static Kernel, parameter: usize) -> bool {
        self.inner.needs_whole_words(kernel, parameter)
    }

    fn suits_any_thread(&self, kernel: &'static Kernel) -> bool {
        self.inner.suits_any_thread(kernel)
    }

    fn install(&self, kernel: &'static Kernel, arguments: &[u64]) -> Result<(), Error> {
        self.asker.ask(Operation::Install).and_then(|()| self.inner.install(kernel, arguments))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        let inner = self.inner.allocate(bytes)?;
        self.asker.ask(Operation::Allocate(bytes))?;
        // Fresh memory is often zero by chance, which would hide a missing `clear`.
        inner.write(0, &[0xA5; 64][..bytes.min(64)])?;
        Ok(Box::new(FaultyMemory { inner, bytes, asker: self.asker.clone() }))
    }

    fn load(&self, kernels: &[(usize, &'static Kernel)]) -> Result<(), Error> {
        self.asker.ask(Operation::Load).and_then(|()| self.inner.load(kernels))
    }

    fn run(&self, slot: usize, jobs: &mut [Job<'_>], control: &RunControl) -> Result<RunReport, Error> {
        self.asker.ask(Operation::Run)?;
        for memory in jobs.iter_mut().flat_map(|job| &mut job.buffers).flatten() {
            if let Some(faulty) = (*memory as &dyn Any).downcast_ref::<FaultyMemory>() {
                *memory = &*faulty.inner;
            }
        }
        self.inner.run(slot, jobs, control)
    }

    fn signal_stop(&self, slot: usize) {
        self.inner.signal_stop(slot);
    }
}

struct FaultyMemory {
    inner: Box<dyn Memory>,
    bytes: usize,
    asker: Asker,
}

impl Memory for FaultyMemory {
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        self.asker.ask(Operation::Write(bytes.len())).and_then(|()| self.inner.write(offset, bytes))
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        self.asker.ask(Operation::Read(bytes.len())).and_then(|()| self.inner.read(offset, bytes))
    }

    fn clear(&self) -> Result<(), Error> {
        self.asker.ask(Operation::Clear).and_then(|()| self.inner.clear())
    }
}

impl Drop for FaultyMemory {
    fn drop(&mut self) {
        let _ = self.asker.ask(Operation::Free(self.bytes));
    }
}
