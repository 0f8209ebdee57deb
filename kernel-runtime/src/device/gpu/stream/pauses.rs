//! The memory of a dispatch that has paused, and the commands with which it goes on.

use super::{Request, Stream};
use crate::Error;
use crate::device::gpu::block::Block;
use crate::device::gpu::marks::Marks;
use kernel_abi::gpu::fault_record;
use kernel_abi::gpu::pause::{self, Roster};

/// The addresses of a dispatch's [`kernel_abi::gpu::Area::Pauses`] and [`kernel_abi::gpu::Area::Scratch`].
pub(in crate::device::gpu) type Homes = [Option<u64>; 2];

/// The device memory that a task holds while it is paused and not running.
pub(in crate::device::gpu) struct Held {
    states: Option<Block>,
    scratch: Option<Block>,
    marks: Marks,
}

/// What the host keeps of a paused dispatch, since other tasks use the same blocks.
pub(in crate::device::gpu) struct Resumption {
    pub roster: Roster,
    /// For each of its rows of partial results, where that starts and the words of the claims that have begun.
    partials: Vec<(u64, Vec<u64>)>,
    /// The earliest record so far, with its index.
    pub fault: Option<(usize, Vec<u32>)>,
    /// As in [`pause::header::POLLS`].
    pub polls: u32,
    /// As in [`pause::header::HALTING`].
    pub halting: u32,
}

/// A dispatch that has just paused.
pub(in crate::device::gpu) struct Pausing {
    pub homes: Homes,
    pub groups: u32,
    pub claims: u32,
    /// Its partial results for each claim.
    pub rows: u32,
    pub is_resumed: bool,
    pub fault_records: Option<u32>,
}

impl Stream {
    pub fn homes(&self) -> Homes {
        [&self.states, &self.scratch].map(|block| block.as_ref().map(|block| block.place.address))
    }

    /// Finds out where it stands, once every batch has been collected.
    pub fn read_pause(&mut self, dispatch: &Pausing) -> Result<Resumption, Error> {
        // A dispatch that was queued behind it may have needed larger blocks.
        for (block, home) in [&mut self.states, &mut self.scratch].into_iter().zip(dispatch.homes) {
            let outgrown = self.blocks.outgrown.iter_mut().find(|old| Some(old.place.address) == home);
            outgrown.zip(block.as_mut()).into_iter().for_each(|(old, new)| std::mem::swap(old, new));
        }
        let from = self.states.as_ref().expect("the dispatch has its area").place;
        let words = self.read_back(from, 4 * u64::from(pause::roster_words(dispatch.groups)))?;
        let roster = Roster::read(&words, (!dispatch.is_resumed).then_some(dispatch.claims));
        let row = |row: u32| {
            let (start, mut words) =
                (u64::from(row) * u64::from(dispatch.claims), vec![0; roster.begun as usize]);
            let block = self.partials.block.as_ref().expect("the dispatch has partials");
            block.read(8 * start, bytemuck::cast_slice_mut(&mut words)).map(|()| (start, words))
        };
        let partials = (0..dispatch.rows).map(row).collect::<Result<_, _>>()?;
        let records = dispatch.fault_records.map(|records| self.fault_records(records)).transpose()?;
        let earliest = records.as_deref().and_then(fault_record::earliest);
        let fault = earliest.map(|(index, record)| (index, record.to_vec()));
        Ok(Resumption { roster, partials, fault, polls: pause::FIRST_POLLS, halting: 0 })
    }

    /// Puts back what [`Self::read_pause`] took, just before the dispatch.
    pub(super) fn write_pause(&mut self, request: &Request<'_>) -> Result<(), Error> {
        let Some(resumption) = request.resumption else { return Ok(()) };
        for (start, words) in &resumption.partials {
            let block = self.partials.block.as_ref().expect("the dispatch has partials");
            block.write(8 * start, bytemuck::cast_slice(words))?;
        }
        if let Some((index, record)) = &resumption.fault {
            self.upload(
                bytemuck::cast_slice(record),
                self.faults.place.advanced(super::record_bytes(*index as u32)),
            )?;
            self.open.has_fault = true;
        }
        let failing = resumption.fault.as_ref().map(|(_, record)| record[fault_record::ITERATION as usize]);
        let (words, to) =
            (resumption.roster.write(failing, resumption.polls, resumption.halting), self.states.as_ref());
        self.upload(bytemuck::cast_slice(&words), to.expect("the dispatch has its area").place)
    }

    /// Gives up the memory of the dispatch that has paused, at the end of a run.
    pub fn release(&mut self) -> Held {
        self.blocks.made += 1;
        Held {
            states: self.states.take(),
            scratch: self.scratch.take(),
            marks: std::mem::take(&mut self.marks),
        }
    }

    /// Takes it back, at the start of one.
    pub fn adopt(&mut self, held: Held) {
        self.blocks.spares.keep(std::mem::replace(&mut self.states, held.states));
        self.blocks.made += 1;
        (self.scratch, self.marks) = (held.scratch, held.marks);
    }
}
