//! Copies of arguments that start within a word, for devices that reach their elements through whole words.

use super::OpenDevice;
use crate::Error;
use crate::device::backend::Memory;
use crate::exit::DriverOwned;
use crate::work::{Step, Work};
use std::ops::Range;

const WORD_BYTES: u64 = 4;
const BLOCK_BYTES: usize = 1 << 20;

/// A copy of one argument, which lasts for one run.
pub(super) struct Aligned {
    pub parameter: usize,
    pub memory: DriverOwned<Box<dyn Memory>>,
    /// Where the argument lies in its buffer.
    bytes: Range<usize>,
}

impl OpenDevice {
    /// The parameters of a step that need a copy.
    pub(super) fn misaligned(&self, work: &Work, step: &Step) -> impl Iterator<Item = usize> {
        (0..step.buffers.len()).filter(move |&parameter| {
            step.buffers[parameter].is_some_and(|buffer| {
                let base =
                    work.buffers[buffer].storage.borrowed().map_or(0, |(_, addresses)| addresses.start);
                !(base + step.starts[parameter] as u64).is_multiple_of(WORD_BYTES)
                    && step.arguments[parameter] != 0
                    && self.backend.upgrade().is_some_and(|own| own.needs_whole_words(step.kernel, parameter))
            })
        })
    }
}

impl Aligned {
    /// Copies an argument out of its buffer's memory.
    pub fn new(
        device: &OpenDevice,
        step: &Step,
        parameter: usize,
        buffer: &dyn Memory,
    ) -> Result<Self, Error> {
        device.call(|backend| {
            let bytes = step.bytes(parameter);
            let memory = backend.allocate(bytes.len())?;
            copy((buffer, bytes.start), (&*memory, 0), bytes.len())?;
            Ok(Self { parameter, memory: memory.into(), bytes })
        })
    }

    pub fn copy_back(&self, device: &OpenDevice, buffer: &dyn Memory) -> Result<(), Error> {
        device.call(|_| copy((&**self.memory, 0), (buffer, self.bytes.start), self.bytes.len()))
    }
}

/// Each memory comes with the offset in it.
fn copy(from: (&dyn Memory, usize), to: (&dyn Memory, usize), bytes: usize) -> Result<(), Error> {
    let mut block = vec![0; bytes.min(BLOCK_BYTES)];
    (0..bytes).step_by(BLOCK_BYTES).try_for_each(|done| {
        let block = &mut block[..BLOCK_BYTES.min(bytes - done)];
        from.0.read(from.1 + done, block).and_then(|()| to.0.write(to.1 + done, block))
    })
}
