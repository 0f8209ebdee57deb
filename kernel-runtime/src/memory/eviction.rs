//! Making room on a device by moving the least recently used buffers to the host.

use super::link::{Interrupted, Pace};
use super::place::{HOST, Residence};
use super::storage::{Heap, Replica, Storage};
use crate::Error;
use crate::sync::lock;
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};

/// The buffers that have a copy on one device and may lose it.
#[derive(Default)]
pub(super) struct Residents {
    by_id: FxHashMap<u64, Weak<Storage>>,
    /// What is left of the last ranking, so that one serves many evictions.
    ranked: Ranking,
    #[cfg(test)]
    pub times_ranked: usize,
}

/// Buffers with their last use at the time. The first to go is last.
type Ranking = Vec<(Weak<Storage>, u64)>;

impl Residents {
    pub fn add(&mut self, storage: &Arc<Storage>) {
        self.by_id.insert(storage.id, Arc::downgrade(storage));
    }

    pub fn remove(&mut self, storage: &Storage) {
        self.by_id.remove(&storage.id);
    }
}

/// Does something in the place `index`. For as long as that is refused for want of memory, evicts a buffer that no
/// one is using, and tries again.
pub(crate) fn making_room<R>(
    heap: &Heap,
    index: usize,
    pace: Pace<'_>,
    mut attempt: impl FnMut() -> Result<R, Error>,
) -> Result<R, Interrupted> {
    let place = &heap.places[index];
    match attempt() {
        Err(Error::OutOfMemory { .. }) if index != HOST => {}
        other => return Ok(other?),
    }
    let mut ranked = std::mem::take(&mut lock(&place.residents).ranked);
    let mut is_fresh = false;
    let result = loop {
        let Some((storage, last_use)) = ranked.pop() else {
            if std::mem::replace(&mut is_fresh, true) {
                // Buffers that were dropped meanwhile have only now let go of their memory.
                break attempt().map_err(Into::into);
            }
            ranked = rank(index, place);
            continue;
        };
        let is_unused_since = |storage: &Arc<Storage>| storage.last_use.load(Ordering::Relaxed) == last_use;
        let Some(storage) = storage.upgrade().filter(|storage| is_fresh || is_unused_since(storage)) else {
            continue;
        };
        match evict(&storage, index, pace) {
            Ok(true) => match attempt() {
                Err(Error::OutOfMemory { .. }) => {}
                other => break other.map_err(Into::into),
            },
            // Reading it out needs memory too, and another may need no reading.
            Ok(false) | Err(Interrupted::Failed(Error::OutOfMemory { .. })) => {}
            Err(interrupted) => break Err(interrupted),
        }
    };
    lock(&place.residents).ranked = ranked;
    result
}

/// Those that need no transfer go first, and then the least recently used.
fn rank(index: usize, place: &Residence) -> Ranking {
    // Dropping a buffer takes the lock, so none is upgraded under it.
    let all: Vec<Weak<Storage>> = lock(&place.residents).by_id.values().cloned().collect();
    #[cfg(test)]
    {
        lock(&place.residents).times_ranked += all.len();
    }
    let with_key = |weak: Weak<Storage>| {
        let storage = weak.upgrade()?;
        Some((is_only_copy(&storage, index), storage.last_use.load(Ordering::Relaxed), weak))
    };
    let mut all: Vec<_> = all.into_iter().filter_map(with_key).collect();
    all.sort_unstable_by_key(|&(is_only_copy, last_use, _)| (is_only_copy, last_use));
    all.into_iter().rev().map(|(_, last_use, storage)| (storage, last_use)).collect()
}

/// Another device's copy does not count, so that losing one device loses nothing that was last used on another.
fn is_only_copy(storage: &Storage, place: usize) -> bool {
    storage.is_current(place) && !storage.is_zeros() && !storage.is_current(HOST)
}

/// Frees a buffer's copy in `place`, and says whether it did. Evictions are not ordered with tasks, so this one
/// locks the buffer for each chunk and gives up as soon as it has a user.
fn evict(storage: &Storage, place: usize, pace: Pace<'_>) -> Result<bool, Interrupted> {
    let transfer = storage.heap.places[place].link.begin(pace);
    loop {
        transfer.give_way()?;
        let mut replicas = lock(&storage.replicas);
        let Some(remote) = replicas[place].take_if(|replica| Arc::strong_count(replica) == 1) else {
            return Ok(false);
        };
        if !is_only_copy(storage, place) {
            storage.set_stale(place);
            lock(&storage.heap.places[place].residents).remove(storage);
            drop(replicas);
            return Ok(true);
        }
        replicas[place] = Some(remote.clone());
        if storage.users.load(Ordering::Acquire) != 0 {
            return Ok(false);
        }
        let host = match &replicas[HOST] {
            Some(host) => host,
            None => {
                let memory = storage.heap.places[HOST].allocate(storage.capacity)?;
                &*replicas[HOST].insert(Arc::new(Replica { memory: memory.into(), filled: Mutex::new(0) }))
            }
        };
        storage.copy_chunk(host, (place, &remote), HOST, pace.chunk_bytes())?;
    }
}
