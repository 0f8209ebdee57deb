//! What the search for GPUs has found.

use super::backend::Backend;
use crate::Error;

/// A PCI vendor number.
pub(crate) const NVIDIA: u32 = 0x10de;

/// The GPUs that have been found so far, by one API after another.
#[derive(Default)]
pub(crate) struct Discovery {
    pub backends: Vec<Box<dyn Backend>>,
    /// Why each of the others did not open.
    pub refusals: Vec<Error>,
    /// The PCI vendors of both sorts.
    pub vendors: Vec<u32>,
    /// Each kind that was looked for, with the reason if its API could list nothing.
    pub searched: Vec<(&'static str, Option<String>)>,
    /// The UUID of each card that CUDA shows, and whether it opened.
    pub cuda_cards: Vec<([u8; 16], bool)>,
    /// Whether the user has chosen which cards CUDA shows.
    pub hides_other_nvidia_cards: bool,
}

#[allow(dead_code, reason = "each GPU feature uses a part")]
impl Discovery {
    /// Notes what an API said when asked for its adapters, and gives those.
    pub(crate) fn adapters<T>(&mut self, kind: &'static str, listed: Result<Vec<T>, String>) -> Vec<T> {
        self.searched.push((kind, listed.as_ref().err().cloned()));
        listed.unwrap_or_default()
    }

    /// Notes a try at opening a GPU, and says whether it worked.
    pub(crate) fn add(&mut self, vendor: u32, opened: Result<Box<dyn Backend>, Error>) -> bool {
        self.vendors.push(vendor);
        // Nobody named this device, so nobody has accepted its floats.
        let opened = opened.map(|mut backend| {
            backend.refuse_to_flush();
            backend
        });
        opened.map(|backend| self.backends.push(backend)).map_err(|error| self.refusals.push(error)).is_ok()
    }

    /// Whether a GPU is open through CUDA already, or is one that the user has hidden from it.
    pub(crate) fn is_left_to_cuda(&self, vendor: u32, uuid: [u8; 16]) -> bool {
        match self.cuda_cards.iter().find(|(card, _)| *card == uuid) {
            Some(&(_, is_open)) => is_open,
            None => vendor == NVIDIA && self.hides_other_nvidia_cards,
        }
    }
}
