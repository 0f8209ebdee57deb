//! Cutting a checked loop into runs of iterations that do not depend on each other.

use super::{Mode, Order};
use std::ops::Range;

/// A mark is a `u32` that is only ever raised. From the top it holds an epoch, a kind and an iteration's number. Each
/// inspection takes a higher epoch, so the marks are cleared only when those run out.
pub mod mark {
    /// The low bits of an iteration's number. They rise throughout a window.
    pub const NUMBER: u32 = (1 << 23) - 1;
    /// Several iterations load the element. There is no number.
    pub const SHARED: u32 = 1 << 23;
    /// The iteration changes the element. Without this and `SHARED`, it loads it.
    pub const WRITTEN: u32 = 1 << 24;
    /// The first epoch, and the step to the next.
    pub const EPOCH: u32 = 1 << 25;
}

const LONGEST: u64 = mark::NUMBER as u64 + 1;
/// Short, so that a task which is often stopped loses little to inspections that are cut short.
const FIRST: u64 = 1 << 16;
/// Fewer iterations are run in order sooner than they are inspected.
const SHORTEST: u64 = 256;
const LONGEST_IN_ORDER: u64 = 1 << 18;

/// What an inspector found: the greatest of its iterations' findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// No two iterations meet.
    Apart,
    /// They meet only in memory that the loop never loads. Each mark there names the last to store.
    Overwrites,
    /// They may depend on each other, or one may fail or never end.
    Depends,
}

impl Verdict {
    /// The verdict with this number.
    pub fn from_bits(bits: u64) -> Self {
        match bits {
            0 => Self::Apart,
            1 => Self::Overwrites,
            _ => Self::Depends,
        }
    }
}

/// What to do with a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Sum its blocks, or the first of them, and tell [`Windows::summed`].
    Sum,
    /// Glance at it, or its first part, and tell [`Windows::glanced`].
    Glance,
    /// Inspect it, or its first part, and tell [`Windows::inspected`].
    Inspect,
    /// Run it, or its first part, as the verdict allows: as usual, with only the last stores, or in order.
    Run(Verdict),
}

/// The windows grow while iterations keep apart, and shrink where they do not.
#[derive(Clone, Debug)]
pub struct Windows {
    length: u64,
    in_order: u64,
    summed: Option<Range<u64>>,
    judged: Option<(Range<u64>, Verdict)>,
    /// Whether a glance at this run of the loop could not tell.
    is_in_doubt: bool,
}

impl Default for Windows {
    fn default() -> Self {
        Self { length: FIRST, in_order: SHORTEST, summed: None, judged: None, is_in_doubt: false }
    }
}

impl Windows {
    /// The next window of a loop with these iterations left. A verdict serves only the call that follows it.
    pub fn next(&mut self, order: &Order, mode: Mode, left: Range<u64>) -> (Range<u64>, Step) {
        match (mode, self.summed.take().filter(|window| window.start == left.start)) {
            (Mode::InOrder, _) => return (left, Step::Run(Verdict::Depends)),
            (Mode::Parallel, _) if order.scans.is_empty() => return (left, Step::Run(Verdict::Apart)),
            (Mode::Parallel, Some(window)) => self.inspected(window, Verdict::Apart),
            (Mode::Checked, Some(window)) => return (window, Step::Inspect),
            (_, None) => {}
        }
        if let Some((window, verdict)) = self.judged.take().filter(|(window, _)| window.start == left.start) {
            self.is_in_doubt &= window.end < left.end;
            return (window.start..window.end.min(left.end), Step::Run(verdict));
        }
        match order.glance {
            Some(_) if !self.is_in_doubt => return (left, Step::Glance),
            Some(_) if order.marks.is_empty() => {
                self.forgo(left.start);
                self.is_in_doubt = false;
                return self.next(order, mode, left);
            }
            _ => {}
        }
        let length = self.length.min(LONGEST - left.start % LONGEST).min(left.end - left.start);
        (left.start..left.start + length, if order.scans.is_empty() { Step::Inspect } else { Step::Sum })
    }

    /// Takes the verdict on the iterations that were summed, which is `Depends` if one may fail or never end.
    pub fn summed(&mut self, window: Range<u64>, verdict: Verdict) {
        match verdict {
            Verdict::Depends => self.inspected(window, verdict),
            _ => self.summed = Some(window),
        }
    }

    /// Takes the verdict on the iterations that were glanced at.
    pub fn glanced(&mut self, window: Range<u64>, verdict: Verdict) {
        self.is_in_doubt = verdict != Verdict::Apart;
        self.judged = (!self.is_in_doubt).then_some((window, verdict));
    }

    /// Takes the verdict on the iterations that were inspected.
    pub fn inspected(&mut self, window: Range<u64>, verdict: Verdict) {
        let length = window.end - window.start;
        if verdict != Verdict::Depends {
            (self.length, self.in_order) = ((4 * length).clamp(self.length, LONGEST), SHORTEST);
            self.judged = Some((window, verdict));
        } else if length > SHORTEST {
            self.length = (length / 8).next_power_of_two().max(SHORTEST);
        } else {
            self.judged = Some((window.start..window.start.saturating_add(self.in_order), verdict));
            self.in_order = (2 * self.in_order).min(LONGEST_IN_ORDER);
        }
    }

    /// Has the next iterations run in order, for want of memory for the marks.
    pub fn forgo(&mut self, start: u64) {
        self.judged = Some((start..start.saturating_add(LONGEST_IN_ORDER), Verdict::Depends));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The inspections, and the iterations that run in order, where only those in `meeting` depend on others.
    fn walk(total: u64, meeting: Range<u64>) -> (u32, u64) {
        let (mut windows, mut finished, mut counts) = (Windows::default(), 0, (0, 0));
        while finished < total {
            let (window, step) = windows.next(&Order::default(), Mode::Checked, finished..total);
            let meets = window.start < meeting.end && meeting.start < window.end;
            match step {
                Step::Sum | Step::Glance | Step::Inspect => {
                    assert_eq!(window.start / LONGEST, (window.end - 1) / LONGEST);
                    counts.0 += 1;
                    windows.inspected(window, if meets { Verdict::Depends } else { Verdict::Apart });
                }
                Step::Run(verdict) => {
                    assert!(verdict == Verdict::Depends || !meets);
                    counts.1 += if verdict == Verdict::Depends { window.end - window.start } else { 0 };
                    finished = window.end;
                }
            }
        }
        counts
    }

    #[test]
    fn few_iterations_run_in_order_beside_those_that_must() {
        assert_eq!(walk(1 << 26, 0..0), (12, 0));
        let (inspections, in_order) = walk(1 << 26, 30_000_000..30_000_002);
        assert!(inspections < 80 && in_order <= 3 * SHORTEST, "{inspections} {in_order}");
        let (inspections, in_order) = walk(1 << 20, 0..1 << 20);
        assert!(inspections < 20 && in_order == 1 << 20, "{inspections} {in_order}");
    }
}
