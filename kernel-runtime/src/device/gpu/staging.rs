//! Copies to and from memory that the host cannot map, through memory that it can.

use super::block::{Block, Location, Spot};
use super::driver::{Command, Driver, Purpose, Queue};
use crate::Error;
use crate::sync::lock;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The staging memory of a device. Each thread that copies borrows a conveyor.
pub(super) struct Staging {
    driver: Arc<dyn Driver>,
    idle: Mutex<Vec<Conveyor>>,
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

impl Staging {
    pub fn new(driver: Arc<dyn Driver>) -> Arc<Self> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Arc::new(Self { driver, idle: Mutex::default(), threads })
    }

    /// How many of a transfer's bytes each thread takes.
    pub fn share(&self, bytes: usize) -> usize {
        bytes.div_ceil((bytes / SMALLEST_SHARE).clamp(1, self.threads)).max(1).next_multiple_of(4096)
    }

    pub fn with(&self, work: impl FnOnce(&mut Conveyor) -> Result<(), Error>) -> Result<(), Error> {
        let idle = lock(&self.idle).pop();
        let mut conveyor = idle.map_or_else(|| Conveyor::new(self.driver.as_ref()), Ok)?;
        // After an error the conveyor is dropped, which waits for what it has in flight.
        work(&mut conveyor)?;
        let mut idle = lock(&self.idle);
        if idle.len() < 2 * MOST_THREADS {
            idle.push(conveyor);
        }
        Ok(())
    }
}

/// Two pieces of staging memory: the host copies one while the device copies the other.
pub(super) struct Conveyor {
    /// First, so that it finishes before the memory is freed.
    queue: Box<dyn Queue>,
    staging: Block,
    spin: Duration,
}

impl Conveyor {
    fn new(driver: &dyn Driver) -> Result<Self, Error> {
        let staging = driver.allocate(2 * LARGEST_PIECE as u64, Location::Host)?;
        let spin = if driver.facts().software { Duration::ZERO } else { Duration::from_millis(1) };
        Ok(Self { queue: driver.queue(Purpose::Transfer, 2)?, staging, spin })
    }

    fn piece_bytes(bytes: usize) -> usize {
        (bytes / 4).next_multiple_of(4096).clamp(SMALLEST_PIECE, LARGEST_PIECE)
    }

    fn half(&self, piece: usize) -> Spot {
        self.staging.place.advanced((piece % 2 * LARGEST_PIECE) as u64)
    }

    fn start(&mut self, command: Command) -> Result<(), Error> {
        // SAFETY: `GpuMemory` checked the range and is borrowed until the conveyor is idle or dropped.
        unsafe { self.queue.submit(&[command]) }
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.queue.finish(self.spin).map(drop)
    }

    pub fn write(&mut self, to: Spot, bytes: &[u8]) -> Result<(), Error> {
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

    pub fn read(&mut self, from: Spot, bytes: &mut [u8]) -> Result<(), Error> {
        let (total, size) = (bytes.len(), Self::piece_bytes(bytes.len()));
        let fetch =
            |conveyor: &mut Self, index: usize| match total.saturating_sub(index * size).min(size) as u64 {
                0 => Ok(()),
                bytes => conveyor.start(Command::Copy {
                    from: from.advanced((index * size) as u64),
                    to: conveyor.half(index),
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

    pub fn clear(&mut self, to: Spot, bytes: u64) -> Result<(), Error> {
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
