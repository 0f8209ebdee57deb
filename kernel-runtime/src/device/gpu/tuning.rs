//! How a device's runs are cut into dispatches and batches.

use super::driver::Facts;
use super::serials::LARGEST_BATCH;
use super::stop::StopMethod;
use super::switches::Switches;
use kernel_abi::gpu::{Entry, Extra, REGISTERS_WHEN_FULL};
use std::time::Duration;

/// The most batches in flight. Two keep the device busy, and more would only delay the next task after a stop.
pub(super) const DEPTH: usize = 2;
/// The most lanes that the language allows.
const LARGEST_GROUP: u32 = 1024;
/// The scratch memory and paused states of one dispatch, unless a single workgroup needs more.
const MOST_SCRATCH_BYTES: u32 = 256 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    /// The most dispatches in a run's first batch, for which the device waits, and in later ones.
    pub batches: [usize; 2],
    /// Whether reductions are folded while their dispatch runs.
    pub folds_early: bool,
    /// The flag is raised on a batch that runs for longer, so that no watchdog fires and progress shows.
    pub slice: Duration,
    /// How long a paced batch should take.
    pub target: Duration,
    pub forced_groups: Option<u32>,
    pub resident_invocations: u32,
}

impl Tuning {
    pub fn new(facts: &Facts, switches: &Switches, method: StopMethod) -> Self {
        let target = match method {
            StopMethod::ShortDispatches => Duration::from_micros(if facts.software { 2000 } else { 200 }),
            _ => switches.slice / 2,
        };
        let (forced_groups, resident_invocations) = (switches.groups, facts.resident_invocations);
        // Dispatches that overlap return twice as fast after a stop.
        let factor = if facts.extras.contains(&Extra::OverlappedDispatches) { 2 } else { 1 };
        let batches = [switches.batch, (factor * switches.batch).min(LARGEST_BATCH as usize)];
        Self {
            batches,
            folds_early: facts.shows_stores_early,
            slice: switches.slice,
            target,
            forced_groups,
            resident_invocations,
        }
    }

    /// The workgroups that fill the device. More would only delay a stop, since each finishes its first claim.
    pub fn most_groups(&self, entry: &Entry) -> u32 {
        let room = entry.group_size.max(64) * entry.registers.unwrap_or(REGISTERS_WHEN_FULL);
        let filling = self.forced_groups.unwrap_or(self.resident_invocations * REGISTERS_WHEN_FULL / room);
        let with_scratch = MOST_SCRATCH_BYTES.checked_div(
            entry.group_size.saturating_mul(entry.scratch_bytes).saturating_add(4 * entry.pause_words),
        );
        filling.min(with_scratch.unwrap_or(u32::MAX)).clamp(1, 65_535)
    }

    /// The most invocations in any dispatch.
    pub fn most_invocations(&self) -> u32 {
        self.forced_groups
            .map_or(self.resident_invocations, |groups| groups * LARGEST_GROUP)
            .max(LARGEST_GROUP)
    }
}
