//! What a queue keeps of the batches that come again, so that it need not record them each time.

use rustc_hash::FxHashMap;

/// The most batches that a queue remembers.
pub(crate) const MOST_RECORDINGS: usize = 1024;

/// By the key of [`super::driver::Queue::submit_again`]: when each was last submitted, how often, and its recording.
pub(crate) struct Recordings<T> {
    known: FxHashMap<u64, (u64, u32, Option<T>)>,
    clock: u64,
}

impl<T> Default for Recordings<T> {
    fn default() -> Self {
        Self { known: FxHashMap::default(), clock: 0 }
    }
}

impl<T> Recordings<T> {
    /// The place for a batch's recording, once it has come `earlier` times before. Most never come again.
    ///
    /// To make room it may pass recordings to `forget`, but none that is recent enough to be in flight.
    pub fn recall(&mut self, key: u64, earlier: u32, forget: impl FnMut(T)) -> Option<&mut Option<T>> {
        self.clock += 1;
        if self.known.len() == MOST_RECORDINGS && !self.known.contains_key(&key) {
            let oldest_kept = self.clock - MOST_RECORDINGS as u64 / 2;
            let old = self.known.extract_if(|_, (used, ..)| *used < oldest_kept);
            old.filter_map(|(_, (.., recording))| recording).for_each(forget);
        }
        let (used, times, recording) = self.known.entry(key).or_default();
        (*used, *times) = (self.clock, times.saturating_add(1));
        (*times > earlier).then_some(recording)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_comes_again_is_kept_and_the_least_recent_goes() {
        let (mut recordings, mut forgotten) = (Recordings::default(), Vec::new());
        for key in [1, 2] {
            assert!(recordings.recall(key, 1, drop).is_none());
            *recordings.recall(key, 1, drop).unwrap() = Some(key);
        }
        for key in 3..5000 {
            assert!(recordings.recall(key, 1, |old| forgotten.push(old)).is_none());
            assert_eq!(recordings.recall(2, 1, drop), Some(&mut Some(2)));
        }
        assert!(forgotten == [1] && recordings.known.len() <= MOST_RECORDINGS);
    }
}
