//! A count of priorities.

use smallvec::SmallVec;

/// The least urgent priority, which is also what one lends who lends nothing.
pub(crate) const NONE: u8 = u8::MAX;

/// A priority before and after a change.
#[derive(Clone, Copy)]
pub(crate) struct Change {
    pub from: u8,
    pub to: u8,
}

impl Change {
    pub fn add(priority: u8) -> Self {
        Self { from: NONE, to: priority }
    }

    pub fn remove(priority: u8) -> Self {
        Self { from: priority, to: NONE }
    }
}

/// How many there are of each priority but [`NONE`], most urgent first.
#[derive(Default)]
pub(crate) struct Priorities(SmallVec<[(u8, u32); 2]>);

impl Priorities {
    pub fn most_urgent(&self) -> u8 {
        self.0.first().map_or(NONE, |&(priority, _)| priority)
    }

    /// Changes one of them, and says how the most urgent changed, if it did.
    pub fn change(&mut self, Change { from, to }: Change) -> Option<Change> {
        let before = self.most_urgent();
        if to != NONE {
            match self.position(to) {
                Ok(at) => self.0[at].1 += 1,
                Err(at) => self.0.insert(at, (to, 1)),
            }
        }
        if from != NONE {
            let at = self.position(from).expect("it was counted");
            self.0[at].1 -= 1;
            if self.0[at].1 == 0 {
                self.0.remove(at);
            }
        }
        Some(Change { from: before, to: self.most_urgent() }).filter(|change| change.to != before)
    }

    fn position(&self, priority: u8) -> Result<usize, usize> {
        self.0.binary_search_by_key(&priority, |&(priority, _)| priority)
    }
}
