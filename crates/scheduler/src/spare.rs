//! Starting a task beside a less urgent one that is still stopping.
//!
//! A device with a spare has two slots, of which one at a time works. The rest of the scheduler sees only that one.

use crate::Scheduler;
use crate::rule::Rule;
use crate::task::Task;

/// On an idle device, more urgent tasks than this start in the second slot. So each kind finds what it left there.
const FIRST_SLOT_PRIORITY: u8 = 128;

impl Scheduler {
    /// Decides which of a device's slots is its spare, if it has one.
    pub(crate) fn choose_spare(&mut self, index: usize) {
        let device = &self.devices[index];
        let [first, second] = &device.slots[..] else { return };
        if !(first.is_spare || second.is_spare) {
            return;
        }
        let next = device.queue.tasks().next().map(|task| &self.tasks[task]);
        let working = match (first.run(), second.run()) {
            (Some(_), Some(_)) => return,
            (None, None) => usize::from(next.is_some_and(|next| next.priority < FIRST_SLOT_PRIORITY)),
            (Some(run), None) | (None, Some(run)) => {
                // Any other task waits, so that the stopping one keeps its place.
                let overtakes = |next: &Task| {
                    next.urgency() < self.tasks[run.task].urgency()
                        || !self.keeps(Rule::OvertakeOnlyIfMoreUrgent)
                };
                let gives_way = run.stop.is_some() && next.is_some_and(overtakes);
                usize::from(second.run().is_some() != gives_way)
            }
        };
        for (at, slot) in self.devices[index].slots.iter_mut().enumerate() {
            slot.is_spare = at != working;
        }
    }
}
