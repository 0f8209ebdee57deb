//! The path between the host and one device, which transfers share by priority, a chunk at a time.

use crate::Error;
use crate::sync::Watched;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The most that more urgent work waits for, when a transfer holds a slot or a buffer's lock.
const CHUNK_BYTES: usize = 1 << 20;
/// For transfers that nothing waits for: those of priority 0, and the host's own reads and writes, which only share
/// the link. A device can overlap the parts of one chunk, but not two chunks.
pub(super) const LARGE_CHUNK_BYTES: usize = 16 << 20;
/// Assumed until a transfer has been measured: 4 GB/s.
const ASSUMED_NANOSECONDS_PER_MIB: u64 = 250_000;
/// How often a transfer that is giving way looks at its stop flag.
const STOP_POLL: Duration = Duration::from_micros(250);

/// How a transfer gives way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace<'a> {
    pub priority: u8,
    /// Not zero once the transfer should be left for later.
    pub stop: Option<&'a AtomicU32>,
}

/// Why a transfer did not finish.
#[derive(Debug)]
pub(crate) enum Interrupted {
    /// Its stop flag was set. What it has copied stays copied.
    Stopped,
    Failed(Error),
}

impl From<Error> for Interrupted {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Pace<'_> {
    /// Does a transfer that has no stop flag.
    pub(crate) fn unstoppable<R>(
        priority: u8,
        transfer: impl FnOnce(Pace<'_>) -> Result<R, Interrupted>,
    ) -> Result<R, Error> {
        transfer(Pace { priority, stop: None }).map_err(|interrupted| match interrupted {
            Interrupted::Failed(error) => error,
            Interrupted::Stopped => unreachable!("there is no flag to set"),
        })
    }

    pub(crate) fn check(&self) -> Result<(), Interrupted> {
        match self.stop {
            Some(stop) if stop.load(Ordering::Acquire) != 0 => Err(Interrupted::Stopped),
            _ => Ok(()),
        }
    }

    pub(super) fn chunk_bytes(&self) -> usize {
        if self.priority == 0 { LARGE_CHUNK_BYTES } else { CHUNK_BYTES }
    }
}

#[derive(Debug, Default)]
pub(super) struct Link {
    /// The priorities of the transfers under way.
    active: Watched<Vec<u8>>,
    /// A running average; zero before the first measurement.
    nanoseconds_per_mib: AtomicU64,
}

impl Link {
    /// Begins a transfer. Less urgent ones pause until it is dropped.
    pub(super) fn begin<'a>(&'a self, pace: Pace<'a>) -> Transfer<'a> {
        self.active.lock().push(pace.priority);
        Transfer { link: self, pace }
    }

    /// How long `bytes` are expected to take.
    pub(super) fn cost(&self, bytes: usize) -> Duration {
        let measured = self.nanoseconds_per_mib.load(Ordering::Relaxed);
        let rate = if measured == 0 { ASSUMED_NANOSECONDS_PER_MIB } else { measured };
        Duration::from_nanos((bytes as u64).saturating_mul(rate) >> 20)
    }

    /// Copies one chunk, and learns the link's speed from it unless it is too small to tell.
    pub(super) fn measure(
        &self,
        bytes: usize,
        copy: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let began = Instant::now();
        copy()?;
        if bytes >= CHUNK_BYTES / 4 {
            let rate = ((began.elapsed().as_nanos() << 20) / bytes as u128) as u64;
            let earlier = self.nanoseconds_per_mib.load(Ordering::Relaxed);
            let average = if earlier == 0 { rate } else { earlier - earlier / 8 + rate / 8 };
            self.nanoseconds_per_mib.store(average, Ordering::Relaxed);
        }
        Ok(())
    }
}

pub(super) struct Transfer<'a> {
    link: &'a Link,
    pace: Pace<'a>,
}

impl Transfer<'_> {
    /// Waits until no more urgent transfer is under way. Call it before each chunk, holding no lock.
    pub(super) fn give_way(&self) -> Result<(), Interrupted> {
        let mut active = self.link.active.lock();
        loop {
            self.pace.check()?;
            if active.iter().all(|&other| other >= self.pace.priority) {
                return Ok(());
            }
            active = self.link.active.sleep(active, self.pace.stop.map(|_| STOP_POLL));
        }
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        let mut active = self.link.active.lock();
        if let Some(index) = active.iter().position(|&priority| priority == self.pace.priority) {
            active.swap_remove(index);
        }
        drop(active);
        self.link.active.notify();
    }
}
