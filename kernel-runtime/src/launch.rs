//! A kernel with its arguments, ready to submit.

use crate::engine::{Engine, Request};
use crate::work::Work;
use crate::{Device, Error};
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

/// A kernel with its arguments, as a kernel's `NAME_task` function makes it. It borrows its buffers until it is
/// given to [`Runtime::submit`](crate::Runtime::submit). `R` is what the kernel returns.
#[must_use = "a launch does nothing until it is submitted"]
pub struct Launch<'a, R> {
    pub(crate) request: Request,
    /// That of its first buffer, if it has one.
    pub(crate) engine: Option<Arc<Engine>>,
    /// Makes the return value from the bits of its scalars.
    pub(crate) decode: fn(&[u64]) -> R,
    buffers: PhantomData<&'a ()>,
}

impl<R> Launch<'_, R> {
    pub(crate) fn new(work: Arc<Work>, engine: Option<Arc<Engine>>, decode: fn(&[u64]) -> R) -> Self {
        let request = Request { work, priority: crate::DEFAULT_PRIORITY, device: None, restored: None };
        Self { request, engine, decode, buffers: PhantomData }
    }

    /// Sets how urgent it is: 0 is the most urgent, and the default is 128.
    pub fn priority(mut self, priority: u8) -> Self {
        self.request.priority = priority;
        self
    }

    /// Runs it on this device only. Otherwise it goes to the best device that can run it.
    pub fn on(mut self, device: &Device) -> Self {
        self.request.device = Some((device.engine.clone(), device.index));
        self
    }

    /// Makes it go on from a file that [`Task::snapshot`](crate::Task::snapshot) wrote for the same kernel.
    ///
    /// The task runs with the saved arguments and inputs in place of this launch's. The `&mut` buffers must have the
    /// saved lengths, and are overwritten now; the `&` buffers are never changed. A file that is truncated, altered
    /// or from another kernel is refused before any buffer is touched.
    ///
    /// No file can make the kernel read or write outside its buffers. One that is edited and given right checksums again
    /// can make it give another result, fail or run for ever.
    pub fn restore(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let (work, context) =
            crate::snapshot::restore(path.as_ref(), self.engine.as_deref(), &self.request.work)?;
        (self.request.work, self.request.restored) = (Arc::new(work), Some(context));
        Ok(self)
    }
}

impl<R> std::fmt::Debug for Launch<'_, R> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (formatter.debug_struct("Launch"))
            .field("kernel", &self.request.work.name())
            .field("priority", &self.request.priority)
            .finish_non_exhaustive()
    }
}
