//! The places that can hold a buffer: the host, and each device with memory of its own.

use super::eviction::Residents;
use super::link::Link;
use crate::Error;
use crate::device::backend::{Backend, Memory};
use crate::device::host_memory::HostMemory;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// The index of the host's place, which the CPU device shares.
pub(crate) const HOST: usize = 0;

/// The host first, then the devices.
pub(crate) type Residences = [Residence];

/// One memory, and the health of the device that owns it.
pub(crate) struct Residence {
    pub name: String,
    /// Weak, so that buffers that outlive the runtime keep no device open.
    backend: Option<Weak<dyn Backend>>,
    lost: OnceLock<Error>,
    pub(super) link: Link,
    /// Locked after a buffer's replicas.
    pub(super) residents: Mutex<Residents>,
}

impl Residence {
    pub(crate) fn host(name: &str) -> Self {
        Self {
            name: name.into(),
            backend: None,
            lost: OnceLock::new(),
            link: Link::default(),
            residents: Mutex::default(),
        }
    }

    pub(crate) fn device(name: &str, backend: &Arc<dyn Backend>) -> Self {
        Self { backend: Some(Arc::downgrade(backend)), ..Self::host(name) }
    }

    /// Why the device is gone, if it is.
    pub(crate) fn lost(&self) -> Option<&Error> {
        self.lost.get()
    }

    /// How many buffers have been ranked for eviction.
    #[cfg(test)]
    pub(crate) fn times_ranked(&self) -> usize {
        crate::sync::lock(&self.residents).times_ranked
    }

    /// Calls the device's backend. A panic becomes an error, a loss is remembered, and an exit waits.
    pub(crate) fn call<R>(&self, operation: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
        if let Some(error) = self.lost() {
            return Err(error.clone());
        }
        let operation = || if self.backend.is_some() { crate::exit::call(operation) } else { operation() };
        let result = catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|payload| {
            let owned = payload.downcast_ref::<String>().map(String::as_str);
            let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Err(Error::Device {
                device: self.name.clone(),
                reason: format!("its backend panicked: {message}"),
            })
        });
        if let (Err(error @ Error::DeviceLost { .. }), Some(_)) = (&result, &self.backend) {
            self.lost.get_or_init(|| error.clone());
        }
        result
    }

    /// New memory: zeros on the host, and unspecified on a device.
    pub(super) fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        match &self.backend {
            None => Ok(Box::new(HostMemory::new(bytes)?)),
            Some(backend) => self.call(|| backend.upgrade().ok_or(Error::Closed)?.allocate(bytes)),
        }
    }
}
