//! A buffer's memory on a GPU, and copies between it and the host.

use super::driver::{Block, Command, Driver, Location, Place, Purpose, Queue};
use super::heap::Span;
use crate::Error;
use crate::device::backend::Memory;
use crate::sync::lock;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(super) struct GpuMemory {
    pub span: Span,
    pub lanes: Arc<Lanes>,
}

impl GpuMemory {
    fn place(&self, offset: usize, length: usize) -> Place {
        assert!(offset as u64 + length as u64 <= self.span.bytes, "a transfer lies within its buffer");
        self.span.place.advanced(offset as u64)
    }
}

impl Memory for GpuMemory {
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let (to, block) = (self.place(offset, bytes.len()), &self.span.block);
        let share = self.lanes.share(bytes.len());
        side_by_side(bytes.chunks(share), |index, part| {
            let to = to.advanced((index * share) as u64);
            if block.is_mapped() {
                block.write(to.offset, part)
            } else {
                self.lanes.with(|lane| lane.write(to, part))
            }
        })
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let (from, block) = (self.place(offset, bytes.len()), &self.span.block);
        let share = self.lanes.share(bytes.len());
        side_by_side(bytes.chunks_mut(share), |index, part| {
            let from = from.advanced((index * share) as u64);
            if block.is_mapped() {
                block.read(from.offset, part)
            } else {
                self.lanes.with(|lane| lane.read(from, part))
            }
        })
    }

    fn clear(&self) -> Result<(), Error> {
        let Span { block, place, bytes, .. } = &self.span;
        if block.is_mapped() {
            block.zero(place.offset, *bytes as usize)
        } else {
            self.lanes.with(|lane| lane.clear(*place, *bytes))
        }
    }
}

/// Works on each part in a thread of its own, the first in this one.
fn side_by_side<T: Send>(
    mut parts: impl ExactSizeIterator<Item = T>,
    work: impl Fn(usize, T) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let Some(first) = parts.next() else { return Ok(()) };
    if parts.len() == 0 {
        return work(0, first);
    }
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> =
            parts.zip(1..).map(|(part, index)| scope.spawn(move || work(index, part))).collect();
        let outcomes = threads.into_iter().map(|thread| thread.join().expect("copying does not panic"));
        std::iter::once(work(0, first)).chain(outcomes).collect()
    })
}

/// The staging memory of a device. Each thread that copies borrows a lane.
pub(super) struct Lanes {
    driver: Arc<dyn Driver>,
    idle: Mutex<Vec<Lane>>,
    threads: usize,
}

/// One core cannot fill the bus, and more than this many add nothing.
const MOST_THREADS: usize = 4;
/// Less than this does not pay for starting a thread.
const SMALLEST_SHARE: usize = 2 << 20;
const SMALLEST_PIECE: usize = 256 << 10;
const LARGEST_PIECE: usize = 1 << 20;
/// A fill is cut up so that the stop flag's fills and other transfers can come between.
const LARGEST_FILL: u64 = 256 << 20;

impl Lanes {
    pub fn new(driver: Arc<dyn Driver>) -> Arc<Self> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Arc::new(Self { driver, idle: Mutex::default(), threads })
    }

    /// How many of a transfer's bytes each thread takes.
    fn share(&self, bytes: usize) -> usize {
        bytes.div_ceil((bytes / SMALLEST_SHARE).clamp(1, self.threads)).max(1).next_multiple_of(4096)
    }

    fn with(&self, work: impl FnOnce(&mut Lane) -> Result<(), Error>) -> Result<(), Error> {
        let idle = lock(&self.idle).pop();
        let mut lane = idle.map_or_else(|| Lane::new(self.driver.as_ref()), Ok)?;
        // After an error the lane is dropped, which waits for what it has in flight.
        work(&mut lane)?;
        let mut idle = lock(&self.idle);
        if idle.len() < 2 * MOST_THREADS {
            idle.push(lane);
        }
        Ok(())
    }
}

/// Two pieces of staging memory: the host copies one while the device copies the other.
struct Lane {
    /// First, so that it finishes before the memory is freed.
    queue: Box<dyn Queue>,
    staging: Block,
    spin: Duration,
}

impl Lane {
    fn new(driver: &dyn Driver) -> Result<Self, Error> {
        let staging = driver.allocate(2 * LARGEST_PIECE as u64, Location::Host)?;
        let spin = if driver.facts().software { Duration::ZERO } else { Duration::from_millis(1) };
        Ok(Self { queue: driver.queue(Purpose::Transfer, 2)?, staging, spin })
    }

    fn piece_bytes(bytes: usize) -> usize {
        (bytes / 4).next_multiple_of(4096).clamp(SMALLEST_PIECE, LARGEST_PIECE)
    }

    fn half(&self, piece: usize) -> Place {
        self.staging.place.advanced((piece % 2 * LARGEST_PIECE) as u64)
    }

    fn start(&mut self, command: Command) -> Result<(), Error> {
        // SAFETY: `GpuMemory` checked the range and is borrowed until the lane is idle or dropped.
        unsafe { self.queue.submit(&[command]) }
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.queue.finish(self.spin).map(drop)
    }

    fn write(&mut self, to: Place, bytes: &[u8]) -> Result<(), Error> {
        let size = Self::piece_bytes(bytes.len());
        for (index, piece) in bytes.chunks(size).enumerate() {
            if index >= 2 {
                self.finish()?;
            }
            let from = self.half(index);
            self.staging.write(from.offset, piece)?;
            self.start(Command::Copy {
                from,
                to: to.advanced((index * size) as u64),
                bytes: piece.len() as u64,
            })?;
        }
        (0..bytes.len().div_ceil(size).min(2)).try_for_each(|_| self.finish())
    }

    fn read(&mut self, from: Place, bytes: &mut [u8]) -> Result<(), Error> {
        let (total, size) = (bytes.len(), Self::piece_bytes(bytes.len()));
        let fetch = |lane: &mut Self, index: usize| match total.saturating_sub(index * size).min(size) as u64
        {
            0 => Ok(()),
            bytes => lane.start(Command::Copy {
                from: from.advanced((index * size) as u64),
                to: lane.half(index),
                bytes,
            }),
        };
        fetch(self, 0)?;
        for (index, piece) in bytes.chunks_mut(size).enumerate() {
            fetch(self, index + 1)?;
            self.finish()?;
            self.staging.read(self.half(index).offset, piece)?;
        }
        Ok(())
    }

    fn clear(&mut self, to: Place, bytes: u64) -> Result<(), Error> {
        (0..bytes).step_by(LARGEST_FILL as usize).try_for_each(|offset| {
            self.start(Command::Fill {
                to: to.advanced(offset),
                bytes: (bytes - offset).min(LARGEST_FILL),
                value: false,
            })?;
            self.finish()
        })
    }
}
