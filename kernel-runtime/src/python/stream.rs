//! Waiting for the work that an array's library has in its stream.
//!
//! Asking CUDA whether a stream is idle takes over a microsecond. So arrays in the default stream, which lives as long as
//! its card is open, put that off until they are first used, and one answer then serves all that a call has taken.

use crate::foreign::Stream;
use crate::memory::Storage;
use crate::{Device, Error};
use pyo3::Python;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

static TAKEN: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The last card whose default stream this thread waited for, and how many arrays had been taken before.
    static WAITED: Cell<(usize, u64)> = const { Cell::new((0, 0)) };
}

/// The work that was in a stream when an array was taken.
#[derive(Debug)]
pub(super) struct Earlier {
    number: u64,
    is_pending: AtomicBool,
}

impl Earlier {
    /// Waits now, unless that can be put off.
    pub fn new(device: &Device, stream: Stream) -> Result<Self, Error> {
        let is_pending = stream.is_default() && device.kind() == "cuda";
        if !is_pending {
            wait(device, stream)?;
        }
        Ok(Self { number: TAKEN.fetch_add(1, Ordering::SeqCst), is_pending: is_pending.into() })
    }

    /// Waits if that is still to do. An error goes to whoever uses the array's `storage`.
    pub fn finish(&self, device: &Device, storage: &Storage) {
        if !self.is_pending.load(Ordering::Acquire) {
            return;
        }
        let (card, (waited_card, covered)) = (device.open().description.index, WAITED.get());
        if card != waited_card || self.number >= covered {
            let taken = TAKEN.load(Ordering::SeqCst);
            match wait(device, Stream::DEFAULT) {
                Ok(()) => WAITED.set((card, taken)),
                Err(error) => storage.poison(&error),
            }
        }
        self.is_pending.store(false, Ordering::Release);
    }
}

fn wait(device: &Device, stream: Stream) -> Result<(), Error> {
    if device.is_idle(stream)? { Ok(()) } else { Python::attach(|py| py.detach(|| device.wait_for(stream))) }
}
