//! Making room on a device by moving the least recently used buffers to the host.

use super::link::{Interrupted, Pace};
use super::place::HOST;
use super::storage::{Heap, Replica, Storage};
use crate::Error;
use crate::device::backend::Memory;
use crate::sync::lock;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};

/// Allocates in `place`, evicting what no one is using for as long as that is refused.
pub(super) fn allocate(
    heap: &Heap,
    place: usize,
    bytes: usize,
    pace: Pace<'_>,
) -> Result<Box<dyn Memory>, Interrupted> {
    let refusal = match heap.places[place].allocate(bytes) {
        Err(refusal @ Error::OutOfMemory { .. }) if place != HOST => refusal,
        other => return Ok(other?),
    };
    let residents: Vec<Weak<Storage>> = lock(&heap.residents).values().cloned().collect();
    let mut candidates: Vec<Arc<Storage>> = residents.iter().filter_map(Weak::upgrade).collect();
    candidates.retain(|storage| storage.home != Some(place));
    // Those that need no transfer go first.
    candidates.sort_by_cached_key(|storage| {
        (is_only_copy(storage, place), storage.last_use.load(Ordering::Relaxed))
    });
    for storage in candidates {
        if evict(&storage, place, pace)? {
            match heap.places[place].allocate(bytes) {
                Err(Error::OutOfMemory { .. }) => {}
                other => return Ok(other?),
            }
        }
    }
    // Buffers that were dropped meanwhile have only now let go of their memory.
    heap.places[place].allocate(bytes).map_err(|error| match error {
        Error::OutOfMemory { .. } => refusal.into(),
        other => other.into(),
    })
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
