//! The handle of a submitted launch.

use crate::engine::{Engine, TaskState};
use crate::{Device, Error, Progress, Stats};
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

/// A submitted launch. [`wait`](Self::wait) or `.await` gives what the kernel returns.
///
/// Dropping it detaches the task, which then runs to its end even if it was suspended.
///
/// ```
/// use kernel_runtime::prelude::*;
///
/// #[kernel]
/// fn sum_below(end: u64) -> u64 {
///     let mut sum = 0;
///     for_save!(i, 0..end, {
///         sum += i;
///     });
///     sum
/// }
///
/// # fn main() -> Result<(), kernel_runtime::Error> {
/// let rt = Runtime::new()?;
/// let task = rt.submit(sum_below_task(100_000))?;
/// task.suspend()?;
/// task.resume_on(rt.devices().last().unwrap())?;
/// assert_eq!(task.wait()?, sum_below(100_000));
/// # Ok(())
/// # }
/// ```
pub struct Task<R> {
    pub(crate) engine: Arc<Engine>,
    pub(crate) state: Arc<TaskState>,
    pub(crate) decode: fn(&[u64]) -> R,
}

impl<R> Task<R> {
    /// Blocks until the task is over. It may be called again, and from several threads.
    pub fn wait(&self) -> Result<R, Error> {
        self.engine.take_over(&self.state, false);
        self.state.wait().map(|bits| (self.decode)(&bits))
    }

    /// As [`wait`](Self::wait), but gives `None` if the task is not over within `duration`. It then goes on.
    pub fn wait_timeout(&self, duration: Duration) -> Option<Result<R, Error>> {
        let result = self.state.record.wait_at_most(duration, |record| record.result.clone());
        result.map(|result| result.map(|bits| (self.decode)(&bits)))
    }

    /// Holds the task back, and returns once it has stopped or finished. It keeps its buffers meanwhile, so later
    /// users of them wait.
    pub fn suspend(&self) -> Result<(), Error> {
        self.engine.suspend(&self.state);
        Ok(())
    }

    /// Lets a suspended task go on.
    pub fn resume(&self) -> Result<(), Error> {
        self.engine.resume(&self.state, None)
    }

    /// Lets the task go on, from now on only on `device`; if it is running elsewhere, it is stopped and moved. If
    /// that device cannot run it, this fails and the task stays as it was.
    pub fn resume_on(&self, device: &Device) -> Result<(), Error> {
        self.engine.resume(&self.state, Some(self.engine.own_device(&device.engine, device.index)?))
    }

    /// Gives the task up, without waiting for it to stop. Unless it finishes first, it ends with
    /// [`Error::Cancelled`], which poisons its `&mut` buffers.
    pub fn cancel(&self) {
        self.engine.cancel(&self.state);
    }

    /// Whether it has succeeded, failed or been cancelled, so that [`wait`](Self::wait) returns at once.
    pub fn is_finished(&self) -> bool {
        self.state.record.lock().result.is_some()
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        self.engine.progress(&self.state)
    }

    /// Where its time has gone so far.
    pub fn stats(&self) -> Stats {
        let record = self.state.record.lock();
        let present_wait = record.waiting_since.map(|since| since.elapsed()).unwrap_or_default();
        Stats { waiting: record.stats.waiting + present_wait, ..record.stats }
    }

    /// The device of its latest run that has ended, if any has.
    pub fn device(&self) -> Option<Device> {
        let index = self.state.record.lock().device?;
        Some(Device { engine: self.engine.clone(), index })
    }

    /// Saves the task, with its arguments and buffers, for [`Launch::restore`](crate::Launch::restore).
    ///
    /// A task that is not suspended is stopped for the save and then goes on. The file is replaced atomically. This
    /// fails for a task that has finished, one that still waits for earlier tasks, and a graph of several launches.
    pub fn snapshot(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let save = |work: &_, context: &_| crate::snapshot::save(path, work, context, || self.is_finished());
        self.engine
            .while_stopped(&self.state, save)
            .unwrap_or_else(|reason| Err(Error::snapshot(path, reason)))
    }
}

impl<R> Future for Task<R> {
    type Output = Result<R, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // Wakers are an executor's code, so they are cloned and dropped outside the lock.
        let mut waker = Some(context.waker().clone());
        let result = {
            let mut record = self.state.record.lock();
            if record.result.is_none() {
                std::mem::swap(&mut record.waker, &mut waker);
            }
            record.result.clone()
        };
        result.map_or(Poll::Pending, |result| Poll::Ready(result.map(|bits| (self.decode)(&bits))))
    }
}

impl<R> Drop for Task<R> {
    fn drop(&mut self) {
        self.engine.detach(&self.state);
    }
}

impl<R> std::fmt::Debug for Task<R> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (formatter.debug_struct("Task"))
            .field("id", &self.state.id.0)
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
