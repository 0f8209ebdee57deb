//! How the host drives a kernel on a GPU, through any API.
//!
//! A module has one entry point for the sequential code and several for each parallel loop. The host walks
//! the kernel: it runs sequential code, on the device or itself, until that reaches a parallel loop, dispatches
//! the loop, and goes on. Dispatches may be queued ahead with a barrier between each two.
//!
//! A loop's work is cut into numbered *claims*. Workgroup `g` starts with claim `g` and draws further ones from
//! the dispatch's counter. To stop, a workgroup sets [`STOP_BIT`] in the counter. The first to draw a marked
//! number rounds it up to a whole band and publishes it as the limit; all claims below it finish and no other
//! starts. A dispatch that stops or faults writes its serial number to [`control::HALTED`], and every later
//! dispatch returns at once until the host passes that number as [`Input::Resumed`]. After a fault the host clears
//! the control block instead. A dispatch can also [`pause`] inside a claim.

mod checked;
pub mod fault_record;
mod module;
pub mod pause;
mod plan;
pub mod setting;

pub use checked::{Checks, OnePass, Role};
pub use module::{Change, Edit, Extra, ModuleInfo, Need};
pub use plan::{Dispatch, Grid, Tiling};

use crate::{Guard, ScalarType, Source};
use serde::{Deserialize, Serialize};

/// The inputs below this offset travel with the dispatch: as push constants on Vulkan, as sixteen `u64` arguments on
/// Level Zero, and as one array of bytes on CUDA.
pub const DIRECT_INPUT_BYTES: u32 = 128;
/// Set in a dispatch's counter to stop it.
pub const STOP_BIT: u32 = 1 << 31;
/// The most claims in one dispatch.
pub const MAX_CLAIMS: u32 = 1 << 30;
/// The most iterations in one dispatch.
pub const MAX_ITERATIONS: u32 = 1 << 31;
/// The registers that each invocation has on a device that holds as many invocations as it can.
pub const REGISTERS_WHEN_FULL: u32 = 32;

/// Indices of `u32` words in [`Area::Control`]. All start as zero.
pub mod control {
    /// The serial number of the dispatch that stopped or faulted.
    pub const HALTED: u32 = 0;
    /// In code that cannot pause: the complement of the least [`super::fault_record::ITERATION`] that has failed so far, so
    /// that later iterations leave loops that might never end.
    pub const FAILING: u32 = 1;
    /// For each band of a dispatch whose claims are parts of its iterations: how many have finished, until all have.
    pub const BANDS: u32 = 32;
    /// The most bands of such a dispatch.
    pub const BAND_COUNT: u32 = 1024;
    /// What those claims leave for the one that finishes their band. These words may start as anything.
    pub const TOTALS: u32 = BANDS + BAND_COUNT;
    /// Their number.
    pub const TOTAL_WORDS: u32 = 1 << 16;
    /// The first word of the first record.
    pub const RECORDS: u32 = TOTALS + TOTAL_WORDS;
    /// The size of a record. The dispatch with serial number `s` uses record `s % RECORD_COUNT`, which must be zero
    /// unless it has a workgroup for each claim. Such a dispatch never reads it, and writes it only if it faults.
    pub const RECORD_WORDS: u32 = 2;
    /// The number of records.
    pub const RECORD_COUNT: u32 = 4096;
    /// In a record: how many claims have been drawn.
    pub const COUNTER: u32 = 0;
    /// In a record: one more than the limit, once there is one.
    pub const LIMIT: u32 = 1;
    /// The size of the block.
    pub const WORDS: u32 = RECORDS + RECORD_WORDS * RECORD_COUNT;
}

/// Indices of `u32` words in [`Area::Report`]. All start as zero.
pub mod report {
    /// The serial number of the dispatch that stopped or faulted. No later dispatch did anything.
    pub const HALTED: u32 = 0;
    /// One more than the number of that dispatch's claims that finished; zero if all of them did.
    pub const LIMIT: u32 = 1;
    /// If it faulted, the number of its invocations, and so of the records in [`super::Area::Faults`].
    pub const FAULT_RECORDS: u32 = 2;
    /// Whether one of its workgroups has paused. [`LIMIT`] then means nothing.
    pub const IS_PAUSED: u32 = 3;
    /// Two words, the low one first: the counter of a long loop in sequential code, as of its last poll.
    pub const FINISHED: u32 = 4;
    /// Likewise that loop's end.
    pub const TOTAL: u32 = 6;
    /// The size of the block.
    pub const WORDS: u32 = 8;
}

/// A block of memory that an entry point reaches through an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Area {
    /// The buffer of the parameter with this index. After a failed check an access lands on element 0, so the
    /// memory holds at least one element even where the buffer is empty.
    Buffer(u32),
    /// The task's context.
    Context,
    /// Device memory laid out as in [`control`].
    Control,
    /// One `u32`, not zero once the host wants a stop.
    Stop,
    /// Memory that the host reads after a dispatch, laid out as in [`report`]. Never read by the device.
    Report,
    /// Memory that the host reads after a dispatch: for each of the loop's reductions in turn, one `u64` for
    /// each claim, with the bits of that claim's result. Never read by the device.
    Partials,
    /// Device memory laid out as in [`fault_record`].
    Faults,
    /// [`Entry::scratch_bytes`] for each invocation of the dispatch, with unspecified contents.
    Scratch,
    /// The words that [`crate::order::mark`] describes, or [`Dispatch::clear_marks`] zeros.
    Marks,
    /// A `u64` for each of [`crate::order::Order::carries`]. Never written by the device.
    Carries,
    /// Device memory laid out as in [`pause`].
    Pauses,
    /// As [`crate::halves`] describes. Only the form that finishes them touches it while [`Input::Halting`] is zero.
    Halves,
    /// A copy of [`GpuProgram::tables`].
    Tables,
    /// A copy of all input bytes, from which those at [`DIRECT_INPUT_BYTES`] and above are read. Its own
    /// address is always below.
    Inputs,
}

/// A value that the host passes to a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    /// The device address of an area.
    Address(Area),
    /// The bits of an argument or a captured variable of this type.
    Value(Source, ScalarType),
    /// A number for this dispatch: not zero, and different from [`Self::Resumed`] and from those of the others in flight.
    Serial,
    /// The value of [`control::HALTED`] that the host has already dealt with; zero at first.
    Resumed,
    /// The number of workgroups dispatched: from 1 to the number of claims.
    Groups,
    /// [`Dispatch::claims`].
    Claims,
    /// [`Dispatch::origin`].
    Origin,
    /// The end of [`Dispatch::iterations`].
    End,
    /// The number of checkpoints after which sequential code stops unasked, at the next.
    Fuel,
    /// The epoch of the last inspection, as a [`crate::order::mark`] holds it.
    Epoch,
    /// How many records [`Area::Halves`] has room for, if iterations are to stop at their checkpoints, and else zero. An entry
    /// point has no field for it, since only [`pause::header::HALTING`] is ever not zero.
    Halting,
}

/// Where an input lies among an entry point's input bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputField {
    /// What is passed.
    pub input: Input,
    /// A multiple of `bytes`.
    pub offset: u32,
    /// 4 or 8: this many of the value's low bytes are passed.
    pub bytes: u32,
}

/// One entry point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its name in the module.
    pub name: String,
    /// The invocations in a workgroup, all along x.
    pub group_size: u32,
    /// The workgroup memory that it declares.
    pub workgroup_bytes: u32,
    /// The 32-bit registers that an invocation is meant to have, if that is more than [`REGISTERS_WHEN_FULL`]. A device
    /// then holds fewer workgroups.
    pub registers: Option<u32>,
    /// What a device must offer to run it. Only a guarded form has one, and without it the module lacks its code.
    pub extra: Option<Extra>,
    /// What each invocation needs of [`Area::Scratch`], for arrays that are too large to leave to a driver.
    pub scratch_bytes: u32,
    /// The words of a workgroup's state in [`Area::Pauses`]; zero if it never pauses.
    pub pause_words: u32,
    /// The parameters whose narrow elements it updates through the words that hold them, and which must therefore
    /// start at a multiple of 4.
    pub updated_in_words: Vec<u32>,
    /// By rising offset.
    pub inputs: Vec<InputField>,
    /// Whether it stores to [`Area::Context`], so that the host must read the context back.
    pub writes_context: bool,
}

impl Entry {
    /// On CUDA, the workgroup memory that a launch must supply: all of it where a module could not declare so much or
    /// align it for tensor cores, and else none.
    pub fn supplied_bytes(&self) -> u32 {
        if self.workgroup_bytes > 48 << 10 || self.extra.is_some() { self.workgroup_bytes } else { 0 }
    }

    /// The field for an input that the entry point reads, and its index.
    pub fn field(&self, input: Input) -> (usize, InputField) {
        let found = self.inputs.iter().copied().enumerate().find(|(_, field)| field.input == input);
        found.unwrap_or_else(|| panic!("entry point `{}` has no field for {input:?}", self.name))
    }

    /// Its name where it stands among other kernels' entry points, as in a profiler. It is made of ASCII letters, digits
    /// and underscores.
    pub fn symbol(&self, kernel: &str) -> String {
        let kernel = kernel.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        format!("{kernel}_{}", self.name)
    }
}

/// One form of a parallel loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopEntry {
    /// An index into [`GpuProgram::entries`].
    pub entry: u32,
    /// How iterations are cut into claims.
    pub tiling: Tiling,
}

/// The forms of a parallel loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuLoop {
    /// The fastest first. Each is right where its guard holds, and the first such one runs.
    pub guarded: Vec<(Guard, LoopEntry)>,
    /// What stands in for the other forms where iterations may meet.
    pub checks: Checks,
    /// Right for any arguments and any range of iterations. Its tiling is [`Tiling::Linear`].
    pub general: LoopEntry,
    /// Finishes the iterations that have stopped at a checkpoint, if they can. Its tiling is linear.
    pub finishing: Option<LoopEntry>,
    /// How many of the last guarded forms do not pass operands through workgroup memory. Nor does the general one.
    pub unstaged: usize,
    /// Why a run takes one of those.
    pub why_unstaged: String,
}

/// A kernel's entry points and how to use them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuProgram {
    /// The first is the sequential code: one workgroup of one invocation, which behaves as
    /// [`crate::cpu::SequentialFn`] does. Its stops show only in the context's position.
    pub entries: Vec<Entry>,
    /// As in [`crate::ContextLayout::loops`].
    pub loops: Vec<GpuLoop>,
    /// By position: whether the sequential code from there to the next parallel loop only steers, touching no
    /// buffer, so that the host runs it instead.
    pub on_host: Vec<bool>,
    /// The constant tables that are too large to leave to a driver.
    pub tables: Vec<u8>,
}
