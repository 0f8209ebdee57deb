//! What a run starts from, and how it can end.

use kernel_abi::context::{self, stored_element, stored_scalar};
use kernel_abi::halves::Halves;
use kernel_abi::{ContextLayout, Fault, Scratch};
use std::cell::Cell;

/// What anything unspecified holds.
pub(super) const JUNK: u64 = 0xA5A5_A5A5_A5A5_A5A5;

/// A kernel's arguments, memory and limits.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// One for each parameter: a scalar's bits or a buffer's length.
    pub arguments: Vec<u64>,
    /// One for each parameter; empty for a scalar.
    pub buffers: Vec<Vec<u8>>,
    /// The last committed context. An empty one stands for the start.
    pub context: Vec<u8>,
    /// The iterations that have stopped at a checkpoint, in the loop at whose head the context stands.
    pub halves: Halves,
    /// How many more statements and loop iterations may run.
    pub fuel: u64,
    /// How many more polls are told to go on. All later ones are told to stop.
    pub polls_before_stop: u64,
    /// What that becomes after a pause. If it is `None`, the dispatch runs on unasked to its first stop point, and stops there.
    pub polls_after_pause: Option<u64>,
    /// How often a dispatch has paused.
    pub pauses: u64,
    /// Whether any expression has given a subnormal float, which some devices would have flushed to zero.
    pub met_subnormal: Cell<bool>,
}

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq)]
pub enum Trap {
    /// A check failed.
    Fault(Fault),
    /// The fuel ran out. For [`super::whole`] this is a reset: the context is that of the last commit.
    OutOfFuel,
    /// The IR did something that it must never do.
    Undefined(String),
}

impl Task {
    /// A task at its start, which is never stopped.
    pub fn new(arguments: Vec<u64>, buffers: Vec<Vec<u8>>) -> Self {
        Self {
            arguments,
            buffers,
            context: Vec::new(),
            halves: Halves::default(),
            fuel: u64::MAX,
            polls_before_stop: u64::MAX,
            polls_after_pause: None,
            pauses: 0,
            met_subnormal: Cell::new(false),
        }
    }

    /// Adds a kernel's scratch memory to the arguments that users pass.
    pub fn with_scratch(mut self, scratch: &[Scratch]) -> Self {
        for own in scratch {
            let length = own.length(&self.arguments);
            self.arguments.push(length);
            self.buffers.push(vec![JUNK as u8; length as usize * own.element_bytes as usize]);
        }
        self
    }

    /// The bits of the return value's scalars, once the context says that the kernel is done.
    pub fn results(&self, layout: &ContextLayout) -> Option<Vec<u64>> {
        let slots = layout.results.iter().map(|&index| &layout.slots[index as usize]);
        let results = slots.map(|slot| context::read_scalar(&self.context, slot.offset, slot.ty));
        (!self.context.is_empty() && context::position(&self.context) == context::DONE)
            .then(|| results.collect())
    }

    pub(super) fn poll(&mut self) -> bool {
        let stop = self.polls_before_stop == 0;
        self.polls_before_stop = self.polls_before_stop.saturating_sub(1);
        stop
    }

    /// Spoils every slot that is not live, so that code which relies on one goes wrong.
    pub(super) fn spoil_dead_slots(&mut self, layout: &ContextLayout) {
        self.context.resize(layout.bytes as usize, 0);
        let live = match context::position(&self.context) {
            context::START => &[][..],
            context::DONE => &layout.results,
            position => &layout.points[position as usize - 1].live,
        };
        for (_, slot) in (0..).zip(&layout.slots).filter(|(index, _)| !live.contains(index)) {
            let bytes = slot
                .length
                .map_or(stored_scalar(slot.ty).bytes(), |length| length * stored_element(slot.ty).bytes());
            self.context[slot.offset as usize..][..bytes as usize].fill(JUNK as u8);
        }
    }
}
