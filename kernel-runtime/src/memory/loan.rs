//! Memory that comes from another library, or goes to one.

use super::lease::Lease;
use super::link::{Interrupted, Pace};
use super::storage::{Replica, Storage};
use crate::Error;
use crate::device::backend::Memory;
use crate::sync::lock;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// A copy that no longer belongs to its buffer. Dropping it frees the memory.
pub(crate) struct Surrendered(Arc<Replica>);

impl Surrendered {
    pub(crate) fn address(&self) -> u64 {
        self.0.memory.address().expect("only memory that others can reach is handed over")
    }
}

impl Storage {
    /// Makes a new buffer's contents those of the memory at `address` in its home. An empty one has none.
    pub(crate) fn adopt(&self, address: u64, memory: Option<Box<dyn Memory>>) {
        let home = self.home.expect("a borrowed buffer has a home");
        self.borrowed_at.get_or_init(|| address);
        if let Some(memory) = memory {
            lock(&self.replicas)[home] =
                Some(Arc::new(Replica { memory: memory.into(), filled: Mutex::new(0) }));
            self.set_only_current([home]);
        }
    }

    /// The place and addresses of the memory that it borrows, if it does.
    pub(crate) fn borrowed(&self) -> Option<(usize, Range<u64>)> {
        let start = *self.borrowed_at.get()?;
        Some((self.home?, start..start.saturating_add(self.bytes as u64)))
    }

    /// Brings the contents to `place`, and gives up the copy there. The caller is the buffer's only user.
    pub(crate) fn hand_over(
        self: &Arc<Self>,
        place: usize,
        pace: Pace<'_>,
    ) -> Result<Surrendered, Interrupted> {
        let mut lease = Lease::new(self, place);
        lease.fetch(pace)?;
        Ok(self.surrender("lent to another library").swap_remove(place).expect("it is leased"))
    }

    /// Gives up every copy, by place, and fails later users. The caller is the buffer's only user.
    pub(crate) fn surrender(&self, what_became: &str) -> Vec<Option<Surrendered>> {
        self.take_poison();
        self.poison(&Error::usage(format!("a buffer's memory has been {what_became}")));
        let mut replicas = lock(&self.replicas);
        self.set_zeros();
        self.heap.places.iter().for_each(|place| lock(&place.residents).remove(self));
        replicas.iter_mut().map(|replica| replica.take().map(Surrendered)).collect()
    }
}
