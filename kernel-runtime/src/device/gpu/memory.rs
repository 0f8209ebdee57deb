//! A buffer's memory on a GPU, and copies between it and the host.

use super::block::Spot;
use super::heap::Span;
use super::staging::{Conveyor, Staging};
use crate::Error;
use crate::device::backend::Memory;
use std::sync::Arc;

pub(super) struct GpuMemory {
    pub span: Span,
    pub staging: Arc<Staging>,
}

impl GpuMemory {
    fn place(&self, offset: usize, length: usize) -> Spot {
        assert!(offset as u64 + length as u64 <= self.span.bytes, "a transfer lies within its buffer");
        self.span.place.advanced(offset as u64)
    }

    fn staged(&self, work: impl FnOnce(&mut Conveyor) -> Result<(), Error>) -> Result<(), Error> {
        self.staging
            .with(work)
            .inspect_err(|error| self.span.heap.iter().for_each(|heap| heap.relieve(error)))
    }
}

impl Memory for GpuMemory {
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let (to, block) = (self.place(offset, bytes.len()), &self.span.block);
        let share = self.staging.share(bytes.len());
        side_by_side(bytes.chunks(share), |index, part| {
            let to = to.advanced((index * share) as u64);
            if block.is_mapped() {
                block.write(to.offset, part)
            } else {
                self.staged(|conveyor| conveyor.write(to, part))
            }
        })
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let (from, block) = (self.place(offset, bytes.len()), &self.span.block);
        let share = self.staging.share(bytes.len());
        side_by_side(bytes.chunks_mut(share), |index, part| {
            let from = from.advanced((index * share) as u64);
            if block.is_mapped() {
                block.read(from.offset, part)
            } else {
                self.staged(|conveyor| conveyor.read(from, part))
            }
        })
    }

    fn clear(&self) -> Result<(), Error> {
        let Span { block, place, bytes, .. } = &self.span;
        if block.is_mapped() {
            block.zero(place.offset, *bytes as usize)
        } else {
            self.staged(|conveyor| conveyor.clear(*place, *bytes))
        }
    }

    fn address(&self) -> Option<u64> {
        Some(self.span.place.address)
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
