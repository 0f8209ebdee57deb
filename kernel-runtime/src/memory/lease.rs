//! Using a buffer: bringing it to a place, and reading and writing it from the host.

use super::eviction::making_room;
use super::link::{Interrupted, LARGE_CHUNK_BYTES, Pace};
use super::place::HOST;
use super::storage::{Replica, Storage};
use crate::Error;
use crate::device::backend::Memory;
use crate::sync::lock;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

/// One user's hold on a buffer's copy in one place, which keeps it from being evicted.
pub(crate) struct Lease<'a> {
    storage: &'a Arc<Storage>,
    place: usize,
    replica: Option<Arc<Replica>>,
    /// Whether this lease allocated the host's copy, which is then known to be zeros.
    is_fresh: bool,
}

/// Copies bytes from the host, to this offset in the range that is being replaced.
pub(crate) type Write<'a> = dyn Fn(usize, &[u8]) -> Result<(), Interrupted> + 'a;

impl<'a> Lease<'a> {
    pub(crate) fn new(storage: &'a Arc<Storage>, place: usize) -> Self {
        // Counted before the lock is taken, so that an eviction gives up after its current chunk.
        storage.users.fetch_add(1, Ordering::AcqRel);
        storage.last_use.store(storage.heap.tick(), Ordering::Relaxed);
        let replica = lock(&storage.replicas)[place].clone();
        Self { storage, place, replica, is_fresh: false }
    }

    /// A lease on a current copy, wherever that is. It has no memory if the buffer is all zeros.
    pub(crate) fn for_reading(storage: &'a Arc<Storage>) -> Result<Self, Error> {
        let mut lease = Self::new(storage, HOST);
        let replicas = lock(&storage.replicas);
        match storage.sources().next() {
            Some(source) => (lease.place, lease.replica) = (source, replicas[source].clone()),
            None if storage.is_zeros() => lease.replica = None,
            None => {
                let mut places = storage.heap.places.iter().enumerate();
                let lost =
                    places.find_map(|(index, place)| place.lost().filter(|_| storage.is_current(index)));
                return Err(lost.expect("only a loss leaves no current copy").clone());
            }
        }
        Ok(lease)
    }

    /// Replaces all of a buffer through `write`, where its last task used it if it still has memory there.
    pub(crate) fn overwrite(
        storage: &'a Arc<Storage>,
        pace: Pace<'_>,
        write: impl FnOnce(&Self) -> Result<(), Interrupted>,
    ) -> Result<(), Interrupted> {
        let mut lease =
            Self::new(storage, storage.home.unwrap_or(storage.last_place.load(Ordering::Relaxed)));
        if lease.replica.is_none() || storage.heap.places[lease.place].lost().is_some() {
            lease = Self::new(storage, HOST);
        }
        lease.allocate(pace)?;
        lease.begin_writing();
        storage.take_poison();
        write(&lease).inspect_err(|interrupted| interrupted.poison(storage))
    }

    /// Replaces a range of a buffer through `fill`. Less than all of it goes to each current copy, so that the rest never
    /// has to move, and then the buffer must not be poisoned.
    pub(crate) fn replace(
        storage: &'a Arc<Storage>,
        range: Range<usize>,
        pace: Pace<'_>,
        fill: impl FnOnce(&Write<'_>) -> Result<(), Interrupted>,
    ) -> Result<(), Interrupted> {
        if range.len() == storage.bytes {
            return Self::overwrite(storage, pace, |lease| {
                fill(&|offset, bytes| lease.write(offset, bytes, pace))
            });
        }
        storage.check_poison()?;
        let places = storage.heap.places.iter().enumerate().filter(|(_, place)| place.lost().is_none());
        let mut copies: Vec<_> = places.map(|(index, _)| Self::new(storage, index)).collect();
        copies.retain(Self::is_ready);
        if copies.is_empty() {
            // It is all zeros, or else went with its device, which fetching reports.
            copies.push(Self::new(storage, HOST));
            copies[0].fetch(pace)?;
        }
        storage.set_only_current(copies.iter().map(|copy| copy.place));
        let write = |offset, bytes: &[u8]| {
            copies.iter().try_for_each(|copy| copy.write(range.start + offset, bytes, pace))
        };
        fill(&write).inspect_err(|interrupted| interrupted.poison(storage))
    }

    /// The memory, once [`Self::fetch`] has succeeded.
    pub(crate) fn memory(&self) -> &dyn Memory {
        &**self.replica.as_ref().expect("the buffer has been fetched").memory
    }

    /// Whether the copy can be used as it is.
    pub(crate) fn is_ready(&self) -> bool {
        self.replica.is_some() && self.storage.is_current(self.place)
    }

    /// Makes the other copies stale, before this one is changed.
    pub(crate) fn begin_writing(&self) {
        self.storage.set_only_current([self.place]);
    }

    /// Records that a task runs on this copy.
    pub(crate) fn mark_used(&self) {
        self.storage.last_place.store(self.place, Ordering::Relaxed);
    }

    /// Brings the copy up to date, and returns how many bytes of transfer that called for.
    pub(crate) fn fetch(&mut self, pace: Pace<'_>) -> Result<usize, Interrupted> {
        let (storage, place) = (self.storage, self.place);
        let replica = self.allocate(pace)?;
        if storage.is_current(place) {
            return Ok(0);
        }
        if storage.is_zeros() {
            let _filling = lock(&replica.filled);
            if !storage.is_current(place) && !self.is_fresh {
                let clear = || storage.heap.places[place].call(|| replica.memory.clear());
                making_room(&storage.heap, place, pace, clear)?;
            }
            storage.set_current(place);
            return Ok(0);
        }
        // Devices exchange data through the host.
        let mut other = if place == HOST { Self::for_reading(storage)? } else { Self::new(storage, HOST) };
        let earlier_bytes = if place == HOST { 0 } else { other.fetch(pace)? };
        let other_replica = other.replica.as_deref().expect("a source has memory");
        let (host, remote) = match place {
            HOST => (&*replica, (other.place, other_replica)),
            _ => (other_replica, (place, &*replica)),
        };
        let transfer = storage.heap.places[remote.0].link.begin(pace);
        while !storage.is_current(place) {
            transfer.give_way()?;
            making_room(&storage.heap, remote.0, pace, || {
                storage.copy_chunk(host, remote, place, pace.chunk_bytes())
            })?;
        }
        Ok(earlier_bytes + storage.bytes)
    }

    /// Copies to the host from a lease [`Self::for_reading`].
    pub(crate) fn read(&self, offset: usize, bytes: &mut [u8], pace: Pace<'_>) -> Result<(), Interrupted> {
        let Some(replica) = &self.replica else {
            bytes.fill(0);
            return Ok(());
        };
        self.in_chunks(bytes.len(), pace, |chunk| {
            replica.memory.read(offset + chunk.start, &mut bytes[chunk])
        })
    }

    /// Copies from the host, once this is the only current copy or each is given the same.
    pub(crate) fn write(&self, offset: usize, bytes: &[u8], pace: Pace<'_>) -> Result<(), Interrupted> {
        self.in_chunks(bytes.len(), pace, |chunk| self.memory().write(offset + chunk.start, &bytes[chunk]))
    }

    fn in_chunks(
        &self,
        bytes: usize,
        pace: Pace<'_>,
        mut copy: impl FnMut(Range<usize>) -> Result<(), Error>,
    ) -> Result<(), Interrupted> {
        if self.place == HOST {
            return Ok(copy(0..bytes)?);
        }
        let place = &self.storage.heap.places[self.place];
        let transfer = place.link.begin(pace);
        for start in (0..bytes).step_by(LARGE_CHUNK_BYTES) {
            let chunk = start..bytes.min(start + LARGE_CHUNK_BYTES);
            transfer.give_way()?;
            let attempt = || place.link.measure(chunk.len(), || place.call(|| copy(chunk.clone())));
            making_room(&self.storage.heap, self.place, pace, attempt)?;
        }
        Ok(())
    }

    fn allocate(&mut self, pace: Pace<'_>) -> Result<Arc<Replica>, Interrupted> {
        if let Some(replica) = &self.replica {
            return Ok(replica.clone());
        }
        let (storage, place) = (self.storage, &self.storage.heap.places[self.place]);
        let memory = making_room(&storage.heap, self.place, pace, || place.allocate(storage.capacity))?;
        let new = Arc::new(Replica { memory: memory.into(), filled: Mutex::new(0) });
        // Another reader may have been quicker.
        let replica = lock(&storage.replicas)[self.place].get_or_insert_with(|| new.clone()).clone();
        self.is_fresh = self.place == HOST && Arc::ptr_eq(&replica, &new);
        if self.place != HOST && storage.home != Some(self.place) {
            lock(&place.residents).add(storage);
        }
        Ok(self.replica.insert(replica).clone())
    }
}

impl Interrupted {
    /// Marks a buffer whose writing ended in this way.
    fn poison(&self, storage: &Storage) {
        if let Self::Failed(error) = self {
            storage.poison(error);
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.replica = None;
        self.storage.users.fetch_sub(1, Ordering::AcqRel);
    }
}
