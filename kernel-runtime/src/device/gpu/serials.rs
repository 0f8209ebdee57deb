//! The serial numbers of dispatches, and what must be cleared in the control block before they are used again.
//!
//! Most batches take *rising* numbers, whose records need clearing only once in thousands of dispatches. A batch that
//! may come again takes the *fixed* numbers of its turn, so that its commands are the same each time.

use kernel_abi::gpu::control::{RECORD_COUNT, RECORD_WORDS, RECORDS, WORDS};
use std::ops::Range;

/// The most dispatches in a batch.
pub(super) const LARGEST_BATCH: u32 = 256;
/// One for each batch in flight and one for the open batch.
pub(super) const TURNS: usize = super::tuning::DEPTH + 1;
const FIRST_RISING: u32 = 1 + TURNS as u32 * LARGEST_BATCH;

pub(super) struct Serials {
    rising: u32,
    /// The number of the last dispatch that stopped, while the control block holds it.
    pub resumed: u32,
    stale_header: bool,
    stale_rising: bool,
    /// By turn: whether the records of its fixed numbers have been drawn from.
    drawn: [bool; TURNS],
}

impl Default for Serials {
    /// Nothing is known of the control block.
    fn default() -> Self {
        Self { rising: FIRST_RISING, resumed: 0, stale_header: true, stale_rising: true, drawn: [true; _] }
    }
}

impl Serials {
    pub fn fixed(turn: usize, index: u32) -> u32 {
        1 + turn as u32 * LARGEST_BATCH + index
    }

    /// A number that comes round again must not be taken for the halt that was dealt with.
    fn following(&self) -> u32 {
        let mut numbers = (self.rising + 1..RECORD_COUNT).chain(FIRST_RISING..);
        numbers.find(|&number| number != self.resumed).expect("there are several")
    }

    /// Whether the rising numbers are about to start again, which only a new batch may make them do.
    pub fn are_spent(&self) -> bool {
        self.following() < self.rising
    }

    pub fn next_rising(&mut self) -> u32 {
        self.stale_rising |= self.are_spent();
        self.rising = self.following();
        self.rising
    }

    /// The words that the next batch must first clear. `draws_in` is its turn, if it draws claims under fixed numbers.
    pub fn stale_words(&self, draws_in: Option<usize>) -> impl Iterator<Item = Range<u32>> + use<> {
        let rising = RECORDS + RECORD_WORDS * FIRST_RISING;
        let stale_fixed = draws_in.is_some_and(|turn| self.drawn[turn]);
        let parts = [
            (self.stale_header, 0..RECORDS),
            (stale_fixed, RECORDS..rising),
            (self.stale_rising, rising..WORDS),
        ];
        parts.into_iter().filter_map(|(is_stale, words)| is_stale.then_some(words))
    }

    /// Notes that such a batch has been submitted.
    pub fn submitted(&mut self, draws_in: Option<usize>) {
        (self.stale_header, self.stale_rising) = (false, false);
        if let Some(turn) = draws_in {
            if self.drawn[turn] {
                self.drawn = [false; _];
            }
            self.drawn[turn] = true;
        }
    }

    /// Notes that a dispatch stopped. A fixed number comes again too soon to be left in the control block.
    pub fn stopped(&mut self, serial: u32) {
        self.stale_header |= serial < FIRST_RISING;
        self.resumed = if self.stale_header { 0 } else { serial };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays batches against a model of the control block.
    #[test]
    fn each_dispatch_finds_its_record_clear_and_has_a_number_of_its_own() {
        let (mut serials, mut random) = (Serials::default(), fastrand::Rng::with_seed(1));
        let (mut is_dirty, mut halted, mut ahead) = (vec![true; RECORD_COUNT as usize], 77, Vec::new());
        for turn in (0..TURNS).cycle().take(20_000) {
            let (is_fixed, draws, mut batch) = (random.bool(), random.bool(), Vec::new());
            for index in 0..random.u32(1..=LARGEST_BATCH) {
                if !is_fixed && index > 0 && serials.are_spent() {
                    break;
                }
                batch.push(if is_fixed { Serials::fixed(turn, index) } else { serials.next_rising() });
            }
            let draws_in = (is_fixed && draws).then_some(turn);
            for words in serials.stale_words(draws_in) {
                match words.start.checked_sub(RECORDS) {
                    Some(start) => is_dirty
                        [(start / RECORD_WORDS) as usize..((words.end - RECORDS) / RECORD_WORDS) as usize]
                        .fill(false),
                    None => halted = 0,
                }
            }
            serials.submitted(draws_in);
            assert!(halted == serials.resumed && !batch.contains(&halted) && !ahead.contains(&batch[0]));
            for &serial in batch.iter().filter(|_| draws) {
                assert!(!std::mem::replace(&mut is_dirty[serial as usize], true));
            }
            if random.u8(..20) == 0 {
                halted = *batch.last().unwrap();
                serials.stopped(halted);
            }
            ahead = batch;
        }
    }
}
