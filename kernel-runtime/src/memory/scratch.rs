//! A launch's scratch memory. A driver may take longer to allocate it than a sort takes, so once the launch is gone its
//! memory on devices stays with the buffer that it served, for the next. It is evicted there like any buffer of zeros.

use super::place::HOST;
use super::storage::Storage;
use crate::sync::lock;
use std::sync::{Arc, Weak};

/// What one buffer keeps: enough for one sort.
const MOST_KEPT: usize = 2;

/// No two launches have the same at once.
pub(crate) struct Scratch {
    pub storage: Arc<Storage>,
    served: Weak<Storage>,
}

impl Scratch {
    /// Zeros of this length, which is at most about that of the buffer.
    pub(crate) fn new(served: &Arc<Storage>, length: usize, element_bytes: usize) -> Self {
        let fits =
            |kept: &mut Arc<Storage>| kept.bytes == length * element_bytes && kept.capacity >= element_bytes;
        let kept = lock(&served.scratch).extract_if(.., fits).next();
        let storage = kept.unwrap_or_else(|| {
            Storage::new(&served.heap, length, element_bytes, None)
                .expect("a buffer of about its size exists")
        });
        Self { storage, served: Arc::downgrade(served) }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let Some(served) = self.served.upgrade() else { return };
        let mut replicas = lock(&self.storage.replicas);
        self.storage.set_zeros();
        replicas[HOST] = None;
        let is_on_a_device = replicas.iter().any(Option::is_some);
        drop(replicas);
        if is_on_a_device && self.storage.take_poison().is_none() {
            let mut kept = lock(&served.scratch);
            kept.push(self.storage.clone());
            let oldest = (kept.len() > MOST_KEPT).then(|| kept.remove(0));
            drop(kept);
            drop(oldest);
        }
    }
}
