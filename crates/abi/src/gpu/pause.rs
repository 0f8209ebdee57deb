//! How a dispatch pauses inside its long loops, and goes on.
//!
//! An entry point with [`super::Entry::pause_words`] polls the stop flag in such loops. A workgroup that finds it raised saves
//! all that it has live in [`super::Area::Pauses`], sets [`super::report::IS_PAUSED`] and halts. That area holds the [`header`],
//! a [`group`] line for each workgroup, and then their states. Every workgroup writes its line as it ends, paused or not.
//!
//! To go on, the host writes the header and the lines that a [`Roster`] gives. It dispatches as many workgroups with the same
//! inputs and a clear record, of the entry point compiled with [`super::setting::RESUMES`]. Scratch memory, marks, partial
//! results and the context must be as the pause left them. Buffers may have moved.

use super::STOP_BIT;

/// The [`header::POLLS`] of a dispatch that is not resumed.
pub const FIRST_POLLS: u32 = 16;

/// Indices of the `u32` words that a resumed dispatch reads.
pub mod header {
    /// How many of the dispatch's claims are to run.
    pub const CLAIMS: u32 = 0;
    /// The claim that the first draw gives.
    pub const FIRST_DRAWN: u32 = 1;
    /// The complement of the least [`crate::gpu::fault_record::ITERATION`] that has failed, or zero. Later ones give up.
    pub const FAILING: u32 = 2;
    /// With [`crate::gpu::setting::COUNTED_POLLS`], the poll at which an invocation pauses unasked.
    pub const POLLS: u32 = 3;
    /// [`crate::gpu::Input::Halting`].
    pub const HALTING: u32 = 4;
    /// Its size.
    pub const WORDS: u32 = 8;
}

/// Indices of the `u32` words in a workgroup's line.
pub mod group {
    /// The claim that it is in, or is to start with.
    pub const CLAIM: u32 = 0;
    /// Whether it has a state.
    pub const IS_PAUSED: u32 = 1;
    /// The [`crate::gpu::control::COUNTER`] that it last saw, if the dispatch draws.
    pub const COUNTER: u32 = 2;
    /// Likewise [`crate::gpu::control::LIMIT`].
    pub const LIMIT: u32 = 3;
    /// Its size.
    pub const WORDS: u32 = 4;
}

/// The words of the header and the lines.
pub fn roster_words(groups: u32) -> u32 {
    header::WORDS + groups * group::WORDS
}

/// The size of the whole area.
pub fn bytes(groups: u32, pause_words: u32) -> u64 {
    4 * (u64::from(roster_words(groups)) + u64::from(groups) * u64::from(pause_words))
}

/// Where a paused dispatch stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Roster {
    /// How many of its claims are to run.
    pub claims: u32,
    /// All claims below this have finished or belong to a paused workgroup, and no other has begun.
    pub begun: u32,
    /// For each workgroup, the claim that it has paused in.
    pub paused: Vec<Option<u32>>,
}

impl Roster {
    /// From the header and the lines that a dispatch left. `claims` is its number of them, unless it was resumed.
    pub fn read(words: &[u32], claims: Option<u32>) -> Self {
        let (top, lines) = words.split_at(header::WORDS as usize);
        let lines = lines.chunks_exact(group::WORDS as usize);
        let (first_drawn, claims) = match claims {
            Some(claims) => (lines.len() as u32, claims),
            None => (top[header::FIRST_DRAWN as usize], top[header::CLAIMS as usize]),
        };
        let most = |word: u32| lines.clone().map(|line| line[word as usize] & !STOP_BIT).max().unwrap_or(0);
        let begun = match first_drawn < claims {
            true => {
                (first_drawn + most(group::COUNTER)).min(most(group::LIMIT).checked_sub(1).unwrap_or(claims))
            }
            false => claims,
        };
        let paused =
            |line: &[u32]| (line[group::IS_PAUSED as usize] != 0).then_some(line[group::CLAIM as usize]);
        Self { claims, begun, paused: lines.clone().map(paused).collect() }
    }

    /// How many claims have finished with none missing before them.
    pub fn finished(&self) -> u32 {
        self.paused.iter().flatten().copied().min().unwrap_or(self.begun)
    }

    /// Gives up all claims that need not run for the dispatch to end after whole bands of this many.
    pub fn settle(&mut self, band: u32) {
        self.claims = self.claims.min(self.begun.next_multiple_of(band));
    }

    /// The header and the lines with which it goes on. Each workgroup that is not paused starts with a new claim, if one is left.
    pub fn write(&self, failing: Option<u32>, polls: u32, halting: u32) -> Vec<u32> {
        let (mut words, mut next) = (vec![0; roster_words(self.paused.len() as u32) as usize], self.begun);
        let (top, lines) = words.split_at_mut(header::WORDS as usize);
        for (line, paused) in lines.chunks_exact_mut(group::WORDS as usize).zip(&self.paused) {
            line[group::CLAIM as usize] = paused.unwrap_or(next);
            line[group::IS_PAUSED as usize] = paused.is_some().into();
            next += u32::from(paused.is_none() && next < self.claims);
        }
        let failing = failing.map_or(0, |iteration| !iteration);
        for (word, value) in [
            (header::CLAIMS, self.claims),
            (header::FIRST_DRAWN, next),
            (header::FAILING, failing),
            (header::POLLS, polls),
            (header::HALTING, halting),
        ] {
            top[word as usize] = value;
        }
        words
    }
}
