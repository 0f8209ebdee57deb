//! A buffer's copies, and which of them are current.

use super::place::{HOST, Residences};
use crate::device::backend::Memory;
use crate::device::host_memory::HostMemory;
use crate::exit::DriverOwned;
use crate::sync::lock;
use crate::{Error, Poison};
use std::any::Any;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// In [`Storage::current`]: the contents are all zero, so any place can make them without a transfer.
const ZEROS: u64 = 1 << 63;

/// All of one runtime's memory.
pub(crate) struct Heap {
    pub places: Box<Residences>,
    /// Gives out ids, and the times by which the least recently used buffer is found.
    clock: AtomicU64,
}

impl Heap {
    /// One bit of a word stands for each place.
    pub(crate) const MAX_PLACES: usize = 63;

    pub(crate) fn new(places: Box<Residences>) -> Arc<Self> {
        assert!(places.len() <= Self::MAX_PLACES);
        Arc::new(Self { places, clock: AtomicU64::new(0) })
    }

    pub(crate) fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::Relaxed)
    }
}

/// One place's copy of a buffer. It is not evicted while anyone else holds its `Arc`.
pub(super) struct Replica {
    pub memory: DriverOwned<Box<dyn Memory>>,
    /// How many leading bytes an unfinished transfer has brought up to date. Locked while a chunk is copied.
    pub filled: Mutex<usize>,
}

impl Replica {
    pub(super) fn host(&self) -> &HostMemory {
        (&**self.memory as &dyn Any).downcast_ref().expect("the host's place allocates host memory")
    }
}

/// A buffer without its element type.
pub(crate) struct Storage {
    pub id: u64,
    pub bytes: usize,
    pub heap: Arc<Heap>,
    /// At least one element, as a kernel's failed access lands on element 0.
    pub(super) capacity: usize,
    /// By place.
    pub(super) replicas: Mutex<Box<[Option<Arc<Replica>>]>>,
    /// A bit for each place whose copy is current, and [`ZEROS`]. Bits are cleared only with `replicas` locked.
    current: AtomicU64,
    /// The number of leases.
    pub(super) users: AtomicUsize,
    pub(super) last_use: AtomicU64,
    /// Where the last task used it, which is where a host write goes.
    pub(super) last_place: AtomicUsize,
    /// The priority of its last task, at which the host then reads and writes it.
    pub priority: AtomicU8,
    /// A place from which it is never evicted.
    pub(super) home: Option<usize>,
    /// Where it starts, if its copy at home is another library's memory.
    pub(super) borrowed_at: OnceLock<u64>,
    /// What launches that sorted it have left for the next.
    pub(super) scratch: Mutex<Vec<Arc<Storage>>>,
    poison: Mutex<Option<Poison>>,
}

impl Storage {
    /// A buffer of zeros that takes no memory yet.
    pub(crate) fn new(
        heap: &Arc<Heap>,
        length: usize,
        element_bytes: usize,
        home: Option<usize>,
    ) -> Result<Arc<Self>, Error> {
        let fits = |&bytes: &usize| isize::try_from(bytes).is_ok();
        let bytes = length.checked_mul(element_bytes).filter(fits).ok_or_else(|| Error::OutOfMemory {
            device: "the host".into(),
            bytes: (length as u64).saturating_mul(element_bytes as u64),
            reason: format!("{length} elements of {element_bytes} bytes exceed the address space"),
        })?;
        Ok(Arc::new(Self {
            id: heap.tick(),
            bytes,
            heap: heap.clone(),
            capacity: bytes.max(element_bytes).max(1),
            replicas: Mutex::new(heap.places.iter().map(|_| None).collect()),
            current: AtomicU64::new(ZEROS),
            users: AtomicUsize::new(0),
            last_use: AtomicU64::new(0),
            last_place: AtomicUsize::new(home.unwrap_or(HOST)),
            priority: AtomicU8::new(crate::DEFAULT_PRIORITY),
            home,
            borrowed_at: OnceLock::new(),
            scratch: Mutex::default(),
            poison: Mutex::new(None),
        }))
    }

    pub(crate) fn is_current(&self, place: usize) -> bool {
        self.current.load(Ordering::Acquire) & (1 << place) != 0
    }

    pub(crate) fn is_zeros(&self) -> bool {
        self.current.load(Ordering::Acquire) & ZEROS != 0
    }

    /// Whether `place` has memory for it, current or not.
    pub(crate) fn is_allocated(&self, place: usize) -> bool {
        lock(&self.replicas)[place].is_some()
    }

    /// The working places with a current copy, the host first.
    pub(crate) fn sources(&self) -> impl Iterator<Item = usize> {
        let places = &self.heap.places;
        (0..places.len()).filter(|&place| self.is_current(place) && places[place].lost().is_none())
    }

    /// How long bringing it to `place` is expected to take.
    pub(crate) fn transfer_cost(&self, place: usize) -> Duration {
        if self.is_current(place) || self.is_zeros() {
            return Duration::ZERO;
        }
        let ends = [self.sources().next().unwrap_or(HOST), place].into_iter().filter(|&end| end != HOST);
        ends.map(|end| self.heap.places[end].link.cost(self.bytes)).sum()
    }

    /// Fails with the error of the task that left the contents unfinished, if one did.
    pub(crate) fn check_poison(&self) -> Result<(), Error> {
        lock(&self.poison).as_ref().map_or(Ok(()), |poison| Err(poison.error.clone()))
    }

    /// Marks the contents as partly changed.
    pub(crate) fn poison(&self, error: &Error) {
        self.add_poison(error, true);
    }

    /// Marks the contents as not what later users expect. An earlier error stays, as it is the cause.
    pub(crate) fn add_poison(&self, error: &Error, touched: bool) {
        lock(&self.poison).get_or_insert_with(|| Poison { error: error.clone(), touched }).touched |= touched;
    }

    pub(crate) fn take_poison(&self) -> Option<Poison> {
        lock(&self.poison).take()
    }

    pub(super) fn set_current(&self, place: usize) {
        self.current.fetch_or(1 << place, Ordering::AcqRel);
    }

    /// Forgets every copy.
    pub(super) fn set_zeros(&self) {
        self.current.store(ZEROS, Ordering::Release);
    }

    pub(super) fn set_stale(&self, place: usize) {
        self.current.fetch_and(!(1 << place), Ordering::AcqRel);
    }

    /// Makes the copies in these places the only current ones, before they are changed.
    pub(super) fn set_only_current(&self, places: impl IntoIterator<Item = usize>) {
        let replicas = lock(&self.replicas);
        self.current.store(places.into_iter().fold(0, |bits, place| bits | 1 << place), Ordering::Release);
        replicas.iter().flatten().for_each(|replica| *lock(&replica.filled) = 0);
    }

    /// Copies the next chunk between the host's copy and the one on `device`, towards `to`, which is one of them.
    pub(super) fn copy_chunk(
        &self,
        host: &Replica,
        (device, remote): (usize, &Replica),
        to: usize,
        chunk_bytes: usize,
    ) -> Result<(), Error> {
        let mut filled = lock(if to == HOST { &host.filled } else { &remote.filled });
        if self.is_current(to) {
            return Ok(());
        }
        let (offset, length) = (*filled, chunk_bytes.min(self.bytes - *filled));
        let start = host.host().range(offset, length);
        let place = &self.heap.places[device];
        let copy = || {
            if to == HOST {
                // SAFETY: nothing reads a copy that is not current, and the lock keeps other transfers out.
                remote.memory.read(offset, unsafe { std::slice::from_raw_parts_mut(start, length) })
            } else {
                // SAFETY: the host's copy is current, and a buffer that is being read has no writer.
                remote.memory.write(offset, unsafe { std::slice::from_raw_parts(start, length) })
            }
        };
        if length != 0 {
            place.link.measure(length, || place.call(copy))?;
        }
        *filled += length;
        if *filled == self.bytes {
            self.set_current(to);
        }
        Ok(())
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        for (place, replica) in self.heap.places.iter().zip(lock(&self.replicas).iter()).skip(1) {
            if replica.is_some() {
                lock(&place.residents).remove(self);
            }
        }
    }
}
